"""Choosing the settings that were left open, to suit the game. No choice depends on the clock."""

from sparring.config import refusals
from sparring.config.budget import AIMLESS_FACTOR, GENERATIONS, LOG_LINES, MAX_STEPS
from sparring.config.continual import READINGS_PER_TASK, ContinualSettings
from sparring.config.evaluation import RATING, USUAL_SHARE
from sparring.config.probe import RandomPlay
from sparring.config.settings import RunSettings
from sparring.games.protocol import Games, GameSpec
from sparring.games.traits import Traits
from sparring.learning.experience.observation_stores import bytes_per_row
from sparring.learning.schedules import Schedule
from sparring.methods.settings import GameClass, Preset, RunSize, evened
from sparring.networks.encoders import cell_kinds_in
from sparring.runtime.errors import SparringError
from sparring.schema.settings import AUTO

_LOOP_MICROSECONDS = 10  # of a step, beside the game's own part
_EVALUATION_SHARE, _LONGER_WHEN_TRAINED, _MOST_EPISODES = 0.2, 10, 400
_STIFFNESS = 4.0
_MANY_ACTIONS = 10_000
_USUAL = Traits()


def with_sizes_chosen(settings: RunSettings, games: Games, traits: Traits = _USUAL) -> RunSettings:
    """Choose everything but what needs the rewards of random play."""
    spec = games.spec
    refusals.require_compatible(settings)
    refusals.require_league_fits(settings, spec)
    is_sequence = len(settings.continual.tasks) > 1
    can_rehearse = is_sequence and not settings.agent.needs.why_no_loss_terms
    continual = settings.continual.with_defaults(strategy="rehearsal" if can_rehearse else "naive")
    settings = settings.changed(continual=continual)
    if is_sequence and continual.strategy != "multitask":
        settings = settings.changed(agent=settings.agent.for_a_sequence())
    network = settings.agent.network.with_images_chosen(spec, traits.tables)
    settings = settings.changed(agent=settings.agent.changed(network=network))
    agent, preset = settings.agent.planned(_plan_for(settings, games), spec, traits)
    network = agent.network.suited_to(spec, settings.games[0].channels())
    settings = settings.changed(agent=agent.changed(network=network))
    is_sized = (
        settings.eval.episodes or settings.eval.every or settings.eval.simulations is not AUTO
    )
    settings = _with_budget_chosen(settings, preset, games)
    steps = _expected_steps(settings, games)
    settings = _with_pace_chosen(settings, preset, steps)
    # Sizes that the user gave stand, unless the clock leaves no choice.
    is_costly = settings.work or (agent.plays_itself and spec.seats > 1)
    if settings.minutes or (is_costly and not is_sized):
        settings = settings.changed(eval=settings.eval.with_defaults(share=USUAL_SHARE))
    if spec.seats > 1:
        settings = _with_league_chosen(settings, traits)
    usual = {"metric": "return", "simulations": agent.needs.simulations}
    settings = settings.changed(eval=settings.eval.with_defaults(**usual))
    has_rivals = spec.seats > 1 and not settings.games[0].is_cooperative
    if settings.cut_aimless and not has_rivals:
        raise SparringError("cut_aimless calls a game a draw, so it needs a game among rivals.")
    if has_rivals and agent.plays_itself:
        settings = settings.with_defaults(cut_aimless=AIMLESS_FACTOR)
    metrics = ("return", "length", *spec.figures, *([RATING] if has_rivals else []))
    if settings.eval.metric not in metrics:
        raise SparringError(
            f"eval.metric = {settings.eval.metric!r}: it should be one of {', '.join(metrics)}."
        )
    if settings.continual.tasks:
        refusals.require_tasks_fit(settings)
        settings = settings.changed(continual=_sequence_chosen(settings))
    elif hasattr(settings.game, "time_limit"):  # a game that always ends has none
        settings = settings.with_game(settings.game.with_defaults(time_limit=games.time_limit))
    sizes = spec.seats, spec.actions, sum(leaf.bytes for leaf in spec.leaves), bytes_per_row(spec)
    size = RunSize(steps, settings.parallel_games, settings.processes, *sizes)
    return settings.changed(agent=settings.agent.sized_for(size, preset))


