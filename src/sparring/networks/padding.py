"""Padding batches to a few sizes, because JAX compiles a function once for each size."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Int64

from sparring.games.plain.wiring import wiring_of
from sparring.games.protocol import GameSpec, Masks
from sparring.learning.experience.frames import Stacks

_SMALLEST_BATCH, _USUAL_SLOTS = 16, 512


def call_padded(function: Callable[..., Any], usual: int, *batches: Any) -> Any:
    """Call a compiled function on `padded` batches, and return the rows that were asked for."""
    count = len(jax.tree.leaves(batches)[0])
    return jax.tree.map(lambda array: np.asarray(array)[:count], function(*padded(usual, batches)))


def padded(usual: int, batches: Any) -> Any:
    """Pad batches to a power of two, or to the `usual` size.

    Small batches all get one size, which saves compiling, unless it is usual to have a single row.
    """
    count = len(jax.tree.leaves(batches)[0])
    size = max(2 ** (count - 1).bit_length(), 1 if usual == 1 else _SMALLEST_BATCH)
    if count != usual and not usual < count == size:
        rows = np.minimum(np.arange(min(size, usual) if count < usual else size), count - 1)
        batches = jax.tree.map(lambda array: array[rows], batches)
    return batches


def without_unused_slots(spec: GameSpec, stacks: Stacks) -> Stacks:
    """Cut off most of the slots if no position of the batch needs them."""
    if (
        not spec.has_slots
        or spec.actions <= 2 * _USUAL_SLOTS
        or stacks[-1][:, :, _USUAL_SLOTS:, 0].any()
    ):
        return stacks
    return *stacks[:-1], stacks[-1][:, :, :_USUAL_SLOTS]


def legal_slots(mask: Masks, usual: int) -> Int64[np.ndarray, "batch fewer"]:
    """Return each position's legal slots, and then some empty ones to fill the `usual` width.

    A slot's score does not depend on where it lies, so a network need be shown no others.
    """
    widest = int(mask.sum(axis=-1).max())
    width = usual if widest <= usual else 2 ** (widest - 1).bit_length()
    return np.argsort(~mask, axis=-1, kind="stable")[:, :width]


def with_slots(stacks: Stacks, columns: Int64[np.ndarray, "batch fewer"]) -> Stacks:
    """Keep only these slots, and only of the latest frame."""
    return *stacks[:-1], stacks[-1][np.arange(len(columns))[:, None], -1, columns][:, None]


def usual_width(spec: GameSpec) -> int:
    """Return a width for `legal_slots` that a plain game seldom exceeds."""
    wiring = wiring_of(spec)
    return wiring.encoding.stored["widest"] if wiring else spec.actions
