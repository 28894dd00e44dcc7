"""A run's teacher: where it comes from, and how the student compares with it at the end."""

from collections.abc import Callable
from contextlib import ExitStack
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sparring.config.budget import MAX_STEPS
from sparring.config.method import method_of
from sparring.config.parsing import parse_settings
from sparring.config.probe import RandomPlay
from sparring.config.recipes import table_for
from sparring.config.refusals import require_shareable
from sparring.config.request import Request
from sparring.config.settings import RunSettings
from sparring.games.protocol import GameSpec
from sparring.learning.experience.frames import first_stacks
from sparring.methods.terms.distillation import suitable_sharpness
from sparring.methods.terms.teacher_settings import TeacherSettings
from sparring.play.policy import Policy
from sparring.play.policy_files import as_policy, ensemble, load, matching
from sparring.runtime.devices import start_jax
from sparring.runtime.errors import SparringError, error_context
from sparring.runtime.team import Team
from sparring.schema.settings import RawSettings, merge
from sparring.storage.files import read_json, write_json
from sparring.storage.run_files import BEST, newest_checkpoint
from sparring.training.runs.folder import TEACHER_STAGE, RunFolder
from sparring.training.runs.log_files import logged
from sparring.training.setup.assembly import Assembly

StageRunner = Callable[[Request], Path | None]
"""Trains the teacher as an ordinary run in a subfolder, and gives that folder if it finished."""


def teacher_stage(settings: RunSettings, given: RawSettings, folder: RunFolder) -> Request | None:
    """Return the run that trains the teacher, if there is one. `given` may hold a callable game."""
    teacher = settings.teacher
    if teacher.policies or not teacher.is_a_policy:
        return None
    recipe = table_for(teacher.recipe) if teacher.recipe else {}
    named = given["game"]["id"]
    # The recipe gives the method. The game, the seed and the size of the job are this run's.
    shared = {
        "game": settings.game.to_dict() | {"id": named if callable(named) else settings.game.id},
        **_budgets_of_stage(settings),
        "seed": settings.seed,
        "threads": settings.threads,
        "device": settings.device,
        "eval": {key: getattr(settings.eval, key) for key in ("game", "metric", "against")},
        "checkpoint": settings.checkpoint.to_dict(),
        "log": settings.log.changed(every=None, every_episodes=None).to_dict(),
    }
    recipe = {key: value for key, value in recipe.items() if key != "game"}
    if "eval" in recipe:
        recipe["eval"] = {key: value for key, value in recipe["eval"].items() if key != "game"}
    team = {"processes": settings.processes} if settings.processes > 1 else {}
    table = merge(recipe, shared, teacher.run, team)
    with error_context(lambda: "This is about the teacher's run: teacher.recipe and teacher.run."):
        stage = parse_settings(table, lambda _: method_of(folder.path / TEACHER_STAGE))
        if stage.teacher.is_named:
            raise SparringError(
                "A teacher that is trained first cannot have a teacher itself, as recipes could "
                "name each other without end. Train it apart, and set teacher.policies."
            )
        if stage.processes > 1:
            require_shareable(stage)
    return Request(table, stage, typed=("checkpoint", "log"), is_stage=True)


def _budgets_of_stage(settings: RunSettings) -> RawSettings:
    """Minutes cover both stages, so the teacher gets its share of them."""
    multiple, has_time = settings.teacher.budget, settings.budget.has_time
    steps = min(max(round(multiple * settings.horizon), 1), MAX_STEPS)
    budgets: RawSettings = {
        "steps": None if has_time and settings.steps == MAX_STEPS else steps,
        "episodes": ceil(multiple * (settings.episode_horizon or 0)),
    }
    if settings.minute_horizon:
        budgets["minutes"] = settings.minute_horizon * multiple / (1 + multiple)
    if settings.work_horizon:
        budgets["work"] = multiple * settings.work_horizon
    return budgets


def seconds_of_stage(folder: RunFolder, team: Team) -> float:
    """Return the time that the teacher's run took before it was stopped, if it was."""
    saved = team.leads and newest_checkpoint(folder.path / TEACHER_STAGE, with_arrays=False)
    return saved["loop"]["timeline"]["stopwatch"] if saved else 0


def trained_teacher(run: Path, settings: TeacherSettings, spec: GameSpec, team: Team) -> Policy:
    """Load the best policy of the teacher's stage. Process 0 sends it, as only it has the file."""
    content = team.leaders_bytes((run / BEST).read_bytes() if team.leads else b"")
    with TemporaryDirectory() as scratch:
        (copy := Path(scratch, BEST)).write_bytes(content)
        teacher = load(copy, network=settings.network)
    teacher.spec.require_spaces_of(spec, "The teacher")
    return teacher


def load_teacher(asked: TeacherSettings, spec: GameSpec, folder: RunFolder) -> Policy:
    with error_context(lambda: "This is about the setting teacher.policies."):
        names = matching(asked.policies, but=folder.path)
        if len(names) == 1:
            teacher = as_policy(names[0], asked.network)
        else:
            teacher = ensemble(names, asked.combine, network=asked.network)
    teacher.spec.require_spaces_of(spec, f"The teacher {names[0]}")
    return teacher


def with_softness_for(teacher: Policy, settings: RunSettings, sample: RandomPlay) -> RunSettings:
    """Choose how sharp the teacher's labels are, and a temperature that suits them."""
    stacks = first_stacks(sample.observations, teacher.model.frames, teacher.model.memory_units)
    sharpness = suitable_sharpness(teacher.logits_of(stacks, sample.masks), sample.masks)
    chosen = settings.teacher.with_defaults(sharpness=sharpness)
    # A student whose values equal its teacher's then has no loss from either side.
    temperature = 1 / chosen.sharpness if settings.agent.output == "q-values" else 1
    return settings.changed(teacher=chosen.with_defaults(temperature=float(f"{temperature:.2g}")))


def comparison_of(folder: RunFolder, settings: RunSettings, step: int) -> dict[str, Any]:
    """Compare members, teacher and student on fresh episodes, once for each end of the run."""
    if folder.comparison.exists() and (kept := read_json(folder.comparison))["step"] == step:
        return kept
    start_jax()
    teacher = load(folder.teacher, network=settings.teacher.network)
    policies = {f"member {number}": member for number, member in enumerate(teacher.members, 1)}
    policies["ensemble" if teacher.members else "teacher"] = teacher
    policies["student"] = load(folder.best, network=settings.agent.network.code)
    # At the size of the last evaluation, if that had to fit its allowance.
    last, *_ = logged(folder.metrics)[-1:] or [{}]
    sizes = {x: int(last[f"eval/{x}"]) for x in ("episodes", "simulations") if f"eval/{x}" in last}
    settings = settings.changed(eval=settings.eval.changed(**sizes))
    metric, episodes = settings.eval.played_metric, settings.eval.episodes
    limit = int(last.get("eval/length_limit", 0))
    settings = settings.encoded_as(teacher.spec.encoding)
    with ExitStack() as resources:
        rows = Assembly(settings, folder, resources).eval_games().compare(policies, limit)
    comparison = {"step": step, "metric": metric, "episodes": episodes, "policies": rows}
    write_json(folder.comparison, comparison)
    return comparison
