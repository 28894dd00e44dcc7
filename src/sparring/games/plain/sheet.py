"""Notes on what a batch of inputs is to hold, from which NumPy makes them all at once.

That is several times quicker than setting each element from Python.
"""

from collections import defaultdict
from functools import cached_property

import numpy as np
from jaxtyping import Float32

_HIGHEST_COUNT = 255  # flags are stored as bytes


class Block:
    """Inputs for many cells side by side. A byte for each cell says which pattern it holds."""

    CODES = 256

    def __init__(self, first: int, cells: int, width: int) -> None:
        self.first, self.cells, self.width = first, cells, width

    @cached_property
    def patterns(self) -> Float32[np.ndarray, "codes width"]:
        """The first stays blank, for a cell that holds nothing."""
        return np.zeros((self.CODES, self.width), np.float32)

    def fill(
        self, inputs: Float32[np.ndarray, "rows size"], noted: list[tuple[int, bytes]]
    ) -> None:
        cells, rows = self.cells, [row for row, _ in noted]
        codes = np.frombuffer(b"".join([x[:cells].ljust(cells, b"\0") for _, x in noted]), np.uint8)
        filled = self.patterns.take(codes, axis=0).reshape(len(rows), -1)
        inputs[rows, self.first : self.first + filled.shape[1]] = filled


class Sheet:
    def __init__(self) -> None:
        self.row = 0
        self.ones: list[int] = []  # the inputs that 1 is added to
        self.places: list[int] = []  # those that are set to `numbers`
        self.numbers: list[float] = []
        self.blocks: defaultdict[Block, list[tuple[int, bytes]]] = defaultdict(list)
        self._ones_ends, self._places_ends = [0], [0]

    def end_row(self) -> None:
        self.row += 1
        self._ones_ends.append(len(self.ones))
        self._places_ends.append(len(self.places))

    def rows(self, size: int) -> Float32[np.ndarray, "rows size"]:
        inputs = np.zeros((self.row, size), np.float32)
        for block, noted in self.blocks.items():
            block.fill(inputs, noted)
        flat = inputs.ravel()
        if self.ones:
            np.add.at(flat, ones := _in_batch(self.ones, self._ones_ends, size), np.float32(1))
            flat[ones] = np.minimum(flat[ones], _HIGHEST_COUNT)
        if self.places:
            flat[_in_batch(self.places, self._places_ends, size)] = self.numbers
        return inputs


def _in_batch(places: list[int], row_ends: list[int], size: int) -> np.ndarray:
    """Turn places within their rows into places in the whole batch."""
    own, rows = np.fromiter(places, np.int64, len(places)), len(row_ends) - 1
    return own + (size * np.arange(rows)).repeat(np.diff(row_ends)) if rows > 1 else own
