"""Which method a run gets when it names none. A run that has begun always keeps its own."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from sparring.base.errors import SparringError
from sparring.base.files import read_toml
from sparring.base.run_files import CONFIG, newest_checkpoint, outline_of
from sparring.base.settings import Table, flatten, merge
from sparring.games.settings import Information
from sparring.methods.registry import DEFAULT_METHOD, METHODS
from sparring.methods.settings import OUTPUTS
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
    """Read a recipe, or its `-dqn` form if it has one and these settings need that."""
    if (other := f"{what}-{DEFAULT_METHOD}") not in RECIPES:
        return table_for(what)
    own = (table := table_for(what))["agent"]["kind"]
    is_own = named["agent.kind"] == own if "agent.kind" in named else _suit(own, named)
    return table if is_own else table_for(other)


def with_method_chosen(request: Request, begun_with: str) -> Request:
    """Give a game the method for its kind, unless its run has `begun_with` another."""
    settings, named = request.settings, flatten(request.table)
    if "agent.kind" in named or settings.agent.kind != DEFAULT_METHOD:
        return request
    defaults = _defaults()
    if begun_with:
        kind = begun_with * (begun_with in defaults.values() and _has_all(begun_with, named))
    else:
        suited = {games: kind for games, kind in defaults.items() if _suit(kind, named)}
        kind = suited.get(_information_of(settings), "") if suited else ""
    if not kind:
        return request
    table = merge(request.table, {"agent.kind": kind})
    chosen = RunSettings.from_table(table).changed(threads=settings.threads)
    return replace(request, table=table, settings=chosen)


def with_method_for_its_settings(table: Table) -> Table:
    """Name the game's default method now, if DQN would refuse settings that are meant for it."""
    if "agent.kind" in (named := flatten(table)) or _has_all(DEFAULT_METHOD, named):
        return table
    kind = _defaults().get(_information_of(RunSettings.from_table(table | {"agent": {}})))
    return merge(table, {"agent.kind": kind}) if kind and _has_all(kind, named) else table


def _defaults() -> dict[Information | None, str]:
    return {m.settings.default_for: kind for kind, m in METHODS.items() if m.settings.default_for}


def _has_all(kind: str, named: Mapping[str, Any]) -> bool:
    own = (key.split(".")[1] for key in named if key.startswith("agent."))
    return set(own) <= METHODS[kind].settings.model_fields.keys()


def _suit(kind: str, named: Mapping[str, Any]) -> bool:
    """Return whether nothing among these settings, by dotted key, was meant for another method."""
    method, listed = METHODS[kind].settings, named.get("league.learners")
    learners = [x for x in listed if isinstance(x, Mapping)] if isinstance(listed, Sequence) else []
    origins = filter(None, (each.get("start_from") for each in (named, *learners)))
    # A network or a loss of the user's own expects a value for each action, and no other outputs.
    has_own_parts = named.get("agent.network.code") or named.get("agent.extra_loss")
    has_objective = any(each.get("objective") for each in learners)
    is_greedy = str(named.get("league.greedy", False)).lower() != "false"
    if has_own_parts or (method.searches and has_objective) or (method.is_on_policy and is_greedy):
        return False
    paths = (Path(x if isinstance(x, PathLike) else str(x)).expanduser() for x in origins)
    kinds = (outline_of(path).get("kind", "") for path in paths)
    return all(OUTPUTS.get(x) in method.can_start_from for x in kinds) and _has_all(kind, named)


def _information_of(settings: RunSettings) -> Information | None:
    with suppress(SparringError):  # a game's faults are told when it is opened
        first, *others = {game.information() for game in settings.games}
        return None if others else first
    return None
