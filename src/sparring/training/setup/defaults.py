"""Choosing the settings that were left open, to suit the game. No choice depends on the clock."""

from typing import NamedTuple, TypeVar

from sparring.base.errors import SparringError
from sparring.games.protocol import Games, GameSpec
from sparring.games.traits import Traits
from sparring.learning.experience.replay import bytes_per_row
from sparring.methods.actor_critic.settings import PPOSettings
from sparring.methods.bdpi.settings import BDPISettings
from sparring.methods.settings import ReplaySettings
from sparring.training.settings import MAX_STEPS, RunSettings
from sparring.training.setup.league import with_league_chosen
from sparring.training.setup.shares import evened
from sparring.training.setup.tasks import budget_of_tasks, with_sequence_chosen

_LOG_LINES = 100
_EVALUATIONS, _EVALUATIONS_PER_TASK = 10, 5
_FEWEST_REPLAY_STEPS, _REPLAY_BYTES = 50_000, 1_000_000_000
_COMPRESSED_FROM_BYTES = 4096
_MANY_ACTIONS = 10_000

_Replaying = TypeVar("_Replaying", bound=ReplaySettings)


class _Plan(NamedTuple):
    steps: int
    parallel_games: int
    eval_episodes: int
    agent: dict[str, int]


def _dqn(batch_size: int, learn_every: int, updates: int) -> dict[str, int]:
    return {"batch_size": batch_size, "learn_every": learn_every, "updates": updates}


def _ppo(rollout_steps: int, epochs: int, minibatches: int) -> dict[str, int]:
    return {"rollout_steps": rollout_steps, "epochs": epochs, "minibatches": minibatches}


_PLANS = {
    # A compiled game's moves cost next to nothing, so it plays many and reuses each little.
    ("dqn", "compiled"): _Plan(1_000_000, 128, 200, _dqn(256, 128, 1)),
    ("dqn", "vectors"): _Plan(200_000, 16, 20, _dqn(128, 64, 8)),
    ("dqn", "boards"): _Plan(200_000, 16, 20, _dqn(64, 64, 4)),
    ("dqn", "pixels"): _Plan(500_000, 16, 10, _dqn(32, 16, 2)),
    # One game, so that each episode has learnt from all before it.
    ("bdpi", "vectors"): _Plan(50_000, 1, 10, {"batch_size": 128, "learn_every": 4}),
    ("bdpi", "boards"): _Plan(50_000, 1, 10, {"batch_size": 32, "learn_every": 8}),
    ("bdpi", "pixels"): _Plan(50_000, 1, 5, {"batch_size": 16, "learn_every": 16}),
    ("a2c", "compiled"): _Plan(3_000_000, 64, 200, {"rollout_steps": 8}),
    ("a2c", "vectors"): _Plan(500_000, 16, 20, {"rollout_steps": 8}),
    ("a2c", "boards"): _Plan(500_000, 16, 20, {"rollout_steps": 8}),
    ("a2c", "pixels"): _Plan(500_000, 16, 10, {"rollout_steps": 8}),
    ("ppo", "compiled"): _Plan(2_000_000, 128, 200, _ppo(16, 2, 8)),
    ("ppo", "vectors"): _Plan(300_000, 16, 20, _ppo(64, 8, 4)),
    ("ppo", "boards"): _Plan(300_000, 16, 20, _ppo(32, 4, 4)),
    ("ppo", "pixels"): _Plan(500_000, 16, 10, _ppo(32, 3, 4)),
    # The last layer has weights for every action, and dwarfs all else: few and small updates.
    ("dqn", "many actions"): _Plan(100_000, 16, 20, _dqn(32, 64, 1)),
    ("bdpi", "many actions"): _Plan(20_000, 1, 5, {"batch_size": 16, "learn_every": 256}),
    ("a2c", "many actions"): _Plan(100_000, 16, 20, {"rollout_steps": 8}),
    ("ppo", "many actions"): _Plan(100_000, 16, 20, _ppo(16, 1, 4)),
    # Many games, so that each policy at the tables has a batch of moves to choose.
    ("dqn", "league"): _Plan(600_000, 128, 400, _dqn(256, 128, 2)),
    ("a2c", "league"): _Plan(1_000_000, 128, 400, {"rollout_steps": 4}),
    ("ppo", "league"): _Plan(1_000_000, 128, 400, _ppo(16, 3, 8)),
}


def _plan_for(settings: RunSettings, games: Games) -> _Plan:
    spec = games.spec
    kind, inputs = settings.agent.kind, sum(leaf.inputs for leaf in spec.leaves)
    if spec.actions > _MANY_ACTIONS:
        return _PLANS[kind, "many actions"]
    if spec.seats > 1 and (kind, "league") in _PLANS:
        return _PLANS[kind, "league"]
    # A budget of episodes says that moves are to be used well, however cheap they are.
    if games.is_compiled and (kind, "compiled") in _PLANS and not settings.episodes:
        return _PLANS[kind, "compiled"]
    is_board = inputs > 128 or bool(settings.agent.network.images)
    return _PLANS[kind, "pixels" if inputs > 5000 else "boards" if is_board else "vectors"]


