"""Which method a run gets when it names none. A run that has begun always keeps its own."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from sparring.config.request import Request
from sparring.config.settings import RunSettings
from sparring.games.settings import Information
from sparring.methods.registry import DEFAULT_METHOD, DEFAULT_WITH_MEMORY, METHODS
from sparring.runtime.errors import SparringError
from sparring.schema.settings import RawSettings, flatten, merge
from sparring.storage.files import read_toml
from sparring.storage.run_files import CONFIG, newest_checkpoint, outline_of


def begun_in(run: Path) -> RawSettings:
    """Return the settings of the run in a folder, or nothing if there is none."""
    with suppress(SparringError, LookupError, TypeError, ValueError):
        has_config = (run / CONFIG).exists()
        found = read_toml(run / CONFIG) if has_config else _checkpointed_settings(run)
        return found | {"agent": dict(found["agent"])}
    return {}


def _checkpointed_settings(run: Path) -> RawSettings:
    return (newest_checkpoint(run, with_arrays=False) or {})["settings"]


def method_of(run: Path) -> str:
    return str(begun_in(run).get("agent", {}).get("kind", ""))


def with_method_chosen(request: Request, begun_with: str) -> Request:
    """Give a game the method for its kind, unless its run has `begun_with` another."""
    settings, named = request.settings, flatten(request.table)
    if "agent.kind" in named or settings.agent.kind != DEFAULT_METHOD:
        return request
    defaults = _defaults()
    if begun_with:
        kind = begun_with * (begun_with in defaults.values() and _has_all(begun_with, named))
    else:
        suited = [kind for kind in defaults.values() if suits(kind, named)]
        kind = next((x for x in _methods_for(settings) if x in suited), "") if suited else ""
    if not kind:
        return request
    table = merge(request.table, {"agent.kind": kind})
    chosen = RunSettings.from_table(table).changed(threads=settings.threads)
    return replace(request, table=table, settings=chosen)


def with_method_for_its_settings(table: RawSettings) -> RawSettings:
    """Name the game's default method now, if DQN would refuse settings that are meant for it."""
    named = flatten(table)
    remembers = named.get("agent.network.memory", "none") != "none"
    if "agent.kind" in named or (_has_all(DEFAULT_METHOD, named) and not remembers):
        return table
    kinds = _methods_for(RunSettings.from_table(table | {"agent": {}}))
    kind = next((kind for kind in kinds if _has_all(kind, named)), "")
    if remembers and not (kind and METHODS[kind].settings.can_remember and suits(kind, named)):
        return merge(table, {"agent.kind": DEFAULT_WITH_MEMORY})
    return merge(table, {"agent.kind": kind}) if kind else table


def _defaults() -> dict[Information | None, str]:
    return {m.settings.default_for: kind for kind, m in METHODS.items() if m.settings.default_for}


def _has_all(kind: str, named: Mapping[str, Any]) -> bool:
    own = (key.split(".")[1] for key in named if key.startswith("agent."))
    return set(own) <= METHODS[kind].settings.model_fields.keys()


def suits(kind: str, named: Mapping[str, Any]) -> bool:
    """Return whether nothing among these settings, by dotted key, was meant for another method."""
    method = METHODS[kind].settings
    # A network or a loss of the user's own expects a value for each action, and no other outputs.
    has_own_parts = named.get("agent.network.code") or named.get("agent.extra_loss")
    has_objective = any(each.get("objective") for each in _learners(named))
    is_greedy = str(named.get("league.greedy", False)).lower() != "false"
    if (
        has_own_parts
        or (method.searches_at_play and has_objective)
        or (method.is_on_policy and is_greedy)
    ):
        return False
    kinds = (origin.get("kind", "") for origin in origins_of(named))
    return all(x in method.can_start_from for x in kinds) and _has_all(kind, named)


def _learners(named: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    listed = named.get("league.learners")
    return [x for x in listed if isinstance(x, Mapping)] if isinstance(listed, Sequence) else []


def origins_of(named: Mapping[str, Any]) -> list[RawSettings]:
    """Return the outline of each policy that a learner is to start from."""
    given = filter(None, (each.get("start_from") for each in (named, *_learners(named))))
    return [outline_of(Path(x if isinstance(x, PathLike) else str(x)).expanduser()) for x in given]


def _methods_for(settings: RunSettings) -> list[str]:
    """List the methods for its kind of game, with the best first."""
    with suppress(SparringError):  # a game's faults are told when it is opened
        first, *others = {game.information() for game in settings.games}
        kinds: list[Any] = ["open"] if {first, *others} == {"open", "large"} else []
        kinds += [] if others else [first, "open"] if first == "large" else [first]
        return [_defaults()[kind] for kind in kinds if kind]
    return []
