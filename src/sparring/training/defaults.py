"""Choosing the settings that were left open, to suit the game. No choice depends on the clock."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from sparring.base.errors import SparringError
from sparring.base.seeds import episode_seeds, stream
from sparring.games.protocol import Games, GameSpec, Masks, random_legal
from sparring.games.spaces import Observations
from sparring.learning.replay import bytes_per_row
from sparring.training.settings import RunSettings

_LOG_LINES = 100
_EVALUATIONS = 10
_FEWEST_REPLAY_STEPS, _REPLAY_BYTES = 50_000, 1_000_000_000
_PROBE_STEPS, _PROBE_BYTES = 4096, 64_000_000


class _Plan(NamedTuple):
    steps: int
    parallel_games: int
    batch_size: int
    learn_every: int
    updates: int
    eval_episodes: int


# A compiled game's moves cost next to nothing, so it plays many and reuses each little.
_COMPILED = _Plan(1_000_000, 128, 256, 128, 1, 200)
_VECTORS = _Plan(200_000, 16, 128, 64, 8, 20)
_BOARDS = _Plan(200_000, 16, 64, 64, 4, 20)
_PIXELS = _Plan(500_000, 16, 32, 16, 2, 10)


def _plan_for(settings: RunSettings, spec: GameSpec) -> _Plan:
    if settings.game.compiled:
        return _COMPILED
    inputs = sum(leaf.inputs for leaf in spec.leaves)
    if inputs > 5000:
        return _PIXELS
    return _BOARDS if inputs > 128 or any(leaf.is_image for leaf in spec.leaves) else _VECTORS


def with_sizes_chosen(settings: RunSettings, games: Games) -> RunSettings:
    """Everything but the reward scale, which needs random play."""
    spec, plan = games.spec, _plan_for(settings, games.spec)
    settings = settings.with_defaults(steps=settings.horizon or plan.steps)
    horizon = settings.horizon or settings.steps
    log_every = max(horizon // _LOG_LINES, 1)
    settings = settings.with_defaults(
        horizon=horizon,
        # A short run plays fewer games at once, or it would be over in a handful of steps.
        parallel_games=min(plan.parallel_games, 2 ** (log_every.bit_length() - 1)),
    )
    smallest_replay = 4 * settings.parallel_games * spec.seats * (settings.agent.frames + 1)
    # Part of the run, so that the network is not spent on states that early, poor play led to.
    replay_size = max(horizon * 3 // 10, _FEWEST_REPLAY_STEPS)
    replay_size = min(replay_size, _REPLAY_BYTES // bytes_per_row(spec))
    agent = settings.agent.with_defaults(
        warmup=min(1000, horizon // 10),
        replay_size=max(replay_size, smallest_replay),
        batch_size=plan.batch_size,
        learn_every=plan.learn_every,
        updates=plan.updates,
    )
    if agent.replay_size < smallest_replay:
        raise SparringError(
            f"agent.replay_size = {agent.replay_size}: it should be at least {smallest_replay} "
            f"for {settings.parallel_games} parallel games."
        )
    metrics = ("return", "length", *spec.figures)
    if settings.eval.metric not in metrics:
        raise SparringError(
            f"eval.metric = {settings.eval.metric!r}: it should be one of {', '.join(metrics)}."
        )
    network = agent.network.suited_to(spec, "last" if settings.game.compiled else None)
    return settings.changed(
        game=settings.game.with_defaults(time_limit=games.time_limit),
        agent=agent.changed(network=network),
        eval=settings.eval.with_defaults(
            every=max(horizon // _EVALUATIONS, 1), episodes=plan.eval_episodes
        ),
        log=settings.log.with_defaults(every=log_every),
    )


class RandomPlay(NamedTuple):
    observations: Observations  # each [samples, ...]
    masks: Masks
    rewards: Float64[np.ndarray, " samples"]


def play_at_random(games: Games, settings: RunSettings) -> RandomPlay:
    """A sample of the game to measure scales on, small beside the run's own budget."""
    samples = min(_PROBE_STEPS, max(settings.horizon // 10, 256))
    samples = min(samples, _PROBE_BYTES // bytes_per_row(games.spec))
    moves = max(samples // games.count, 1)
    rng, turn = stream(settings.seed, "probe"), games.turn
    seen = games.spec.empty_observations(moves, games.count)
    masks, rewards, starting = [], [], games.everyone
    for move in range(moves):
        games.reset(starting, episode_seeds(rng, len(starting)))
        for kept, shown in zip(seen, turn.observation, strict=True):
            kept[move] = shown
        masks.append(turn.mask.copy())
        games.step(random_legal(rng, turn.mask))
        rewards.append(turn.reward.sum(axis=-1))
        starting = np.flatnonzero(turn.over)
    observations = tuple(np.concatenate(kept) for kept in seen)
    return RandomPlay(observations, np.concatenate(masks), np.ravel(rewards))
