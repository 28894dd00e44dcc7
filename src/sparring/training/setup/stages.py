"""Runs that must finish before a run can begin. Each is an ordinary run in a subfolder."""

from math import ceil

from sparring.base.errors import SparringError, situated
from sparring.base.settings import Table, merge
from sparring.training.settings import RunSettings
from sparring.training.setup.recipes import table_for
from sparring.training.setup.request import Request

TEACHER_STAGE = "teacher"


def teacher_stage(settings: RunSettings, given: Table) -> Request | None:
    """The run that trains the teacher, if there is to be one. `given` may hold a callable game."""
    teacher = settings.teacher
    if teacher.policies or not teacher.is_named:
        return None
    recipe = table_for(teacher.recipe) if teacher.recipe else {}
    # The recipe gives the method. The game, the seed and the size of the job are this run's.
    shared = {
        "game": settings.game.table() | {"id": _game_id(settings, given)},
        "steps": max(round(teacher.budget * settings.horizon), 1),
        "episodes": ceil(teacher.budget * (settings.episode_horizon or 0)),
        "seed": settings.seed,
        "threads": settings.threads,
        "device": settings.device,
        "eval": {"game": settings.eval.game, "metric": settings.eval.metric},
        "checkpoint": settings.checkpoint.table(),
        "log": settings.log.changed(every=None, every_episodes=None).table(),
    }
    recipe = {key: value for key, value in recipe.items() if key != "game"}
    if "eval" in recipe:
        recipe["eval"] = {key: value for key, value in recipe["eval"].items() if key != "game"}
    table = merge(recipe, shared, teacher.run)
    with situated(lambda: "This is about the teacher's run: teacher.recipe and teacher.run."):
        stage = RunSettings.from_table(table)
        if stage.teacher.is_named:
            raise SparringError("A teacher that is trained first cannot have a teacher itself.")
    return Request(table, stage, may_extend=())


def _game_id(settings: RunSettings, given: Table) -> object:
    named = given["game"]["id"]
    return named if callable(named) else settings.game.id
