"""Opening a run flows one way: request, resolved settings, built parts, restored state."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

import jax

from sparring.config.budget import Spent
from sparring.config.evaluation import EvalSettings
from sparring.config.probe import RandomPlay, require_compressed_room
from sparring.config.request import Request
from sparring.config.resolving import resolve
from sparring.config.resuming import origin_of, settings_to_begin_again
from sparring.config.settings import RunSettings
from sparring.games.conformance import encoding_in_words
from sparring.games.protocol import GameSpec
from sparring.networks.encoders import no_scaling
from sparring.play.policy import Policy
from sparring.play.policy_files import policy_from_state
from sparring.runtime.devices import default_threads, device_for_run, platform_summary
from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify, said_if_slow
from sparring.runtime.stopwatch import Stopwatch
from sparring.runtime.team import Team
from sparring.schema.settings import RawSettings, flatten
from sparring.storage.archive import State
from sparring.training.continual.sequence import Sequence
from sparring.training.listeners.reporter import Listener
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder
from sparring.training.setup import teacher as teaching
from sparring.training.setup.assembly import Assembly
from sparring.training.setup.demonstrations import (
    demonstrations_in,
    read_demonstrations,
    with_bar_for_fading,
)
from sparring.training.setup.identity import identity_of
from sparring.training.setup.warm_start import fill_pool, start_learners
from sparring.training.trainer import Trainer


@dataclass(frozen=True)
class TrainerFactory:
    folder: RunFolder
    team: Team
    resources: ExitStack
    stopwatch: Stopwatch

    def new(
        self, request: Request, quiet: bool, run_stage: teaching.StageRunner
    ) -> tuple[RunSettings, Trainer] | None:
        """Open a run that has no checkpoint. Return None if it stopped in its teacher's stage."""
        folder, team, asked_for = self.folder, self.team, request
        if folder.config.exists():  # stopped before its first checkpoint, or somebody else's file
            request = replace(request, settings=settings_to_begin_again(request, folder.path))
        threads = request.settings.threads or default_threads()
        self._use_device(threads, request.settings.device)
        with said_if_slow("Opening the game and playing it at random, to choose settings.", quiet):
            settings, spec, start, is_exact, sample, scaling = resolve(request, threads, team)
        if steps := settings.agent.needs.compressed_steps:
            step_bytes = require_compressed_room(spec, steps, sample)
            if not quiet:
                notify(f"Replay is compressed to about {step_bytes:,.0f} bytes a step.")
        stage = teaching.teacher_stage(settings, request.table, folder)
        if stage and (code := stage.settings.agent.network.code):
            settings = settings.changed(teacher=settings.teacher.changed(network=code))

        asked = settings.teacher
        teacher = teaching.load_teacher(asked, spec, folder) if asked.policies else None
        shown = None
        if settings.demonstrations.games:
            shown, mean_return = read_demonstrations(settings, spec)
            settings = with_bar_for_fading(settings, spec, mean_return)
        if stage:
            folder.write_config(settings.to_dict())  # so that `resume` works in that stage too
            self.stopwatch.add(teaching.seconds_of_stage(folder, team))
            if not (trained := run_stage(stage)):
                return None
            teacher = teaching.trained_teacher(trained, asked, spec, team)
        if teacher:
            settings = teaching.with_softness_for(teacher, settings, sample)

        parts = Assembly(settings, folder, self.resources, team, shown, self.stopwatch)
        loop, sequence = parts.loop(parts.curriculum.open_after(0), scaling, teacher)
        start_learners(loop, start, settings)
        if parts.imitation and settings.demonstrations.pretraining:
            with said_if_slow("Learning to imitate the demonstrations.", quiet):
                for learner in loop.learners.values():
                    learner.start_from(parts.imitation.pretrained(learner.policy({}, 0)), None)
        fill_pool(loop, settings)
        loop.begin()
        if not quiet:
            _announce(asked_for.settings, settings, spec, folder)
        if not quiet and spec.seats == 1 and sample.finds_nothing:
            _warn_of_steady_rewards(settings, sample)
        if not quiet and shown:
            moves, episodes = len(shown.age), (shown.age == 0).sum()
            notify(f"It imitates {moves:,} recorded moves from {episodes:,} episodes.")
        if not quiet and (ways := len(next(iter(loop.learners.values())).symmetries)):
            notify(f"Its rules are symmetric, so each position is learnt in {ways + 1} views.")
        if not is_exact:
            notify("The game does not repeat itself given a seed, so a resume will be inexact.")
        folder.write_config(settings.to_dict())
        origin = origin_of(asked_for, settings)
        origin["identity"] = identity_of(settings) if team.leads else None
        return settings, _trainer(parts, loop, sequence, teacher, origin)

    def saved(self, settings: RunSettings, saved: State) -> Trainer:
        """Open the run that a checkpoint holds."""
        folder, team, path = self.folder, self.team, self.folder.path
        self._use_device(settings.threads, settings.device)
        settings = settings.encoded_as(saved["spec"].get("encoding", ""))
        shown = demonstrations_in(saved)
        parts = Assembly(settings, folder, self.resources, team, shown, self.stopwatch)
        spent = Spent(**saved["loop"]["timeline"]["spent"])
        games = parts.curriculum.open_after(settings.budget.position(spent))
        spec = GameSpec.from_state(saved["spec"])
        spec.require_spaces_of(games.spec, f"The run in {path}")
        # An edit to a plain game is judged together with its code.
        if spec.rules_version != games.spec.rules_version and not spec.encoding:
            raise SparringError(f"The game's rules have changed since the run in {path} began.")
        teacher = saved["teacher"] and policy_from_state(saved["teacher"], settings.teacher.network)
        if team.leads and (code := settings.agent.network.code):
            policy_from_state(saved["best"], code)  # refuses code whose arrays have changed
        loop, sequence = parts.loop(games, no_scaling(spec), teacher)
        # Taken out of `saved`, so that memory does not hold the replay twice from here on.
        lost = loop.restore(saved.pop("loop"))
        if sequence:
            sequence.restore(saved["sequence"])
        if team.leads:
            notify(f"Resuming from step {loop.step}")
        if lost:
            notify(
                f"This resume is inexact: {lost} of {games.count} games did not replay to their "
                "saved state, so their episodes are cut here."
            )
        if saved["platform"] != platform_summary():
            notify(f"Rounding may differ from here on: it was saved on {saved['platform']}.")
        return _trainer(parts, loop, sequence, teacher, saved)

    def _use_device(self, threads: int, kind: str) -> None:
        self.resources.enter_context(jax.default_device(device_for_run(kind, threads)))


