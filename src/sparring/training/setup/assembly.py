"""Building the parts of a run from its resolved settings. Each gets only what it needs."""

from contextlib import ExitStack
from functools import partial

from sparring.base.archive import State
from sparring.base.code import Code
from sparring.base.memory import require_memory
from sparring.base.seeds import MAX_SEED, stream
from sparring.base.team import Team
from sparring.games.protocol import Games, GameSpec
from sparring.learning.experience.streams import Layout, ReturnRule
from sparring.methods.learner import Learner, Setup
from sparring.methods.registry import METHODS
from sparring.methods.terms.distillation import TEACHER, TeacherLabeller, distillation_term
from sparring.methods.terms.protocol import LossTerm
from sparring.methods.terms.retention import Retention
from sparring.models.encoders import Scaling
from sparring.models.policy import Policy
from sparring.training.continual.curriculum import Curriculum
from sparring.training.continual.sequence import Sequence
from sparring.training.continual.strategy import Strategy, retention_for
from sparring.training.dealer import Dealer
from sparring.training.league.league import League
from sparring.training.listeners.best_policy import BestPolicy
from sparring.training.listeners.evaluator import Evaluator
from sparring.training.listeners.reporter import Reporter
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder
from sparring.training.runs.logs import Logs
from sparring.training.runs.wandb_log import WandbLog
from sparring.training.settings import RunSettings
from sparring.training.short_recording import short_gif


def curriculum_for(settings: RunSettings, resources: ExitStack) -> Curriculum:
    batch_size = settings.parallel_games // settings.processes
    return Curriculum(settings.games, settings.continual, settings.horizon, batch_size, resources)


def loop_for(
    settings: RunSettings,
    curriculum: Curriculum,
    games: Games,
    scaling: Scaling,
    teacher: Policy | None,
    folder: RunFolder,
    team: Team,
) -> tuple[Loop, Sequence | None]:
    retentions = _retentions_for(settings, games.spec)
    learners = _learners_for(settings, games, scaling, teacher, retentions, team)
    dealer = (
        _league_for(settings, games, learners, folder, team)
        if games.spec.seats > 1
        else Dealer(games)
    )
    loop = Loop(
        games, learners, dealer, settings.budget, settings.seed, settings.override_function(), team
    )
    for explorer in loop.explorers if settings.league.greedy else ():
        explorer.greedy = dealer.hosts.ravel()
    if not settings.continual.tasks:
        return loop, None
    strategy = Strategy(settings.continual, retentions, settings.seed)
    return loop, Sequence(curriculum, loop, strategy, folder)


def _retentions_for(settings: RunSettings, spec: GameSpec) -> list[Retention]:
    continual, agent, roster = settings.continual, settings.agent, settings.league.roster
    if not continual.trigger:
        return []
    state_bytes = agent.frames * sum(leaf.bytes for leaf in spec.leaves) + 5 * spec.actions
    moves = continual.samples * len(roster) * getattr(agent, "members", 1)
    require_memory(
        6 * moves * state_bytes, f"Keeping {moves:,} fresh moves", "Lower continual.samples."
    )
    return [retention_for(continual, agent) for _ in roster]


def _learners_for(
    settings: RunSettings,
    games: Games,
    scaling: Scaling,
    teacher: Policy | None,
    retentions: list[Retention],
    team: Team,
) -> dict[str, Learner]:
    agent, spec, roster = settings.agent.share(team.size), games.spec, settings.league.roster
    terms, labellers = [], {}
    if teacher and not settings.teacher.power.is_always(0):
        terms.append(distillation_term(settings.teacher))
        labellers[TEACHER] = TeacherLabeller(teacher, settings.teacher, games.count * spec.seats)
    if agent.extra_loss:
        loss = Code.of(agent.extra_loss).load("extra loss", "agent.extra_loss")
        terms.append(LossTerm("extra", loss, agent.extra_weight))
    rules = [
        ReturnRule(agent.gamma, each.reward_weights(spec), *agent.reward_range, agent.reward_scale)
        for each in roster
    ]
    method = METHODS[agent.kind].learner_class()
    experience = method.new_experience(
        agent, Layout(spec, games.count, agent.frames, rules, labellers), team
    )
    seeds = {"": settings.seed}
    if spec.seats > 1:
        drawn = stream(settings.seed, "learners").integers(MAX_SEED, size=len(roster)).tolist()
        seeds = {each.name: seed for each, seed in zip(roster, drawn, strict=True)}
    learners = {}
    for number, (name, seed) in enumerate(seeds.items()):
        own_terms = [*terms, retentions[number].term] if retentions else terms
        learners[name] = method(agent, experience, Setup(scaling, seed, number, own_terms, team))
    return learners


def _league_for(
    settings: RunSettings, games: Games, learners: dict[str, Learner], folder: RunFolder, team: Team
) -> League:
    game, rng = settings.games[0], stream(settings.seed, team.own("league"))

    def freeze(number: int, title: str, step: int) -> Policy:
        policy = list(learners.values())[number].policy(game.remembered(), step)
        if team.leads:
            policy.save(folder.generation(title))
        return policy

    network = settings.agent.network.code
    return League(settings.league, games, rng, freeze, not game.is_cooperative, network)


def evaluator_for(settings: RunSettings, resources: ExitStack) -> Evaluator:
    episodes = max(settings.eval.episodes, settings.continual.episodes or 0)
    batch_size = min(episodes, max(settings.parallel_games, 32))
    network, override = settings.agent.network.code, settings.override_function()
    return Evaluator(
        settings.eval, settings.games, batch_size, settings.seed, network, override, resources
    )


def reporter_for(
    settings: RunSettings,
    loop: Loop,
    sequence: Sequence | None,
    folder: RunFolder,
    saved: State,
    resources: ExitStack,
) -> Reporter:
    """Make the reporter. `saved` is the run's checkpoint, and is empty for a new run."""
    log, tally, wandb = settings.log, loop.tally, None
    best = BestPolicy(
        loop, evaluator_for(settings, resources), settings.games[0].remembered(), folder
    )
    if saved:
        best.restore(saved, settings.agent.network.code)
    logs = Logs(
        folder, log.tensorboard, loop.step, tally.episodes, tally.columns, saved.get("logs", {})
    )
    resources.callback(logs.close)
    if log.wandb:
        wandb = WandbLog(log, settings.table(), folder, partial(short_gif, settings=settings))
        resources.callback(wandb.close)
    return Reporter(log, loop, best, sequence, logs, wandb, saved.get("seconds", 0))
