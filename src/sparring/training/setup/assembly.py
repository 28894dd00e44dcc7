"""Making a trainer: for a new run, or for the one that a folder holds."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax

from sparring.base.archive import State
from sparring.base.code import Code
from sparring.base.errors import SparringError, situated
from sparring.base.migrations import CHOSEN_SINCE_VERSION_2
from sparring.base.notices import notify
from sparring.base.runtime import default_threads, devices, platform_summary, start_jax
from sparring.base.settings import flatten
from sparring.base.team import Team
from sparring.games.conformance import check_games
from sparring.games.protocol import Games, GameSpec
from sparring.games.traits import Traits, traits_of
from sparring.methods.actor_critic.learner import ActorCritic
from sparring.methods.bdpi.learner import BDPI
from sparring.methods.dqn.learner import DQN
from sparring.methods.settings import ReplaySettings
from sparring.methods.terms.distillation import distillation_term
from sparring.methods.terms.protocol import LossTerm
from sparring.models.encoders import Scaling, no_scaling
from sparring.models.policy import Policy
from sparring.models.policy_files import load, policy_from_state
from sparring.training.continual.sequence import Sequence, open_training_games
from sparring.training.continual.strategy import Strategy
from sparring.training.distributed.follower import Follower
from sparring.training.league.league import League
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder
from sparring.training.settings import RunSettings
from sparring.training.setup.defaults import with_sizes_chosen
from sparring.training.setup.league_start import first_weights, start_league
from sparring.training.setup.probe import (
    RandomPlay,
    chosen_scaling,
    has_dwarfing_penalty,
    play_at_random,
    pooled,
    require_room_when_compressed,
)
from sparring.training.setup.recipes import read_recipe
from sparring.training.setup.request import BUDGETS, Request, settings_to_resume
from sparring.training.setup.shares import comparable, require_agreement, share_of
from sparring.training.setup.stages import TEACHER_STAGE, teacher_stage
from sparring.training.setup.tasks import require_same_spaces
from sparring.training.setup.teacher import load_teacher, with_softness_for
from sparring.training.setup.warm_start import WarmStart, read_warm_start, with_shape_of
from sparring.training.trainer import Trainer

_METHODS = {"dqn": DQN, "bdpi": BDPI, "a2c": ActorCritic, "ppo": ActorCritic}
_PROBE_GAMES, _CHECK_MOVES = 4, 32

StageRunner = Callable[[str, Request], bool]
"""Trains an earlier stage in the subfolder of that name, and says whether it finished."""


class _Findings(NamedTuple):
    settings: RunSettings  # with all chosen but what depends on a teacher
    spec: GameSpec
    start: WarmStart | None
    is_exact: bool  # whether its games repeat themselves given a seed
    sample: RandomPlay
    scaling: Scaling


def _use_device(threads: int, kind: str, resources: ExitStack) -> None:
    start_jax(threads)
    resources.enter_context(jax.default_device(devices(kind)[0]))


def _look_at_game(request: Request, team: Team, resources: ExitStack) -> _Findings:
    settings, start = request.settings, None
    threads = settings.threads or default_threads()
    _use_device(threads, settings.device, resources)
    require_agreement(team.gather(comparable(settings)))
    with ExitStack() as opened:
        batches = [opened.enter_context(game.open(_PROBE_GAMES)) for game in settings.games]
        spec = batches[0].spec
        require_agreement(team.gather({"the game": spec.describe()}))
        for number, games in enumerate(batches, 1):
            require_same_spaces(spec, games.spec, number)
        if origin := settings.start_from or first_weights(settings.league):
            start = read_warm_start(Path(origin), spec, settings.agent.network.code)
            settings = with_shape_of(start, request.table)
        at_step_0 = partial(str, "This happened at step 0, in the random play before training.")
        with situated(at_step_0):
            traits = Traits(*team.gather(traits_of(settings.games[0], batches[0]))[0])
        settings = with_sizes_chosen(settings.changed(threads=threads), batches[0], traits)
        with situated(at_step_0):
            reports = [check_games(games, _CHECK_MOVES) for games in batches]
            sample = pooled([play_at_random(games, settings) for games in batches])
        sample = team.leaders(sample)  # so that all measure the same scales, whatever the game
        scaling = chosen_scaling(batches[0], settings, sample)
    for doubt in dict.fromkeys(d for report in reports for d in report.doubts if team.leads):
        notify(doubt)
    is_exact = all(report.repeats_exactly and report.restores_exactly for report in reports)
    for game in settings.games if settings.eval.game else ():
        with settings.eval_game(game).open(1) as games:
            spec.require_spaces_of(games.spec, "eval.game changes the spaces. The agent")
    agent = settings.agent.with_reward_scale_for(sample.rewards)
    is_open = isinstance(agent, ReplaySettings) and "n_steps" not in agent.model_fields_set
    if is_open and has_dwarfing_penalty(sample, agent):
        agent = agent.changed(n_steps=1)
    settings = settings.changed(agent=agent)
    return _Findings(settings, spec, start, is_exact, sample, scaling)


def open_new(
    request: Request,
    folder: RunFolder,
    resources: ExitStack,
    quiet: bool,
    run_stage: StageRunner,
    team: Team,
) -> Trainer | Follower | None:
    """None if it was stopped in an earlier stage."""
    settings, spec, start, is_exact, sample, scaling = _look_at_game(request, team, resources)
    if isinstance(settings.agent, ReplaySettings) and settings.agent.replay_compression:
        step_bytes = require_room_when_compressed(spec, settings.agent, sample)
        if not quiet:
            notify(f"Replay is compressed to about {step_bytes:,.0f} bytes a step.")
    stage = teacher_stage(settings, request.table)
    if stage and (code := stage.settings.agent.network.code):
        settings = settings.changed(teacher=settings.teacher.changed(network=code))
    if folder.config.exists():  # stopped before its first checkpoint, or somebody else's file
        _require_config_is(settings, folder)

    teacher = load_teacher(settings, spec, folder) if settings.teacher.policies else None
    if stage:
        folder.write_config(settings.table())  # so that `resume` works in that stage too
        if not run_stage(TEACHER_STAGE, stage):
            return None
        teacher = load(folder.path / TEACHER_STAGE, network=settings.teacher.network)
        teacher.spec.require_spaces_of(spec, "The teacher")
    if teacher:
        settings = with_softness_for(teacher, settings, sample)

    games = open_training_games(share_of(settings), 0, resources)
    loop, sequence = _assemble(settings, games, scaling, teacher, folder, resources, team)
    if start and settings.start_from:
        loop.agent.start_from(start.policy, start.agent_state)
    if isinstance(loop.agent, League):
        start_league(loop.agent, settings, spec)
    loop.begin()
    if not quiet:
        _announce(request.settings, settings, spec, folder)
    if not is_exact:
        notify("The game does not repeat itself given a seed, so a resume will be inexact.")
    folder.write_config(settings.table())
    given = [] if request.from_folder else request.given_keys()
    return _driver(settings, given, folder, loop, sequence, teacher, resources, saved=None)


def open_saved(
    settings: RunSettings, folder: RunFolder, saved: State, resources: ExitStack, team: Team
) -> Trainer | Follower:
    _use_device(settings.threads, settings.device, resources)
    games = open_training_games(share_of(settings), saved["loop"]["step"], resources)
    spec = GameSpec.from_state(saved["spec"])
    spec.require_spaces_of(games.spec, f"The run in {folder.path}")
    if spec.rules_version != games.spec.rules_version:
        raise SparringError(f"The game's rules have changed since the run in {folder.path} began.")
    teacher = None
    if saved.get("teacher"):
        teacher = policy_from_state(saved["teacher"], settings.teacher.network)
    if team.leads and (code := settings.agent.network.code):
        policy_from_state(saved["best"], code)  # refuses code whose arrays have changed
    loop, sequence = _assemble(settings, games, no_scaling(spec), teacher, folder, resources, team)
    # Taken out of `saved`, so that memory does not hold the replay twice from here on.
    lost = loop.restore(saved.pop("loop"))
    if sequence:
        sequence.restore(saved["sequence"])
    if team.leads:
        notify(f"Resuming from step {loop.step}")
    if lost:
        notify(
            f"This resume is inexact: {lost} of {games.count} games did not replay to their saved "
            "state, so their episodes are cut here."
        )
    if saved["platform"] != platform_summary():
        notify(f"The last bits may differ from here on: it was saved on {saved['platform']}.")
    return _driver(settings, saved["given"], folder, loop, sequence, teacher, resources, saved)


def _driver(
    settings: RunSettings,
    given: list[str],
    folder: RunFolder,
    loop: Loop,
    sequence: Sequence | None,
    teacher: Policy | None,
    resources: ExitStack,
    saved: State | None,
) -> Trainer | Follower:
    if loop.team.leads:
        return Trainer(settings, given, folder, loop, sequence, teacher, resources, saved)
    kept = {"given": given, "teacher": teacher and teacher.to_state(), "best_score": None}
    is_saved = saved is not None and saved["settings"] == settings.table()
    follower = Follower(settings, folder.checkpoints, loop, kept, is_saved)
    folder.write_config(settings.table())
    return follower


def _assemble(
    settings: RunSettings,
    games: Games,
    scaling: Scaling,
    teacher: Policy | None,
    folder: RunFolder,
    resources: ExitStack,
    team: Team,
) -> tuple[Loop, Sequence | None]:
    settings = share_of(settings)
    streams, agent = games.count * games.spec.seats, settings.agent
    terms = [distillation_term(teacher, settings.teacher, streams)] if teacher else []
    if agent.extra_loss:
        loss = Code.of(agent.extra_loss).load("extra loss", "agent.extra_loss")
        terms.append(LossTerm("extra", loss, agent.extra_weight))
    if games.spec.seats > 1:
        league = League(settings, games, scaling, terms, folder, team)
        return Loop(games, league, settings, league.hosts, team), None
    strategy = Strategy(settings, games.spec) if settings.continual.tasks else None
    if strategy and strategy.retention:
        terms.append(strategy.retention.term)
    method: Any = _METHODS[agent.kind]
    shared = {"team": team} if team.size > 1 else {}  # BDPI has only one process
    learner = method(agent, games.spec, scaling, streams, settings.seed, terms, **shared)
    loop = Loop(games, learner, settings, team=team)
    return loop, Sequence(settings, loop, strategy, folder, resources) if strategy else None


def _require_config_is(settings: RunSettings, folder: RunFolder) -> None:
    found = RunSettings.from_table(read_recipe(folder.config)).table()
    needed = flatten(settings.table()).keys() - CHOSEN_SINCE_VERSION_2
    if flatten(found).keys() - CHOSEN_SINCE_VERSION_2 < needed:
        raise SparringError(f"{folder.config} was not written by a run. Choose another --out.")
    request = Request(settings.table(), settings, may_extend=BUDGETS)
    settings_to_resume(request, found, [], folder.path)


def _announce(asked: RunSettings, settings: RunSettings, spec: GameSpec, folder: RunFolder) -> None:
    was_set = flatten(asked.table())
    chosen = {
        key: value
        for key, value in flatten(settings.table()).items()
        if key not in was_set or (key == "agent.n_steps" and value != was_set[key])
    }
    if not settings.agent.network.images:
        for key in ("images", "channels", "convolutions"):
            chosen.pop(f"agent.network.{key}", None)
    what = ", then ".join(settings.continual.task_names()) or settings.game.id
    notify(f"Training on {what} in {folder.path}")
    notify(f"The game has {spec.describe()}. Chosen to suit it:")
    for key, value in chosen.items():
        notify(f"  {key} = {value}")
    if settings.agent.input_scaling == "measured" and not settings.start_from:
        notify("  agent.input_scaling = measured (in random play)")
