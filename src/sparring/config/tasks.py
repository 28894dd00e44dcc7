"""From the tasks as a user lists them to their games, and to when each is played."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from sparring.config.continual import MAX_TASKS, Task
from sparring.games.catalog import game_settings, game_table
from sparring.games.settings import GameSettings
from sparring.learning.schedules import Schedule
from sparring.runtime.errors import SparringError, brief, error_context
from sparring.schema.settings import RawSettings, merge


def listed_tasks(table: Mapping[str, object]) -> list[RawSettings]:
    """Return the tasks in a run's table, each as a table with a table for its `game`."""
    continual = table.get("continual")
    tasks = continual.get("tasks", []) if isinstance(continual, Mapping) else []
    if not isinstance(tasks, list | tuple):
        raise SparringError(
            f"continual.tasks = {brief(tasks)}: it should be a list of game ids or of tables. In "
            "TOML, each table begins with [[continual.tasks]]."
        )
    if len(tasks) > MAX_TASKS:
        raise SparringError(f"continual.tasks has {len(tasks):,} tasks; the limit is {MAX_TASKS}.")
    tables = (merge(task) if isinstance(task, Mapping) else {"game": task} for task in tasks)
    return [task | {"game": game_table(task.get("game"))} for task in tables]


def with_game_named(table: RawSettings) -> RawSettings:
    """Give a run that names no game the id of its first task."""
    game, tasks = game_table(table.get("game")), listed_tasks(table)
    if "id" in game or not tasks or "id" not in tasks[0]["game"]:
        return table
    return table | {"game": {"id": tasks[0]["game"]["id"], **game}}


def game_of(task: RawSettings, number: int, base: GameSettings) -> GameSettings:
    changes = task["game"]
    with error_context(lambda: f"This is about task {number} of continual.tasks."):
        if "id" not in changes:
            return base.varied(changes)
        is_same = game_settings({"id": changes["id"]}).id == base.id
        game = game_settings(merge(base.to_dict() if is_same else {}, changes))
        return as_cooperative_as(base, game)


def as_cooperative_as(base: GameSettings, game: GameSettings) -> GameSettings:
    """Give a task what was found for the run, since one league plays all the tasks."""
    found = getattr(base, "cooperative", None)
    return game.with_defaults(cooperative=found) if hasattr(game, "cooperative") else game


def shared_out(total: int, tasks: Sequence[Task]) -> list[int]:
    """Return where each task's share of `total` ends."""
    weights = list(accumulate(task.steps or 1 for task in tasks))
    return [total * weight // weights[-1] for weight in weights]


@dataclass(frozen=True)
class TaskRates:
    """Each task's own learning rate, and the agent's for a task that has none."""

    tasks: Sequence[Task]
    ends: Sequence[int]
    otherwise: Schedule

    def at(self, step: int, horizon: float) -> float:
        # With a budget of time, the horizon moves with the pace, and the tasks' ends with it.
        ends = [end * (horizon / self.ends[-1]) for end in self.ends]
        # An update at a boundary learns from the moves before it.
        index = min(bisect_left(ends, step), len(self.tasks) - 1)
        if not (own := self.tasks[index].learning_rate):
            return self.otherwise.at(step, horizon)
        start = ends[index - 1] if index else 0
        return own.at(step - start, ends[index] - start)
