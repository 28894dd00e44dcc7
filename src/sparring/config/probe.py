"""Random play before training, and what is measured on it."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float64

from sparring.config.settings import RunSettings
from sparring.games.protocol import Games, GameSpec, Masks, random_legal, restarts
from sparring.games.spaces import Observations
from sparring.learning.experience.observation_stores import bytes_per_row, compressed, require_room
from sparring.networks.encoders import Scaling, bounds_scaling, measure_scaling, no_scaling
from sparring.runtime.seeds import stream
from sparring.runtime.stopwatch import Stopwatch

_PROBE_STEPS, _PROBE_BYTES = 4096, 64_000_000
_FEWEST_TO_JUDGE = 1000
_SHARE_OF_MINUTES, _FEWEST_MOVES = 0.05, 16


class RandomPlay(NamedTuple):
    observations: Observations  # each [samples, ...]
    masks: Masks
    rewards: Float64[np.ndarray, " samples"]
    is_last: Bool[np.ndarray, " samples"]  # for each reward, whether its episode ended with it

    @property
    def finds_nothing(self) -> bool:
        """Whether every episode was paid alike. One that ends sooner has had fewer rewards."""
        is_steady = len(self.rewards) >= _FEWEST_TO_JUDGE and not np.ptp(self.rewards)
        return bool(is_steady and not (self.rewards[0] and self.is_last.any()))


def play_at_random(games: Games, settings: RunSettings) -> RandomPlay:
    """Play a sample of the game to measure scales on, small beside the run's own budget."""
    samples = min(_PROBE_STEPS, max(settings.horizon // 10, 256))
    samples = min(samples, int(_PROBE_BYTES / bytes_per_row(games.spec) / len(settings.games)))
    agent = settings.agent
    is_needed = agent.measures_inputs and not settings.start_from
    is_needed |= not agent.reward_scale or settings.teacher.is_a_policy
    is_needed |= agent.needs.compressed_steps > 0
    moves = max(samples // games.count, 1) if is_needed else 1  # a game's moves may be precious
    rng, turn = stream(settings.seed, "probe"), games.turn
    seen = games.spec.empty_observations(moves, games.count)
    masks, rewards, is_last = [], [], []
    # The processes of a team need samples of one size, so only a lone one watches the clock.
    is_timed = settings.minutes and settings.processes == 1
    seconds = _SHARE_OF_MINUTES * 60 * settings.minutes / len(settings.games)
    stopwatch = Stopwatch()
    for move, _ in enumerate(restarts(games, rng, moves)):
        for kept, shown in zip(seen, turn.observation, strict=True):
            kept[move] = shown
        masks.append(turn.mask.copy())
        games.step(random_legal(rng, turn.mask))
        rewards.append(games.spec.paid(turn.reward))
        is_last.append(turn.terminated.copy())
        if is_timed and len(masks) >= _FEWEST_MOVES and stopwatch.seconds >= seconds:
            break
    observations = tuple(np.concatenate(kept[: len(masks)]) for kept in seen)
    # Only the last part of a move is ever paid.
    paid = slice((games.spec.choices - 1) % len(rewards), None, games.spec.choices)
    outcomes = np.ravel(rewards[paid]), np.ravel(is_last[paid])
    return RandomPlay(observations, np.concatenate(masks), *outcomes)


def pooled(samples: Sequence[RandomPlay]) -> RandomPlay:
    return jax.tree.map(lambda *parts: np.concatenate(parts), *samples)


def chosen_scaling(games: Games, settings: RunSettings, sample: RandomPlay) -> Scaling:
    agent = settings.agent
    if agent.measures_inputs:
        is_centred = agent.input_scaling == "centred"
        return measure_scaling(games.spec, sample.observations, agent.network, is_centred)
    if agent.input_scaling == "bounds" and not agent.network.cell_kinds:
        return bounds_scaling(games.spec, games.observation_space)
    return no_scaling(games.spec)


def require_compressed_room(spec: GameSpec, steps: int, sample: RandomPlay) -> float:
    """Return the bytes that a step of replay will take, if later play compresses as this does."""
    size = sum(len(compressed(x)) for leaf in sample.observations for x in leaf) / len(sample.masks)
    require_room(steps, bytes_per_row(spec, size))
    return bytes_per_row(spec, size)
