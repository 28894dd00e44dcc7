"""Deciding whether a request is for the run that a folder, or another process, already holds."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.config.budget import MAX_STEPS
from sparring.config.evaluation import USUAL_SHARE
from sparring.config.settings import RunSettings
from sparring.config.tasks import listed_tasks
from sparring.games.adapters.sources import is_file_id
from sparring.runtime.errors import SparringError, brief
from sparring.schema.literals import LITERAL, to_json
from sparring.schema.settings import RawSettings, flatten, merge
from sparring.storage.archive import State
from sparring.storage.migrations import with_bots_as_stored
from sparring.storage.run_files import with_paths_found
from sparring.usercode.code import CALLABLE, names_a_file

BUDGETS = {
    "steps": "horizon",
    "episodes": "episode_horizon",
    "minutes": "minute_horizon",
    "work": "work_horizon",
}
"""Each budget, and the setting for how much of it the run's schedules span."""


def first_budgets(settings: RunSettings) -> RawSettings:
    return {key: x for key, x in settings.to_dict().items() if key in BUDGETS}


@dataclass(frozen=True)
class Request:
    table: RawSettings  # what the user gave: the recipe, with their own settings on top
    settings: RunSettings
    may_extend: Collection[str]  # the budgets and horizons that were given, and not by a recipe
    from_folder: bool = False  # the settings are the folder's own config.toml
    accepts_edits: bool = False  # of the user's code, if its game still plays alike

    def given_keys(self) -> list[str]:
        """Return the keys of `settings` that the user spoke of. The rest are defaults."""
        spoken = {key for key, value in flatten(self.table).items() if not _is_open(key, value)}
        held = flatten(self.settings.to_dict())
        return [key for key in held if any(_overlap(key, other) for other in spoken)]


def _is_open(key: str, value: object) -> bool:
    return str(value) in ("auto", "None") and ".options." not in key


def equal(saved: object, asked: object) -> bool:
    """Compare loosely, as format 1 kept a list for a tuple. NaN is like itself."""
    return any(saved == value or repr(saved) == repr(value) for value in (asked, to_json(asked)))


def _overlap(key: str, other: str) -> bool:
    return f"{key}.".startswith(f"{other}.") or other.startswith(f"{key}.")


def settings_to_resume(request: Request, checkpoint: State, folder: Path) -> RunSettings:
    """Return the saved settings with the changes that a resume allows, and refuse any other."""
    saved, given_at_first = with_paths_found(checkpoint["settings"], folder), checkpoint["given"]
    # Parsed again, so that settings newer than the run have their defaults.
    was = flatten(RunSettings.from_table(saved).to_dict())
    asked = flatten(with_paths_found(request.settings.to_dict(), folder))
    given, free = request.given_keys(), request.settings.free_keys()
    asked, given = with_bots_as_stored(asked, given, was)
    free |= {key for key in (*given, *given_at_first) if key.startswith("eval.game.")}
    changes = {key: asked[key] for key in given if key in free}
    changes |= _same_code(request, was)
    for key in given:
        if LITERAL in str(asked[key]) and equal(_value_at(key, saved), asked[key]):
            changes[key] = was[key] = asked[key]
            was = {other: x for other, x in was.items() if not other.startswith(f"{key}.")}
    for budget, horizon in BUDGETS.items():
        had, first = was.get(budget, 0), checkpoint["first_budgets"].get(budget, 0)
        if budget in given and budget in request.may_extend and asked[budget] > had > 0:
            changes[budget] = asked[budget]
        elif had and first <= asked.get(budget, had) <= had:
            asked[budget] = had  # the command of a run that has since been extended
        if request.settings.continual.tasks or horizon not in was:  # tasks end where they were set
            continue
        if horizon in request.may_extend and was[horizon] <= asked[horizon] <= asked.get(budget, 0):
            changes[horizon] = asked[horizon]
        elif budget in changes and horizon not in request.may_extend:
            # Or it would go on at its last learning rate, and hardly learn.
            changes[horizon] = max(changes[budget], was[horizon])
        elif horizon in given and first <= asked[horizon] <= was[horizon]:
            asked[horizon] = was[horizon]
    changes = _replaced_budgets(request, was, changes) | changes
    asked = {key: was[key] for key in ("threads", *BUDGETS.values()) if key in was} | asked

    # A key that neither command gave holds a default or a choice, and stays as it was saved.
    compared = dict.fromkeys(["game.id", *given, *given_at_first])
    differing = [
        key
        for key in compared
        if key not in {*free, *changes} and not equal(was.get(key), asked.get(key))
    ]
    if differing:
        raise SparringError(_refusal(differing, was, asked, folder))
    return settings_with_code_of(request, merge(saved, changes))


