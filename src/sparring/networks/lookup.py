"""Finding a row of numbers among known ones, by a binary tree of comparisons.

Unlike a hash it is exact in any runtime's floats, and an unknown row comes out as a similar one.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32, Int32


class Lookup(NamedTuple):
    """The first nodes stand for the known rows, and lead to themselves. The last is the root."""

    column: Int32[np.ndarray, " nodes"]
    threshold: Float32[np.ndarray, " nodes"]
    children: Int32[np.ndarray, " 2*nodes"]  # where a number is not above it, and where it is


def lookup_for(rows: Float32[np.ndarray, "rows columns"], preferred: int) -> tuple[Lookup, int]:
    """Return a tree and its depth. It asks of the first columns if it can."""
    varying = np.flatnonzero((rows != rows[0]).any(axis=0))
    nodes = [(0, 0.0, row, row) for row in range(len(rows))]
    found: list[tuple[int, int]] = []  # each finished part's node and depth
    waiting: list[np.ndarray | tuple[int, float]] = [np.arange(len(rows))]
    numbers, is_late = rows[:, varying], varying >= preferred
    while waiting:
        if isinstance(some := waiting.pop(), tuple):
            (above, one), (below, other) = found.pop(), found.pop()
            found.append((len(nodes), 1 + max(one, other)))
            nodes.append((*some, below, above))
        elif len(some) == 1 or (numbers[some] == numbers[some[0]]).all():
            found.append((int(some[0]), 0))
        else:
            is_above = (own := numbers[some]) > own.mean(axis=0, dtype=float)
            counts = is_above.sum(axis=0)
            flaws = abs(2 * counts - len(some)) + len(some) * (
                is_late + 2 * (counts % len(some) == 0)
            )
            split = is_above[:, best := flaws.argmin()]
            waiting += (
                (int(varying[best]), float(own[~split, best].max())),
                some[split],
                some[~split],
            )
    column, threshold, *children = zip(*nodes, strict=True)
    arrays = np.array(column, np.int32), np.array(threshold, np.float32)
    return Lookup(*arrays, np.array(children, np.int32).T.ravel()), found[0][1]


def look_up(lookup: Lookup, depth: int, rows: Float32[Array, "batch columns"]) -> Array:
    column, threshold, children = map(jnp.asarray, lookup)
    node = jnp.full(rows.shape[:1], len(column) - 1, jnp.int32)
    for _ in range(depth):
        is_asked = column[node][:, None] == np.arange(rows.shape[1], dtype=np.int32)
        is_above = jnp.where(is_asked, rows, 0).sum(axis=-1) > threshold[node]
        node = children[2 * node + is_above]
    return node