def _with_budget_chosen(settings: RunSettings, plan: _Plan, time_limit: int) -> RunSettings:
    """The budgets, and how often within them to log and evaluate."""
    if settings.episodes:
        longest = min(settings.episodes * time_limit, MAX_STEPS)
        settings = settings.with_defaults(
            steps=MAX_STEPS, horizon=settings.steps or longest, episode_horizon=settings.episodes
        )
    settings = settings.with_defaults(
        steps=settings.horizon or budget_of_tasks(settings, plan.steps)
    )
    settings = settings.with_defaults(horizon=settings.steps)

    def spread(times: int) -> dict[str, int | None]:
        episodes = settings.episode_horizon and max(settings.episode_horizon // times, 1)
        return {"every": max(settings.horizon // times, 1), "every_episodes": episodes}

    evaluations = max(_EVALUATIONS, _EVALUATIONS_PER_TASK * len(settings.continual.tasks))
    # A short run plays fewer games at once, or it would be over in a handful of steps.
    most_games = min(settings.horizon // _LOG_LINES, (settings.episodes or MAX_STEPS) // 10)
    games = min(plan.parallel_games, 2 ** (max(most_games, 1).bit_length() - 1))
    games = evened(max(games, len(settings.continual.tasks)), settings.processes)
    return settings.with_defaults(parallel_games=games).changed(
        eval=settings.eval.with_defaults(episodes=plan.eval_episodes, **spread(evaluations)),
        log=settings.log.with_defaults(**spread(_LOG_LINES)),
    )


def with_sizes_chosen(
    settings: RunSettings, games: Games, traits: Traits | None = None
) -> RunSettings:
    """Everything but the reward scale, which needs random play."""
    spec, traits = games.spec, traits or Traits()
    network = settings.agent.network.with_images_chosen(spec, traits.tables)
    network = network.suited_to(spec, settings.games[0].channels())
    settings = settings.changed(agent=settings.agent.changed(network=network))
    if spec.seats > 1 and hasattr(settings.game, "cooperative"):
        # Whoever asks for wins holds that the players are rivals.
        is_found = traits.is_cooperative and settings.eval.metric != "win"
        settings = settings.changed(game=settings.game.with_defaults(cooperative=is_found))
    plan = _plan_for(settings, games)
    settings = with_league_chosen(_with_budget_chosen(settings, plan, games.time_limit), spec)
    has_rivals = spec.seats > 1 and not settings.game.is_cooperative
    settings = settings.changed(
        eval=settings.eval.with_defaults(metric="win" if has_rivals else "return")
    )
    sizes = dict(plan.agent)
    if "batch_size" in sizes:
        sizes["batch_size"] = evened(sizes["batch_size"], settings.processes)
    agent = settings.agent.with_defaults(**sizes)
    if isinstance(agent, ReplaySettings):
        agent = _with_replay_chosen(agent, settings, spec)
    elif isinstance(agent, PPOSettings):
        agent = _with_minibatches_that_fit(agent, settings)
    metrics = ("return", "length", *spec.figures)
    if settings.eval.metric not in metrics:
        raise SparringError(
            f"eval.metric = {settings.eval.metric!r}: it should be one of {', '.join(metrics)}."
        )
    # Tasks may each have a limit of their own, and a game that always ends has none.
    if hasattr(settings.game, "time_limit") and not settings.continual.tasks:
        settings = settings.changed(game=settings.game.with_defaults(time_limit=games.time_limit))
    continual = with_sequence_chosen(settings)
    return settings.changed(agent=agent, continual=continual)


def _with_replay_chosen(agent: _Replaying, settings: RunSettings, spec: GameSpec) -> _Replaying:
    smallest_replay = 4 * settings.parallel_games * spec.seats * (agent.frames + 1)
    # Part of the run, so that the network is not spent on states that early, poor play led to.
    replay_size = max(settings.horizon * 3 // 10, _FEWEST_REPLAY_STEPS)
    replay_size = min(replay_size, int(_REPLAY_BYTES / bytes_per_row(spec)))
    agent = agent.with_defaults(
        replay_size=max(replay_size, smallest_replay),
        replay_compression=sum(leaf.bytes for leaf in spec.leaves) >= _COMPRESSED_FROM_BYTES,
    )
    if isinstance(agent, BDPISettings):
        agent = agent.with_defaults(loops=agent.critics, warmup=agent.batch_size)
    if agent.replay_size < smallest_replay:
        raise SparringError(
            f"agent.replay_size = {agent.replay_size}: it should be at least {smallest_replay} "
            f"for {settings.parallel_games} parallel games."
        )
    return agent.with_defaults(warmup=min(1000, settings.horizon // 10))


def _with_minibatches_that_fit(agent: PPOSettings, settings: RunSettings) -> PPOSettings:
    moves = agent.rollout_steps * settings.parallel_games // settings.processes
    asked = settings.agent
    if isinstance(asked, PPOSettings) and (asked.minibatches or 1) > moves:
        raise SparringError(
            f"agent.minibatches = {agent.minibatches}: a rollout has only {moves} moves, which is "
            "agent.rollout_steps times the parallel_games of one process."
        )
    return agent.changed(minibatches=min(agent.minibatches, moves))