def _replaced_budgets(request: Request, was: RawSettings, changes: RawSettings) -> RawSettings:
    """Return the limits that give way, since they would end the run before its new budget does."""
    asked, named = request.settings, request.may_extend
    if "minutes" in named and asked.minutes and not was["minutes"] and not asked.continual.tasks:
        lifted: RawSettings = {"minutes": asked.minutes, "minute_horizon": asked.minutes}
        lifted["eval.share"] = was.get("eval.share") or USUAL_SHARE
        if "steps" not in named:
            lifted["steps"] = MAX_STEPS
        if "episodes" not in named:
            lifted |= {"episodes": 0, "episode_horizon": None}
        if "work" not in named:
            lifted |= {"work": None, "work_horizon": None}
        return lifted
    if "steps" in changes and was.get("work") and "work" not in named:
        return {"work": 0, "work_horizon": None}
    return {}


def settings_with_code_of(request: Request, saved: RawSettings) -> RunSettings:
    """Return saved settings, with the request's callables and files in place of their names."""
    table = merge(saved, _same_code(request, flatten(saved)))
    if callable(make := request.table["game"]["id"]):
        table["game"]["id"] = make
    if tasks := listed_tasks(request.table):  # the same as were saved, but with their callables
        table["continual"]["tasks"] = tasks
    return RunSettings.from_table(table)


def _value_at(key: str, table: RawSettings) -> object:
    found: Any = table
    for part in key.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    return found


def _same_code(request: Request, was: RawSettings) -> RawSettings:
    named = {"game.id": request.settings.game.id, **request.settings.code()}
    return {
        key: code
        for key, code in named.items()
        if _is_same_code(was.get(key, ""), code, request.accepts_edits)
    }


def _is_same_code(was: str, asked: str, may_be_renamed: bool) -> bool:
    """Compare the names of classes and functions. Their fingerprints are compared later."""
    are_code = all(is_file_id(code) or code.startswith(CALLABLE) for code in (was, asked))
    is_new_file = (
        may_be_renamed and is_file_id(asked) and not Path(was.rpartition(":")[0]).is_file()
    )
    return are_code and (is_new_file or was.rpartition(":")[2] == asked.rpartition(":")[2])


def _refusal(differing: list[str], was: RawSettings, asked: RawSettings, folder: Path) -> str:
    def shown(table: RawSettings, key: str) -> str:
        return brief(table[key]) if key in table else "not set"

    named = [key for key in ("game.id", "agent.kind") if key in differing] or differing[:6]
    lines = [f"  {key} is {shown(was, key)} there, and {shown(asked, key)} here" for key in named]
    advice = "Choose another folder with --out, or go on with that run: sparring resume"
    first = differing[0]
    is_longer = (
        len(differing) == 1 and first in BUDGETS and asked.get(first, 0) > was.get(first, 0) > 0
    )
    longer = f" {first}=N" if is_longer else ""
    return "\n".join([f"{folder} holds a different run:", *lines, f"{advice} {folder}{longer}"])


def comparable(settings: RunSettings) -> RawSettings:
    """Return what must be the same in every process. Code may lie elsewhere on each machine."""

    def anywhere(value: Any) -> Any:
        return Path(value).name if isinstance(value, str) and names_a_file(value) else value

    flat, ignored = flatten(settings.to_dict()), settings.incidental_keys()
    return {key: anywhere(x) for key, x in flat.items() if key not in ignored}


def require_agreement(tables: list[RawSettings]) -> None:
    for rank, table in enumerate(tables):
        for key in {**tables[0], **table}:
            if table.get(key) != tables[0].get(key):
                raise SparringError(
                    f"The processes need the same settings, but {key} is "
                    f"{brief(tables[0].get(key, 'auto'), 200)} in process 0 and "
                    f"{brief(table.get(key, 'auto'), 200)} in process {rank}."
                )
