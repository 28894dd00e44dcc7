"""Which method a run gets when it names none. A run that has begun always keeps its own."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparring.base.errors import SparringError
from sparring.base.files import read_toml
from sparring.base.run_files import CONFIG, newest_checkpoint, outline_of
from sparring.base.settings import Table, flatten, merge
from sparring.methods.registry import BOARD_GAME_METHOD, DEFAULT_METHOD, METHODS
from sparring.training.settings import RunSettings
from sparring.training.setup.recipes import RECIPES, What, table_for
from sparring.training.setup.request import Request


def method_of(run: Path) -> str:
    """Return the `agent.kind` of the run in a folder, or nothing if there is none."""
    with suppress(SparringError, LookupError, TypeError):
        if (run / CONFIG).exists():
            return str(read_toml(run / CONFIG)["agent"]["kind"])
        return (newest_checkpoint(run, with_arrays=False) or {})["settings"]["agent"]["kind"]
    return ""


def _suit_board_game_method(keys: Collection[str]) -> bool:
    """Return whether it has all the `agent` settings among these dotted keys."""
    own = (key.split(".")[1] for key in keys if key.startswith("agent."))
    return set(own) <= METHODS[BOARD_GAME_METHOD].settings.model_fields.keys()


def recipe_for(what: What, named: Mapping[str, Any]) -> Table:
    """Read a recipe. Where these settings call for DQN, it is its `-dqn` form if it has one."""
    usual = "" if _suit_board_game_method(named) else DEFAULT_METHOD
    other = f"{what}-{DEFAULT_METHOD}"
    is_other = named.get("agent.kind", usual) == DEFAULT_METHOD and other in RECIPES
    return table_for(other if is_other else what)


def with_method_chosen(request: Request, begun_with: str) -> Request:
    """Give a board game the method for those, unless its run has `begun_with` another."""
    settings, keys = request.settings, flatten(request.table)
    if "agent.kind" in keys or settings.agent.kind != DEFAULT_METHOD:
        return request
    if not _suit_board_game_method(keys):
        return request
    if not (begun_with == BOARD_GAME_METHOD if begun_with else _is_for_search(settings)):
        return request
    table = merge(request.table, {"agent.kind": BOARD_GAME_METHOD})
    chosen = RunSettings.from_table(table).changed(threads=settings.threads)
    return replace(request, table=table, settings=chosen)


def _is_for_search(settings: RunSettings) -> bool:
    learners = settings.league.learners
    origins = filter(None, (settings.start_from, *(each.start_from for each in learners)))
    if any(outline_of(Path(origin)).get("kind") != "planner" for origin in origins):
        return False
    # A network or a loss of the user's own was written for one output for each action.
    if (
        settings.agent.network.code
        or settings.agent.extra_loss
        or any(x.objective for x in learners)
    ):
        return False
    with suppress(SparringError):  # the game's faults are told when it is opened
        return all(game.is_board_game() for game in settings.games)
    return False
