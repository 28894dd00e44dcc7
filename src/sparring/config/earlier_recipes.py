"""Recipes change, yet a command that began a run, or builds on one, has to go on working."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sparring.config.method import origins_of, suits
from sparring.config.recipes import RECIPE_FOLDER, What, for_method, read_recipe, table_for
from sparring.config.settings import RunSettings
from sparring.methods.registry import DEFAULT_METHOD
from sparring.runtime.errors import SparringError
from sparring.schema.settings import RawSettings, flatten

_RETUNED = {path.stem: path for path in RECIPE_FOLDER.glob("earlier/*.toml")}
# These earlier forms differ so much that they are recipes of their own.
_RENAMED = {"connect-four": "connect-four-dqn", "wonders-league": "wonders-league-small"}


def recipe_for(
    what: What, named: Mapping[str, Any], begun: RawSettings | None = None
) -> RawSettings:
    """Read a recipe, or its earlier form if these settings or those of a `begun` run need that."""
    table, agent = table_for(what), (begun or {}).get("agent", {})
    if not isinstance(what, str) or what not in {*_RETUNED, *_RENAMED}:
        return table
    kind = named.get("agent.kind", agent.get("kind"))
    if what in _RENAMED:
        earlier, own = table_for(_RENAMED[what]), table["agent"].get("kind", DEFAULT_METHOD)
        is_own = (kind == own if kind else suits(own, named)) and _has_shape(table, named, [agent])
    else:
        earlier = read_recipe(_RETUNED[what])
        now, then = (_differences(for_method(x, kind), named, begun) for x in (table, earlier))
        is_own = now <= then
    origins = [policy.get("members", [policy])[0] for policy in origins_of(named)]
    return table if is_own and _has_shape(table, named, origins) else earlier


def _has_shape(recipe: RawSettings, named: Mapping[str, Any], others: list[RawSettings]) -> bool:
    """Return whether some agents or policies all have the recipe's network."""
    shape = recipe["agent"].get("network", {})
    keys = [key for key in shape if f"agent.network.{key}" not in named]
    networks = [x.get("network", {}) for x in others if x]
    return all(network.get(key) == shape[key] for network in networks for key in keys)


def _differences(recipe: RawSettings, named: Mapping[str, Any], begun: RawSettings | None) -> int:
    """Count the recipe's settings that a run has otherwise, unless the command names them."""
    with suppress(SparringError):  # a run that cannot be read is refused later, with the reason
        if begun:
            own, found = (flatten(RunSettings.from_table(x).to_dict()) for x in (recipe, begun))
            given = tuple(f"{key}." for key in named)
            return sum(found.get(k) != x for k, x in own.items() if not f"{k}.".startswith(given))
    return 0
