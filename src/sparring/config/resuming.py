"""Whether a command is for the run that a folder, or another process, already holds.

The stored run is the truth, and only what was typed is compared with it.
"""

from pathlib import Path
from typing import Any

from sparring.config.budget import BUDGETS, MAX_STEPS
from sparring.config.evaluation import USUAL_SHARE
from sparring.config.parsing import parse_settings
from sparring.config.recipes import read_recipe
from sparring.config.request import Request
from sparring.config.settings import RunSettings
from sparring.config.tasks import listed_tasks
from sparring.games.adapters.sources import is_file_id
from sparring.runtime.errors import SparringError, brief
from sparring.schema.settings import RawSettings, flatten, merge
from sparring.storage.archive import State
from sparring.storage.migrations.settings import was_written_by_a_run, with_options_as_asked
from sparring.storage.run_files import CONFIG, with_paths_found
from sparring.usercode.code import CALLABLE, names_a_file


def origin_of(request: Request, settings: RunSettings) -> State:
    """Return what a new run's checkpoints keep of the command that began it."""
    budgets = {key: x for key, x in settings.to_dict().items() if key in BUDGETS}
    given, typed = ([], []) if request.from_folder else (request.given_keys(), request.typed_keys())
    return {"recipe": request.recipe, "given": given, "typed": typed, "first_budgets": budgets}


def settings_to_resume(request: Request, checkpoint: State, folder: Path) -> RunSettings:
    """Return the stored settings with the changes that a resume allows, and refuse any other."""
    table = with_paths_found(request.settings.to_dict(), folder)
    stored = with_options_as_asked(with_paths_found(checkpoint["settings"], folder), table)
    was, asked = flatten(stored), flatten(table)
    if request.is_stage:
        given, given_at_first = request.typed_keys(), []
    elif request.recipe == checkpoint["recipe"]:  # which may have been tuned again since
        given, given_at_first = request.typed_keys(), checkpoint["typed"]
    else:
        given, given_at_first = request.given_keys(), checkpoint["given"]

    free = request.settings.free_keys()
    free |= {key for key in (*given, *given_at_first) if key.startswith("eval.game.")}
    changes = {key: asked[key] for key in given if key in free} | _same_code(request, was)
    changes |= _extensions(request, given, was, asked)
    asked = {key: was[key] for key in ("threads", *BUDGETS.values()) if key in was} | asked
    for budget, horizon in BUDGETS.items():  # the command that began a run still fits an extension
        first = checkpoint["first_budgets"].get(budget, 0)
        for key in (budget, horizon):
            if was.get(key) and first <= asked.get(key, was[key]) <= was[key]:
                asked[key] = was[key]

    differing = [
        key
        for key in dict.fromkeys(["game.id", *given, *given_at_first])
        if key not in {*free, *changes} and not _equal(was.get(key), asked.get(key))
    ]
    if differing:
        raise SparringError(_refusal(differing, was, asked, folder))
    return settings_with_code_of(request, merge(stored, changes))


def settings_to_begin_again(request: Request, folder: Path) -> RunSettings:
    """Do the same for a run that wrote its `config.toml`, and stopped before any checkpoint."""
    if not was_written_by_a_run(config := read_recipe(folder / CONFIG)):
        raise SparringError(f"{folder / CONFIG} was not written by a run. Choose another --out.")
    budgets = {budget: config.get(horizon, 0) for budget, horizon in BUDGETS.items()}
    began: State = {"recipe": None, "given": [], "first_budgets": budgets}
    return settings_to_resume(request, began | {"settings": config}, folder)


def _equal(stored: object, asked: object) -> bool:
    return stored == asked or repr(stored) == repr(asked)  # NaN is like itself


def _extensions(
    request: Request, given: list[str], was: RawSettings, asked: RawSettings
) -> RawSettings:
    """Return the budgets that grow, with the horizons that follow them."""
    changes, named = RawSettings(), request.may_extend
    for budget, horizon in BUDGETS.items():
        if budget in given and budget in named and asked[budget] > was.get(budget, 0) > 0:
            changes[budget] = asked[budget]
        if request.settings.continual.tasks or horizon not in was:  # tasks end where they were set
            continue
        if horizon in named and was[horizon] <= asked[horizon] <= asked.get(budget, 0):
            changes[horizon] = asked[horizon]
        elif budget in changes and horizon not in named:
            # Or it would go on at its last learning rate, and hardly learn.
            changes[horizon] = max(changes[budget], was[horizon])
    return _replaced_budgets(request, was, changes) | changes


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
    return parse_settings(table)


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