def with_cell_kinds_found(
    settings: RunSettings, asked: RunSettings, spec: GameSpec, sample: RandomPlay
) -> RunSettings:
    """Only with memory, since what is to be remembered has to stand out before it pays."""
    network = settings.agent.network
    if not network.remembers or asked.agent.network.convolutions:
        return settings
    network = network.with_defaults(cell_kinds=cell_kinds_in(spec, sample.observations, network))
    network = network.changed(convolutions=()) if network.cell_kinds else network
    return settings.changed(agent=settings.agent.changed(network=network))


def with_more_episodes(
    settings: RunSettings, asked: RunSettings, sample: RandomPlay, time_limit: int
) -> RunSettings:
    """Evaluate on more episodes where they are short, so that luck does not pick the policy."""
    if asked.eval.episodes is not AUTO or not sample.is_last.any():
        return settings
    length = min(_LONGER_WHEN_TRAINED / sample.is_last.mean(), time_limit)
    every = settings.eval.every or settings.horizon // settings.continual.evaluations
    affordable = int(min(_EVALUATION_SHARE * every / length, _MOST_EPISODES))
    episodes = max(settings.eval.episodes, affordable // 10 * 10)
    return settings.changed(eval=settings.eval.changed(episodes=episodes))


def _plan_for(settings: RunSettings, games: Games) -> Preset:
    spec, presets = games.spec, settings.agent.presets
    inputs = sum(leaf.inputs for leaf in spec.leaves)
    fits: dict[GameClass, object] = {
        # The last layer has weights for every action, and dwarfs all else: few and small updates.
        "many actions": spec.actions > _MANY_ACTIONS,
        # Many games, so that each policy at the tables has a batch of moves to choose.
        "league": spec.seats > 1,
        # Each minibatch is whole stretches of play, and needs several.
        "memory": settings.agent.network.remembers,
        # Its moves cost next to nothing, so it plays many and reuses each little. But a budget of
        # episodes says that they are to be used well.
        "compiled": games.is_compiled and not settings.episodes,
        "pixels": inputs > 5000,
        "boards": inputs > 128 or settings.agent.network.images,
        "vectors": True,
    }
    return next(presets[name] for name in fits if fits[name] and name in presets)


def _with_budget_chosen(settings: RunSettings, preset: Preset, games: Games) -> RunSettings:
    """Choose the budgets and their horizons. The preset's hold only where the user gave none."""
    tasks = settings.continual.tasks
    usual = sum(task.steps or preset.steps for task in tasks) or preset.steps
    given = settings.steps, settings.horizon, settings.episodes, settings.minutes, settings.work
    has_time = bool(settings.minutes or settings.work)
    if preset.work and not any((*given, *(task.steps for task in tasks))):
        settings = settings.with_defaults(work=float(preset.work * max(len(tasks), 1)))
    settings = settings.with_defaults(
        episode_horizon=settings.episodes or None,
        minute_horizon=settings.minutes or None,
        work_horizon=settings.work or None,
    )
    if settings.episodes or has_time:
        longest = min(settings.episodes * games.time_limit * games.spec.choices, MAX_STEPS)
        horizons = (longest, _steps_in_time(settings, usual, games) if has_time else 0)
        horizon = settings.steps or min(filter(None, horizons))
        settings = settings.with_defaults(steps=MAX_STEPS, horizon=horizon)
    settings = settings.with_defaults(steps=settings.horizon or usual)
    return settings.with_defaults(horizon=settings.steps)


def _steps_in_time(settings: RunSettings, usual: int, games: Games) -> int:
    """Estimate roughly how many steps fit in the budget of time. Only sizes depend on it."""
    seconds = min(filter(None, (60 * (settings.minute_horizon or 0), settings.work_horizon)))
    simulations = settings.agent.needs.simulations or 0
    step = (1 + simulations) * (games.move_microseconds() + _LOOP_MICROSECONDS) / 1e6
    # In a quick game, learning takes most of the time, and a preset's steps a minute or more.
    steps = min(seconds / step, usual * max(seconds / 60, 1), MAX_STEPS)
    return max(int(float(f"{steps:.2g}")), LOG_LINES)


def _expected_steps(settings: RunSettings, games: Games) -> int:
    if not settings.budget.has_time or settings.steps == MAX_STEPS:
        return settings.horizon
    return min(settings.horizon, _steps_in_time(settings, settings.horizon, games))


def _with_pace_chosen(settings: RunSettings, preset: Preset, steps: int) -> RunSettings:
    """Choose how many games to play at once in so many steps, and how often to log and evaluate."""

    def spread(times: int) -> dict[str, int | None]:
        episodes = None if settings.budget.has_time else settings.episode_horizon
        every_episodes = episodes and max(episodes // times, 1)
        return {"every": _steps_between(settings, times), "every_episodes": every_episodes}

    # A short run plays fewer games at once, or it would be over in a handful of steps.
    most_games = min(steps // LOG_LINES, (settings.episodes or MAX_STEPS) // 10)
    games = min(preset.parallel_games, 2 ** (max(most_games, 1).bit_length() - 1))
    processes, evaluations = settings.processes, settings.continual.evaluations
    games = evened(max(games, len(settings.continual.tasks) * processes), processes)
    return settings.with_defaults(parallel_games=games).changed(
        eval=settings.eval.with_defaults(episodes=preset.eval_episodes, **spread(evaluations)),
        log=settings.log.with_defaults(**spread(LOG_LINES)),
    )


def _steps_between(settings: RunSettings, times: int) -> int | None:
    """Space something evenly over the run. Left open, it follows the run's budget of time."""
    return None if settings.budget.has_time else max(settings.horizon // times, 1)


def _with_league_chosen(settings: RunSettings, traits: Traits) -> RunSettings:
    if hasattr(settings.game, "cooperative"):
        # Whoever asks for wins holds that the players are rivals.
        is_found = traits.is_cooperative and settings.eval.metric != "win"
        settings = settings.with_game(settings.game.with_defaults(cooperative=is_found))
    game = settings.games[0]
    league = settings.league.with_defaults(freeze_every=_steps_between(settings, GENERATIONS))
    agent, evaluation = settings.agent, settings.eval
    if agent.plays_itself and not league.pool and league.live is AUTO:
        league = league.with_defaults(frozen=0.0)
    metric, is_guided = "win", evaluation.against or evaluation.metric or settings.continual.tasks
    metric = "return" if traits.has_stakes else metric
    if game.is_cooperative:
        metric = "return"
    elif agent.plays_itself and not is_guided:
        # A bot cannot pick the best: a search soon always beats it, and the mixed strategy that
        # wins most from it is the easiest to read.
        metric = RATING if agent.searches_at_play else "return"
        evaluation = evaluation.with_defaults(keep="latest")
    bot = settings.teacher.function
    is_rival = bot and not game.is_cooperative and all(x.has_bot(bot) for x in settings.games)
    against = (bot,) if is_rival else game.usual_opponents()
    evaluation = evaluation.with_defaults(against=against, metric=metric)
    return settings.changed(league=league, eval=evaluation)


def _sequence_chosen(settings: RunSettings) -> ContinualSettings:
    continual, horizon, count = settings.continual, settings.horizon, len(settings.continual.tasks)
    reading_steps = _steps_between(settings, count * READINGS_PER_TASK)
    drift = continual.drift.with_defaults(reading_steps=reading_steps)
    continual = continual.with_defaults(episodes=settings.eval.episodes).changed(drift=drift)
    if not continual.trigger:
        return continual
    is_periodic = continual.trigger == "periodic"
    continual = continual.with_defaults(every=_steps_between(settings, continual.estimates))
    if not continual.has_ewc or continual.strength is not AUTO:
        return continual
    # The consolidations within one task share its weight.
    every = continual.every or horizon / continual.estimates
    share = min(count * every / horizon, 1) if is_periodic else 1
    return continual.with_defaults(stiffness=Schedule.constant(float(f"{_STIFFNESS * share:.2g}")))