def _trainer(
    parts: Assembly, loop: Loop, sequence: Sequence | None, teacher: Policy | None, saved: State
) -> Trainer:
    """`saved` is the run's checkpoint, or for a new run only what it was given and its identity."""
    folder, settings, table = parts.folder, parts.settings, parts.settings.to_dict()
    origin = "recipe", "given", "typed", "first_budgets", "identity"
    constants = {key: saved[key] for key in origin}
    constants |= {"settings": table, "spec": loop.games.spec.to_state()}
    constants |= {"platform": platform_summary(), "teacher": teacher and teacher.to_state()}
    constants |= {"demonstrations": parts.demonstrations} if parts.demonstrations else {}
    reporter = parts.reporter(loop, sequence, saved) if parts.team.leads else None
    if reporter and "settings" in saved and _test_in(saved["settings"]) != _test_in(table):
        reporter.best.forget_score()
    listener = reporter or Listener()
    trainer = Trainer(loop, sequence, listener, folder.checkpoints, settings.checkpoint, constants)
    # The checkpoint first: it is the truth, and the other files may be ahead of it.
    if not parts.team.all(saved.get("settings") == table):
        trainer.write_checkpoint()
        folder.write_config(table)
    if reporter:
        reporter.best.write_policies()
        if teacher:
            teacher.save(folder.teacher)
    return trainer


def _test_in(settings: RawSettings) -> RawSettings:
    """Return what a policy's score in evaluation depends on."""
    test = EvalSettings.parse(settings["eval"])
    return test.changed(every=None, every_episodes=None, share=None).to_dict()


def _warn_of_steady_rewards(settings: RunSettings, sample: RandomPlay) -> None:
    if settings.demonstrations.games or settings.teacher.is_named or settings.start_from:
        return
    explores = settings.agent.needs.holds_random_moves
    remedy = "It will hold its random moves, to get further." if explores else "Try agent.kind=dqn."
    notify(
        f"All {len(sample.rewards):,} moves of random play were paid {sample.rewards[0]:g}, so "
        f"there may be nothing to learn from for a long time. {remedy} If the return stays flat, "
        "reward progress, or show the way with demonstrations=... or teacher=FILE.py:NAME."
    )


def _announce(asked: RunSettings, settings: RunSettings, spec: GameSpec, folder: RunFolder) -> None:
    was_set, usual, now = (flatten(x.to_dict()) for x in (asked, asked.with_usual(), settings))
    chosen = {key: x for key, x in now.items() if key not in was_set and x != usual.get(key)}
    if not settings.agent.network.images:
        for key in ("images", "channels", "convolutions", "cell_kinds"):
            chosen.pop(f"agent.network.{key}", None)
    what = ", then ".join(settings.continual.task_names()) or settings.game.id
    notify(f"Training on {what} in {folder.path}")
    if lines := encoding_in_words(spec):
        notify("\n  ".join(["In random games it showed:", *lines]))
    notify(f"The game has {spec.describe()}. Chosen to suit it:")
    for key, value in chosen.items():
        notify(f"  {key} = {value}")
    if settings.agent.measures_inputs and not settings.start_from:
        notify(f"  agent.input_scaling = {settings.agent.input_scaling} (in random play)")
