"""Opening a run flows one way: request, resolved settings, built parts, restored state."""

from contextlib import ExitStack
from dataclasses import dataclass

import jax

from sparring.base.archive import State
from sparring.base.errors import SparringError
from sparring.base.migrations import CHOSEN_SINCE_VERSION_2
from sparring.base.notices import notify
from sparring.base.runtime import default_threads, devices, platform_summary, start_jax
from sparring.base.settings import flatten
from sparring.base.team import Team
from sparring.games.protocol import GameSpec
from sparring.methods.settings import ReplaySettings
from sparring.models.encoders import no_scaling
from sparring.models.policy import Policy
from sparring.models.policy_files import policy_from_state
from sparring.training.continual.sequence import Sequence
from sparring.training.listeners.reporter import Listener
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder
from sparring.training.settings import RunSettings
from sparring.training.setup.assembly import curriculum_for, loop_for, reporter_for
from sparring.training.setup.identity import identity_of
from sparring.training.setup.probe import require_room_when_compressed
from sparring.training.setup.recipes import read_recipe
from sparring.training.setup.request import BUDGETS, Request, settings_to_resume
from sparring.training.setup.survey import survey
from sparring.training.setup.teacher import (
    StageRunner,
    load_teacher,
    teacher_stage,
    trained_teacher,
    with_softness_for,
)
from sparring.training.setup.warm_start import fill_pool, start_learners
from sparring.training.trainer import Trainer


@dataclass(frozen=True)
class TrainerFactory:
    folder: RunFolder
    team: Team
    resources: ExitStack

    def new(
        self, request: Request, quiet: bool, run_stage: StageRunner
    ) -> tuple[RunSettings, Trainer] | None:
        """Open a run that has no checkpoint. Return None if it stopped in its teacher's stage."""
        folder, team, threads = (
            self.folder,
            self.team,
            request.settings.threads or default_threads(),
        )
        self._use_device(threads, request.settings.device)
        settings, spec, start, is_exact, sample, scaling = survey(request, threads, team)
        if isinstance(settings.agent, ReplaySettings) and settings.agent.replay_compression:
            step_bytes = require_room_when_compressed(spec, settings.agent, sample)
            if not quiet:
                notify(f"Replay is compressed to about {step_bytes:,.0f} bytes a step.")
        stage = teacher_stage(settings, request.table)
        if stage and (code := stage.settings.agent.network.code):
            settings = settings.changed(teacher=settings.teacher.changed(network=code))
        if folder.config.exists():  # stopped before its first checkpoint, or somebody else's file
            _require_config_is(settings, folder)

        teacher = (
            load_teacher(settings.teacher, spec, folder) if settings.teacher.policies else None
        )
        if stage:
            folder.write_config(settings.table())  # so that `resume` works in that stage too
            if not (trained := run_stage(stage)):
                return None
            teacher = trained_teacher(trained, settings.teacher, spec, team)
        if teacher:
            settings = with_softness_for(teacher, settings, sample)

        curriculum = curriculum_for(settings, self.resources)
        games = curriculum.open_after(0)
        loop, sequence = loop_for(settings, curriculum, games, scaling, teacher, folder, team)
        start_learners(loop, start, settings)
        fill_pool(loop, settings)
        loop.begin()
        if not quiet:
            _announce(request.settings, settings, spec, folder)
        if not is_exact:
            notify("The game does not repeat itself given a seed, so a resume will be inexact.")
        folder.write_config(settings.table())
        given = [] if request.from_folder else request.given_keys()
        origin = {"given": given, "identity": identity_of(settings) if team.leads else None}
        return settings, self._trainer(settings, loop, sequence, teacher, origin, saved={})

    def saved(self, settings: RunSettings, saved: State) -> Trainer:
        """Open the run that a checkpoint holds."""
        folder, team, path = self.folder, self.team, self.folder.path
        self._use_device(settings.threads, settings.device)
        curriculum = curriculum_for(settings, self.resources)
        games, spec = (
            curriculum.open_after(saved["loop"]["step"]),
            GameSpec.from_state(saved["spec"]),
        )
        spec.require_spaces_of(games.spec, f"The run in {path}")
        if spec.rules_version != games.spec.rules_version:
            raise SparringError(f"The game's rules have changed since the run in {path} began.")
        teacher = saved["teacher"] and policy_from_state(saved["teacher"], settings.teacher.network)
        if team.leads and (code := settings.agent.network.code):
            policy_from_state(saved["best"], code)  # refuses code whose arrays have changed
        loop, sequence = loop_for(
            settings, curriculum, games, no_scaling(spec), teacher, folder, team
        )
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
            notify(f"The last bits may differ from here on: it was saved on {saved['platform']}.")
        origin = {key: saved[key] for key in ("given", "identity")}
        return self._trainer(settings, loop, sequence, teacher, origin, saved)

    def _use_device(self, threads: int, kind: str) -> None:
        start_jax(threads)
        self.resources.enter_context(jax.default_device(devices(kind)[0]))

    def _trainer(
        self,
        settings: RunSettings,
        loop: Loop,
        sequence: Sequence | None,
        teacher: Policy | None,
        origin: State,
        saved: State,
    ) -> Trainer:
        folder, reporter = self.folder, None
        constants = origin | {
            "settings": settings.table(),
            "spec": loop.games.spec.to_state(),
            "platform": platform_summary(),
            "teacher": teacher and teacher.to_state(),
        }
        if self.team.leads:
            reporter = reporter_for(settings, loop, sequence, folder, saved, self.resources)
        trainer = Trainer(
            loop,
            sequence,
            reporter or Listener(),
            folder.checkpoints,
            settings.checkpoint,
            constants,
        )
        # The checkpoint first: it is the truth, and the other files may be ahead of it.
        if not self.team.all(saved.get("settings") == settings.table()):
            trainer.write_checkpoint()
            folder.write_config(settings.table())
        if reporter:
            reporter.best.write_policies()
            if teacher:
                teacher.save(folder.teacher)
        return trainer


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
