"""Where things lie among a plain game's inputs, and how they move when its board is turned."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int64

from sparring.games.plain.parts import Parts
from sparring.games.plain.writers import Board

Order = Int64[np.ndarray, " places"]
"""For each place, the one that its content comes from."""


class Box(NamedTuple):
    top: int
    left: int
    rows: int
    columns: int

    @classmethod
    def around(cls, places: Sequence[Sequence[int]]) -> Self:
        low, high = np.min(places, axis=0).astype(int), np.max(places, axis=0).astype(int)
        return cls(*low.tolist(), *(high - low + 1).tolist())

    @classmethod
    def reaching(cls, far: int) -> Self:
        """Return the square around (0, 0)."""
        return cls(-far, -far, 2 * far + 1, 2 * far + 1)

    @classmethod
    def of(cls, board: Board) -> Self:
        return cls(*board.origin, *board.shape[:2])

    @property
    def corners(self) -> list[tuple[int, int]]:
        return [(self.top, self.left), (self.top + self.rows - 1, self.left + self.columns - 1)]

    def holds(self, row: int, column: int) -> bool:
        return 0 <= row - self.top < self.rows and 0 <= column - self.left < self.columns

    def within(self, outer: "Box") -> tuple[slice, slice]:
        top, left = self.top - outer.top, self.left - outer.left
        return slice(top, top + self.rows), slice(left, left + self.columns)


class Grid(NamedTuple):
    """The game's main board: all the boards of its observation that lie over one another."""

    box: Box
    boards: list[Board]

    @classmethod
    def among(cls, boards: Sequence[Board]) -> "Grid | None":
        if not boards:
            return None
        largest = max(map(Box.of, boards), key=lambda box: box.rows * box.columns)

        def belongs(box: Box) -> bool:
            middle = box.top + box.rows // 2, box.left + box.columns // 2
            is_large = 2 * box.rows > largest.rows and 2 * box.columns > largest.columns
            return is_large and largest.holds(*middle)

        own = [board for board in boards if belongs(Box.of(board))]
        return cls(Box.around([x for board in own for x in Box.of(board).corners]), own)

    def planes(self, blank: int) -> Int64[np.ndarray, "rows columns channels"]:
        """Return the input at each place, or `blank` where a board does not reach."""
        layers = []
        for board in self.boards:
            layers.append(np.full((self.box.rows, self.box.columns, board.shape[-1]), blank))
            layers[-1][Box.of(board).within(self.box)] = board.places
        return np.concatenate(layers, axis=-1)


class Turning(NamedTuple):
    """One of the eight ways to turn or mirror a square. Each box is turned within itself."""

    is_transposed: bool = False
    flipped: tuple[int, ...] = ()  # axes

    def of(self, places: np.ndarray) -> np.ndarray:
        return np.flip(places.swapaxes(0, 1) if self.is_transposed else places, self.flipped)

    def fits(self, grid: Grid, parts: Parts) -> bool:
        boxes = [*map(Box.of, grid.boards), *(Box(*x["box"]) for x in parts.roles if "box" in x)]
        return not self.is_transposed or all(box.rows == box.columns for box in boxes)

    def inputs(self, grid: Grid, size: int) -> Order:
        order = np.arange(size)
        for board in grid.boards:
            order[board.places] = self.of(board.places)
        return order

    def parts(self, parts: Parts) -> Int64[np.ndarray, " parts"]:
        """Return what each part becomes."""
        becomes = np.arange(parts.count)
        for role, first in zip(parts.roles, parts.firsts, strict=True):
            if "box" in role:
                rows, columns = role["box"][2:]
                own = first + np.arange(rows * columns).reshape(rows, columns)
                becomes[self.of(own)] = own
        return becomes


FLIPS = ((), (0,), (1,), (0, 1))
TURNINGS = [Turning(is_transposed, axes) for is_transposed in (False, True) for axes in FLIPS]
