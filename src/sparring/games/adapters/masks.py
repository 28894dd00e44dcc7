"""Where outside games keep their action masks, and where authors put them by mistake."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from sparring.games.spaces import MASK_KEY

MASK_ATTRIBUTE = "action_masks"  # as sb3-contrib has it
_LOOKALIKES = (
    *("mask", "masks", "action_mask", "action_masks", "actions_mask", "valid_action_mask"),
    *("legal_moves", "legal_actions", "valid_moves", "valid_actions", "avail_actions"),
    *("available_actions", "get_action_mask", "get_action_masks", "get_legal_actions"),
)


def mask_given_with(observation: Any, info: Mapping[str, Any]) -> Any:
    """Return the mask in an observation or its info, or None if neither holds one."""
    is_array = type(observation) is np.ndarray  # which is much quicker to tell than a Mapping
    has_mask = not is_array and isinstance(observation, Mapping) and MASK_KEY in observation
    return (observation if has_mask else info).get(MASK_KEY)


def mask_holder(layers: Iterable[Any]) -> Any:
    """Find the outermost of an environment's layers that has `action_masks`, after a reset."""
    # The class first, or an AttributeError within a property would pass for having none.
    holders = (x for x in layers if hasattr(type(x), MASK_ATTRIBUTE) or hasattr(x, MASK_ATTRIBUTE))
    return next(holders, None)


def mask_held_by(holder: Any, agent: Any = None) -> Any:
    """Read a mask from a method, a property or an array. Each agent may have its own."""
    if holder is None:
        return None
    if callable(mask := getattr(holder, MASK_ATTRIBUTE)):
        mask = mask(agent) if agent is not None and _needs_an_argument(mask) else mask()
    return mask.get(agent) if isinstance(mask, Mapping) else mask


def _needs_an_argument(method: Any) -> bool:
    parameters = inspect.signature(method).parameters.values()
    return any(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def misplaced_masks(env: Any, observation: Any, info: Mapping[str, Any]) -> list[str]:
    """Return a doubt for each thing that looks like a mask, in a game that gives none."""
    tables = {"observation": observation if isinstance(observation, Mapping) else {}, "info": info}
    places = [f"{name}[{k!r}]" for name, table in tables.items() for k in _LOOKALIKES if k in table]
    places += [f"The game's {name}" for name in _LOOKALIKES if hasattr(type(env), name)]
    return [
        f"{place} is not read as an action mask, so every move counts as legal. If it is one, give "
        f"a 0 or 1 for each action under the key {MASK_KEY!r}, or from {MASK_ATTRIBUTE}()."
        for place in places
    ]
