"""Which method a run gets when it names none. A run that has begun always keeps its own."""

from collections.abc import Mapping, Sequence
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


def recipe_for(what: What, named: Mapping[str, Any]) -> Table:
    """Read a recipe, or its `-dqn` form if it has one and these settings call for no search."""
    kind = named.get("agent.kind", BOARD_GAME_METHOD if _allow_search(named) else DEFAULT_METHOD)
    other = f"{what}-{DEFAULT_METHOD}"
    return table_for(other if kind != BOARD_GAME_METHOD and other in RECIPES else what)


def with_method_chosen(request: Request, begun_with: str) -> Request:
    """Give a board game the method for those, unless its run has `begun_with` another."""
    settings, named = request.settings, flatten(request.table)
    if "agent.kind" in named or settings.agent.kind != DEFAULT_METHOD:
        return request
    if begun_with:
        is_chosen = begun_with == BOARD_GAME_METHOD and _has_all_settings(named)
    else:
        is_chosen = _allow_search(named) and _are_board_games(settings)
    if not is_chosen:
        return request
    table = merge(request.table, {"agent.kind": BOARD_GAME_METHOD})
    chosen = RunSettings.from_table(table).changed(threads=settings.threads)
    return replace(request, table=table, settings=chosen)


def _has_all_settings(named: Mapping[str, Any]) -> bool:
    own = (key.split(".")[1] for key in named if key.startswith("agent."))
    return set(own) <= METHODS[BOARD_GAME_METHOD].settings.model_fields.keys()


def _allow_search(named: Mapping[str, Any]) -> bool:
    """Return whether nothing among these settings, by dotted key, was meant for another method."""
    listed = named.get("league.learners")
    learners = [x for x in listed if isinstance(x, Mapping)] if isinstance(listed, Sequence) else []
    origins = filter(None, (each.get("start_from") for each in (named, *learners)))
    # A network or a loss of the user's own expects one output for each action, and no others.
    has_own_parts = named.get("agent.network.code") or named.get("agent.extra_loss")
    if has_own_parts or any(each.get("objective") for each in learners):
        return False
    kinds = {outline_of(Path(str(origin)).expanduser()).get("kind") for origin in origins}
    return kinds <= {"planner"} and _has_all_settings(named)


def _are_board_games(settings: RunSettings) -> bool:
    with suppress(SparringError):  # a game's faults are told when it is opened
        return all(game.is_board_game() for game in settings.games)
    return False
