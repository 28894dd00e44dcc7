"""Scoring each legal move of a plain game by its parts, with weights that all moves share.

In a position, every part gets a vector: its own, plus what it reads there, such as the cell or the
pile that it names. A move's vector is the sum of its parts', and one small layer scores that.
"""

from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32, Int32

from sparring.games.plain.wiring import Wiring
from sparring.networks.layers import Dense, outlined_dense
from sparring.networks.slots import over_taken_slots

UNITS = 16  # each has a gate, so that one part can change what another counts for
_FIRST_SIZE = 0.5  # of what is read, beside a part's own vector
# Advantages are far smaller than logits, and would drown in the noise of steps that suit those.
ADVANTAGE_SIZE = 0.15


class Position(NamedTuple):
    """The latest observation, as its seat sees it from its own side."""

    wiring: Wiring
    inputs: Float32[Array, "batch inputs+1"]  # the last is 0
    seat: Float32[Array, "batch seats"]
    slots: Int32[Array, "batch slots width"]

    @property
    def planes(self) -> Float32[Array, "batch rows columns channels"] | None:
        return None if self.wiring.planes is None else self.inputs[:, self.wiring.planes]

    @property
    def off_board(self) -> Float32[Array, "batch some"]:
        return jnp.hstack([self.inputs[:, self.wiring.off_board], self.seat])

    @property
    def renamed(self) -> Int32[Array, "batch parts"]:
        return _by_seat(self.seat, self.wiring.renamed, lambda own: own.astype(np.int32))


def seen_from_own_side(wiring: Wiring, leaves: list[Array]) -> tuple[list[Array], Position]:
    """Return the leaves but the slots, each with the seat's own things first."""
    *leaves, seats, slots = leaves
    batch, frames = seats.shape[:2]
    seat = seats.reshape(batch * frames, -1)
    joined = jnp.hstack([x.reshape(batch * frames, -1) for x in leaves] or [seat[:, :0]])
    inputs = _by_seat(seat, wiring.order, lambda order: joined[:, order])
    leaves = [x.reshape(batch, frames, *x.shape[1:]) for x in wiring.encoding.split(inputs)]
    latest = jnp.pad(inputs.reshape(batch, frames, inputs.shape[1])[:, -1], [(0, 0), (0, 1)])
    return [*leaves, seats], Position(wiring, latest, seats[:, -1, 0], slots[:, -1])


def _by_seat(seat: Float32[Array, "batch seats"], table: np.ndarray, use: Any) -> Array:
    """Return what `use` makes of each seat's row of a table."""
    chosen = jnp.broadcast_to(use(table[0]), (seat.shape[0], table.shape[1]))
    for number, row in enumerate(table):
        if not np.array_equal(row, table[0]):
            chosen = jnp.where(seat[:, number : number + 1] > 0, use(row), chosen)
    return chosen


class MoveHead(eqx.Module):
    own: Dense  # a row for each part
    context: Dense  # added to the kind, which each move has one of
    readers: list[Dense]
    direct_head: Dense  # a score for each part, straight from the trunk
    head: Dense

    @classmethod
    def outlined(cls, wiring: Wiring, width: int, filters: int, scores: int) -> Self:
        """Without `filters`, a cell is read from the board's own planes."""
        channels = filters or (0 if wiring.planes is None else wiring.planes.shape[-1])

        def reading(places: np.ndarray, reads_cells: bool) -> Dense:
            inputs = channels if reads_cells else places.shape[1]
            return outlined_dense(inputs, 2 * UNITS, False, biased=False)

        return cls(
            outlined_dense(wiring.parts, 2 * UNITS, False, biased=False),
            outlined_dense(width, 2 * UNITS, False),
            [reading(*reader[1:]) for reader in wiring.readers],
            outlined_dense(width, wiring.parts * scores, False),
            outlined_dense(UNITS, scores, False, biased=False),
        )

    def __call__(
        self, hidden: Float32[Array, "batch units"], position: Position, cells: Array | None
    ) -> list[Float32[Array, "batch slots"]]:
        """Return each kind of score. That of an empty slot is 0."""
        wiring, batch = position.wiring, hidden.shape[0]

        def blank(parts: int) -> Array:
            return jnp.zeros((batch, parts, 2 * UNITS))

        pieces = [blank(1), blank(wiring.first_letter - 1) + self.context(hidden)[:, None]]
        done = wiring.first_letter
        for (first, places, reads_cells), layer in zip(wiring.readers, self.readers, strict=True):
            if reads_cells and cells is not None:
                by_cell = cells.reshape(batch, -1, cells.shape[-1])
                read = layer(by_cell[:, places.ravel()]).reshape(batch, *places.shape, -1)
                read = read[:, :, 0] if places.shape[1] == 1 else read.max(axis=2)
            else:
                read = layer(position.inputs[:, places])
            pieces += [blank(first - done), read]
            done = first + len(places)
        pieces.append(blank(wiring.parts - done))
        vectors = _FIRST_SIZE * jnp.concatenate(pieces, axis=1) + self.own.weight
        direct = self.direct_head(hidden).reshape(batch, wiring.parts, -1)
        table = jnp.concatenate([vectors, direct], axis=-1)
        scores = over_taken_slots(_score, self.head.weight, table, position.renamed, position.slots)
        first, *others = jnp.moveaxis(scores, -1, 0)
        return [first, *(ADVANTAGE_SIZE * each for each in others)]


def _score(weight: Array, summed: Float32[Array, "... width"]) -> Float32[Array, "... scores"]:
    units, gates, direct = jnp.split(summed, [UNITS, 2 * UNITS], axis=-1)
    return (jax.nn.relu(units) * (1 + gates)) @ weight + direct


def summed_over_parts(
    by_part: Float32[Array, "batch parts"], slots: Int32[Array, "batch slots width"]
) -> Float32[Array, "batch slots"]:
    same = jnp.broadcast_to(np.arange(by_part.shape[1], dtype=np.int32), by_part.shape)
    return over_taken_slots(_as_it_is, jnp.zeros(()), by_part[..., None], same, slots)[..., 0]


def _as_it_is(_: Array, summed: Array) -> Array:
    return summed
