"""Building the parts of a run from its resolved settings. Each gets only what it needs."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial

from sparring.config.settings import RunSettings
from sparring.games.plain.symmetries import symmetries_by_parts
from sparring.games.protocol import Games, GameSpec
from sparring.games.symmetries import Symmetry, compass_symmetries, find_symmetries
from sparring.learning.experience.streams import ExperienceLayout, Labeller, ReturnRule
from sparring.learning.novelty import EpisodeStarts
from sparring.methods.learner import Learner, Setup
from sparring.methods.registry import METHODS
from sparring.methods.terms.demonstrations import Demonstrations, Imitation
from sparring.methods.terms.distillation import (
    TEACHER,
    FunctionLabeller,
    TeacherLabeller,
    distillation_term,
)
from sparring.methods.terms.protocol import LossTerm
from sparring.methods.terms.retention import Retention
from sparring.networks.encoders import Scaling
from sparring.networks.settings import place_axes
from sparring.play.policy import Policy
from sparring.runtime.memory import require_memory
from sparring.runtime.output import notify
from sparring.runtime.seeds import MAX_SEED, stream
from sparring.runtime.stopwatch import Stopwatch
from sparring.runtime.team import ALONE, Team
from sparring.schema.settings import AUTO
from sparring.storage.archive import State
from sparring.training.continual.curriculum import Curriculum
from sparring.training.continual.sequence import Sequence
from sparring.training.continual.strategy import Strategy, retention_for
from sparring.training.dealer import Dealer
from sparring.training.league.league import League
from sparring.training.listeners.best_policy import BestPolicy
from sparring.training.listeners.eval_games import EvalGames
from sparring.training.listeners.reporter import Reporter
from sparring.training.loop import Loop
from sparring.training.monitors.fading import HeldFade
from sparring.training.monitors.monitor import Monitor
from sparring.training.monitors.penalties import PenaltyMonitor
from sparring.training.monitors.starts import StartsMonitor
from sparring.training.monitors.symmetries import SymmetryMonitor
from sparring.training.runs.folder import RunFolder
from sparring.training.runs.logs import Logs
from sparring.training.runs.wandb_log import WandbLog
from sparring.training.short_recording import short_gif
from sparring.training.timeline import Timeline
from sparring.usercode.code import Code


@dataclass(frozen=True)
class Assembly:
    settings: RunSettings
    folder: RunFolder
    resources: ExitStack  # closes what is opened
    team: Team = ALONE
    demonstrations: Demonstrations | None = None
    stopwatch: Stopwatch = field(default_factory=Stopwatch)

    @cached_property
    def imitation(self) -> Imitation | None:
        run, shown = self.settings, self.demonstrations
        rng = stream(run.seed, "demonstrations")
        weight = self._held_fade or run.demonstrations.weight
        return Imitation(shown, run.demonstrations, weight, run.agent, rng) if shown else None

    @cached_property
    def _held_fade(self) -> HeldFade | None:
        weight, bar = self.settings.demonstrations.weight, self.settings.demonstrations.fades_above
        return None if bar is AUTO else HeldFade(weight, bar)

    @cached_property
    def curriculum(self) -> Curriculum:
        run, batch_size = self.settings, self.settings.parallel_games // self.settings.processes
        return Curriculum(run.games, run.continual, run.horizon, batch_size, self.resources)

    def loop(
        self, games: Games, scaling: Scaling, teacher: Policy | None
    ) -> tuple[Loop, Sequence | None]:
        settings, retentions = self.settings, self._retentions(games.spec)
        monitors: dict[str, Monitor] = {"fade": self._held_fade} if self._held_fade else {}
        symmetries = self._symmetries(games)
        if symmetries and settings.agent.needs.symmetries and not settings.games[0].compass:
            monitors["symmetries"] = watch = SymmetryMonitor(games, symmetries, self.team.leads)
            symmetries = watch.in_use
        learners = self._learners(games, scaling, teacher, retentions, symmetries)
        if ruinous := settings.agent.needs.ruinous_penalty:
            monitors["penalties"] = PenaltyMonitor(ruinous, list(learners.values()))
        starts = EpisodeStarts()  # which stays empty, and so sees no change, without its monitor
        if settings.continual.trigger == "drift" and settings.continual.drift.observations:
            monitors["starts"] = StartsMonitor(starts)
        dealer = self._league(games, learners) if games.spec.seats > 1 else Dealer(games)
        override = settings.override_function()
        timeline = Timeline(settings.budget, self.stopwatch, self.team, settings.counts_work)
        rules = override, self.team, settings.cut_aimless or 0, monitors
        loop = Loop(games, learners, dealer, timeline, settings.seed, *rules)
        for explorer in loop.explorers if settings.league.greedy else ():
            explorer.greedy = dealer.hosts.ravel()
        if not settings.continual.tasks:
            return loop, None
        strategy = Strategy(settings.continual, retentions, starts, settings.seed)
        return loop, Sequence(self.curriculum, loop, strategy, self.folder)

    def _retentions(self, spec: GameSpec) -> list[Retention]:
        continual, agent = self.settings.continual, self.settings.agent
        if not (roster := self.settings.league.roster if continual.trigger else ()):
            return []
        state_bytes = agent.frames * sum(leaf.bytes for leaf in spec.leaves) + 5 * spec.actions
        moves = continual.samples * len(roster) * agent.needs.networks
        what = f"Keeping {moves:,} fresh moves"
        require_memory(6 * moves * state_bytes, what, "Lower continual.samples.")
        return [retention_for(continual, agent) for _ in roster]

    def _learners(
        self,
        games: Games,
        scaling: Scaling,
        teacher: Policy | None,
        retentions: list[Retention],
        symmetries: list[Symmetry],
    ) -> dict[str, Learner]:
        settings, team, spec = self.settings, self.team, games.spec
        agent, roster = settings.agent.share(team.size), settings.league.roster
        # The parts of one move share its discount.
        agent = agent.changed(gamma=agent.gamma ** (1 / spec.choices))
        terms, labellers, streams = [], dict[str, Labeller](), games.count * spec.seats
        if teacher and settings.teacher.views and not symmetries and team.leads:
            notify("No symmetry of this game is known, so teacher.views does nothing.")
        if (teacher or settings.teacher.function) and not settings.teacher.power.is_always(0):
            terms.append(distillation_term(settings.teacher))
            labellers[TEACHER] = (
                TeacherLabeller(teacher, settings.teacher, streams, symmetries)
                if teacher
                else FunctionLabeller(
                    settings.teacher, spec, stream(settings.seed, team.own(TEACHER))
                )
            )
        if self.imitation:
            terms.append(self.imitation.term)
        if agent.extra_loss:
            loss = Code.of(agent.extra_loss).load("extra loss", "agent.extra_loss")
            terms.append(LossTerm("extra", loss, agent.extra_weight))
        rules = [
            ReturnRule(agent.gamma, x.reward_weights(spec), *agent.reward_range, agent.reward_scale)
            for x in roster
        ]
        method = METHODS[agent.kind].learner_class()
        has_rivals = spec.seats > 1 and not settings.games[0].is_cooperative
        units = agent.network.memory_units(spec)
        layout = ExperienceLayout(
            spec, games.count, agent.frames, rules, labellers, units, has_rivals
        )
        experience, seeds = method.new_experience(agent, layout, team), {"": settings.seed}
        if spec.seats > 1:
            drawn = stream(settings.seed, "learners").integers(MAX_SEED, size=len(roster)).tolist()
            seeds = {each.name: seed for each, seed in zip(roster, drawn, strict=True)}
        learners = {}
        for number, (name, seed) in enumerate(seeds.items()):
            own = [*terms, *retentions[number].terms] if retentions else terms
            views = symmetries if agent.needs.symmetries else []
            setup = Setup(scaling, seed, number, own, team, views, settings.games[0])
            learners[name] = method(agent, experience, setup)
        return learners

    def _symmetries(self, games: Games) -> list[Symmetry]:
        """They are found afresh at each start, from a seed that never changes."""
        agent, leaves = self.settings.agent, games.spec.leaves
        is_wanted = agent.needs.symmetries or self.settings.teacher.views
        if not is_wanted or len(self.settings.games) > 1:
            return []
        if compass := self.settings.games[0].compass:
            return compass_symmetries(games.spec, compass)
        if games.spec.has_slots:
            return [] if games.why_no_search else symmetries_by_parts(games)
        images = (number for number, leaf in enumerate(leaves) if agent.network.is_image(leaf))
        boards = {number: place_axes(leaves[number], agent.network.channels) for number in images}
        return find_symmetries(games, boards) if boards and not games.why_no_search else []

    def _league(self, games: Games, learners: dict[str, Learner]) -> League:
        settings, game = self.settings, self.settings.games[0]

        def freeze(number: int, title: str, step: int) -> Policy:
            policy = list(learners.values())[number].policy(game.remembered(), step)
            if self.team.leads:
                policy.save(self.folder.generation(title))
            return policy

        rng, network = stream(settings.seed, self.team.own("league")), settings.agent.network.code
        return League(settings.league, games, rng, freeze, not game.is_cooperative, network)

    def eval_games(self) -> EvalGames:
        run = self.settings
        episodes = max(run.eval.episodes, run.continual.episodes or 0)
        size = min(episodes, max(run.parallel_games, 32))
        network, override = run.agent.network.code, run.override_function()
        return EvalGames(run.eval, run.games, size, run.seed, network, override, self.resources)

    def reporter(self, loop: Loop, sequence: Sequence | None, saved: State) -> Reporter:
        """Make the reporter. It goes on from `saved`, if that is a checkpoint."""
        settings, folder, log, wandb = self.settings, self.folder, self.settings.log, None
        game, tasks = settings.games[0].remembered(), len(settings.continual.tasks)
        best = BestPolicy(loop, self.eval_games(), game, folder, tasks)
        tally, written = loop.tally, saved.get("logs", {})
        logs = Logs(folder, log.tensorboard, loop.step, tally.episodes, tally.columns, written)
        self.resources.callback(logs.close)
        if log.wandb:
            wandb = WandbLog(log, settings.to_dict(), folder, partial(short_gif, settings=settings))
            self.resources.callback(wandb.close)
        reporter = Reporter(log, loop, best, sequence, logs, wandb, saved.get("seconds", 0))
        if "best" in saved:
            reporter.restore(saved, settings.agent.network.code)
        return reporter
