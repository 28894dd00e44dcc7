"""What a caller hands a policy: the game's own observations and masks, singly or as a batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sparring.games.protocol import GameSpec, Masks
from sparring.games.roles import SEAT
from sparring.games.spaces import MASK_KEY, Observations
from sparring.runtime.errors import GameError

Batch = tuple[int, ...]
"""The axes in front: none for a single observation, and otherwise one."""


def batch_of(spec: GameSpec, observation: Any) -> Batch:
    """Tell a batch by its one more axis."""
    leaf = spec.leaves[-1]  # never that of the parts chosen so far
    shape = leaf.find_in(_as_trained_on(spec, observation)).shape
    return shape[:1] if len(shape) == len(leaf.shape) + 1 and shape[1:] == leaf.shape else ()


def leaves_of(spec: GameSpec, observation: Any, batch: Batch = ()) -> Observations:
    """Return its checked leaves, always with an axis in front."""
    observation, leaves = _as_trained_on(spec, observation, batch), []
    for leaf in spec.leaves:
        array = leaf.take_from(observation, batch).astype(leaf.dtype)
        if leaf.dtype == "float32" and np.count_nonzero(np.isfinite(array)) < array.size:
            raise GameError("The observation holds NaN or infinity.")
        leaves.append(array if batch else array[None])
    return tuple(leaves)


def masks_of(spec: GameSpec, observation: Any, mask: Any, batch: Batch = ()) -> list[Masks]:
    """Return the masks of each choice in one move, always with an axis in front."""
    if mask is None and (spec.mask_in_observation or _is_wrapped(observation)):
        mask = observation.get(MASK_KEY)
    if batch and mask is not None:
        if np.ndim(mask) != 2 or len(mask) != batch[0]:
            raise GameError(f"The mask should have a row for each of the {batch[0]} observations.")
        masks = list(map(np.stack, zip(*map(spec.masks, mask), strict=True)))
    else:
        masks = [x[None].repeat(batch, axis=0) if batch else x[None] for x in spec.masks(mask)]
    if mask is not None and not masks[0].any(axis=-1).all():
        raise GameError("The mask allows no action.")
    return masks


def _as_trained_on(spec: GameSpec, observation: Any, batch: Batch = ()) -> Any:
    if spec.roles and not (isinstance(observation, Mapping) and SEAT in observation):
        raise GameError("The game's seats differ, so ask policy.for_seat(AGENT) instead.")
    if not spec.leaves[0].path and _is_wrapped(observation):
        return observation["observation"]
    return spec.compound.observation(observation, batch) if spec.compound else observation


def _is_wrapped(observation: Any) -> bool:
    """Return whether it has PettingZoo's form, as a built-in game's has when played that way."""
    return isinstance(observation, Mapping) and observation.keys() == {"observation", MASK_KEY}
