"""Adding up and scoring the parts in each slot, at a cost that follows the slots that are taken.

Most slots are empty, and a compiled function has fixed shapes. So a loop works through the taken
ones in chunks, and has a gradient of its own, as JAX cannot differentiate a loop of unknown length.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float32, Int

Score = Callable[[Array, Array], Array]
"""From some weights and the sums [..., size] to [..., scores]."""
Embeddings = Float32[Array, "batch parts size"]
Rows = Int[Array, "batch parts"]
Slots = Int[Array, "batch slots width"]
Scores = Float32[Array, "batch slots scores"]

_CHUNK_A_POSITION, _SMALLEST_CHUNK = 4, 32
_FEW_PARTS = 4096  # for which the loop is no quicker


def over_taken_slots(
    score: Score, weights: Array, table: Embeddings, rows: Rows, slots: Slots
) -> Scores:
    """Score the sum of each slot's parts, whose `rows` in the table are given. Part 0 is none."""
    is_exported = not all(isinstance(size, int) for size in slots.shape)  # ONNX gets no loop
    is_simple = is_exported or slots.size <= _FEW_PARTS
    return (over_all_slots if is_simple else _in_chunks)(score, weights, table, rows, slots)


def over_all_slots(
    score: Score, weights: Array, table: Embeddings, rows: Rows, slots: Slots
) -> Scores:
    """The slow twin, which works on the empty slots too."""

    def one(table: Array, rows: Array, slots: Array) -> Array:
        summed = jnp.where(slots[..., None] > 0, table[rows[slots]], 0).sum(axis=1)
        return jnp.where(slots[:, :1] > 0, score(weights, summed), 0)

    return jax.vmap(one)(table, rows, slots.astype(jnp.int32))


class _Chunks:
    def __init__(self, table: Embeddings, rows: Rows, slots: Slots) -> None:
        table, rows, slots = map(jnp.asarray, (table, rows, slots))
        (batch, self._slots, width), self._parts = slots.shape, rows.shape[1]
        self._size = max(_CHUNK_A_POSITION * batch, _SMALLEST_CHUNK)
        self.table, self._rows = table.reshape(-1, table.shape[-1]), rows.ravel()
        self._by_slot = slots.reshape(-1, width)
        self._ends = jnp.cumsum(self._by_slot[:, 0] > 0)
        self.count = -(-self._ends[-1] // self._size)

    def read(self, chunk: Array) -> tuple[Array, Array, Array]:
        """Return its slots, their rows of the table, and their sums. What is none lies outside."""
        wanted = chunk * self._size + jnp.arange(self._size)
        slots = jnp.searchsorted(self._ends, wanted, side="right")
        parts = self._by_slot.at[slots].get(mode="fill", fill_value=0).astype(jnp.int32)
        first = (slots // self._slots * self._parts)[:, None]
        rows = first + self._rows.at[first + parts].get(mode="clip")
        rows = jnp.where(parts > 0, rows, len(self.table))
        return slots, rows, self.table.at[rows].get(mode="fill", fill_value=0).sum(axis=1)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _in_chunks(score: Score, weights: Array, table: Embeddings, rows: Rows, slots: Slots) -> Scores:
    chunks = _Chunks(table, rows, slots)
    (outputs,) = jax.eval_shape(score, weights, table[0, 0]).shape

    def add(chunk: Array, scores: Array) -> Array:
        taken, _, summed = chunks.read(chunk)
        return scores.at[taken].set(score(weights, summed), mode="drop")

    empty = jnp.zeros((slots.shape[0] * slots.shape[1], outputs))
    return jax.lax.fori_loop(0, chunks.count, add, empty).reshape(*slots.shape[:2], outputs)


def _forward(score: Score, *arguments: Array) -> tuple[Scores, Any]:
    return _in_chunks(score, *arguments), arguments


def _backward(score: Score, arguments: Any, of_scores: Scores) -> tuple[Any, ...]:
    weights, table, rows, slots = arguments
    chunks, by_slot = _Chunks(table, rows, slots), of_scores.reshape(-1, of_scores.shape[-1])

    def add(chunk: Array, gradients: tuple[Array, Array]) -> tuple[Array, Array]:
        taken, rows, summed = chunks.read(chunk)
        own = by_slot.at[taken].get(mode="fill", fill_value=0)
        of_weights, of_sums = jax.vjp(score, weights, summed)[1](own)
        return gradients[0] + of_weights, gradients[1].at[rows].add(of_sums[:, None], mode="drop")

    zeros = jnp.zeros_like(weights), jnp.zeros_like(chunks.table)
    of_weights, of_table = jax.lax.fori_loop(0, chunks.count, add, zeros)
    return of_weights, of_table.reshape(table.shape), None, None


_in_chunks.defvjp(_forward, _backward)
