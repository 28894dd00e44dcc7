"""The ways in which a move may name cells of a board."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sparring.games.scenes import Grid
from sparring.web.words import label_of

Cell = tuple[int, int]

_LABELS = re.compile(r"\w+=|np\.\w+")  # of a dataclass's fields and NumPy's numbers
_NUMBER, _SQUARE = re.compile(r"(?<!\d)-?\d+"), re.compile(r"([a-z])(\d+)", re.IGNORECASE)


class Move(NamedTuple):
    action: int
    name: str
    seat: int

    @property
    def form(self) -> str:
        """Its name without the numbers and squares, which moves of one kind share."""
        return _NUMBER.sub("#", _SQUARE.sub("#", self.name))

    def numbers(self) -> list[int]:
        return list(map(int, _NUMBER.findall(_LABELS.sub("", self.name))))

    def words(self) -> list[str]:
        """Return what it says besides its numbers, such as the kind of move that it is."""
        words = re.findall(r"[^\W\d_]{2,}", _LABELS.sub("", self.name))
        return [word for word in words if word != "None"]


class Reading(NamedTuple):
    cells: Callable[[Move, Grid], list[Cell]]
    drops_along: int | None = None  # the axis of the line that it names, as in Connect Four
    numbers_a_cell: int | None = None  # if it reads numbers, which a person is shown as squares
    counts_upwards: bool = False

    def path(self, move: Move, grid: Grid) -> list[Cell]:
        """Return the cells that the move names, in order, or none if any is off the board."""
        cells, rows, columns = self.cells(move, grid), len(grid.cells), len(grid.cells[0])
        return cells if all(0 <= r < rows and 0 <= c < columns for r, c in cells) else []


def _pairs(first: int, step: int, move: Move, grid: Grid) -> list[Cell]:
    numbers, (top, left) = move.numbers(), grid.origin
    pairs = (pair[::step] for pair in zip(numbers[::2], numbers[1::2], strict=False))
    return [(row - top - first, column - left - first) for row, column in pairs]


def _counted(first: int, move: Move, grid: Grid) -> list[Cell]:
    return [divmod(number - first, len(grid.cells[0])) for number in move.numbers()]


def _by_action(move: Move, grid: Grid) -> list[Cell]:
    return [divmod(move.action, len(grid.cells[0]))]


def _squares(counts_upwards: bool, move: Move, grid: Grid) -> list[Cell]:
    return [
        (len(grid.cells) - int(n) if counts_upwards else int(n) - 1, ord(letter.lower()) - ord("a"))
        for letter, n in _SQUARE.findall(move.name)
    ]


def _line(first: int, axis: int, move: Move, grid: Grid) -> list[Cell]:
    if len(numbers := move.numbers()) != 1:
        return []
    line = numbers[0] - first - grid.origin[1 - axis]
    return [(line, 0) if axis else (0, line)]


def _from_own_piece(pieces: dict[int, str], move: Move, grid: Grid) -> list[Cell]:
    starts = cells_with(pieces.get(move.seat), grid)
    if len(starts) != 1 or len(step := move.numbers()) != 2:
        return []
    return [(starts[0][0] + step[0], starts[0][1] + step[1])]


def cells_with(label: str | None, grid: Grid) -> list[Cell]:
    rows = enumerate(grid.cells)
    return [(r, c) for r, row in rows for c, value in enumerate(row) if label_of(value) == label]


def steps_of(pieces: dict[int, str]) -> Reading:
    """Read a move as a step down and across, of the one piece that each seat has."""
    return Reading(partial(_from_own_piece, pieces), numbers_a_cell=2)


READINGS = [
    *(Reading(partial(_pairs, first, step), None, 2) for first in (0, 1) for step in (1, -1)),
    *(Reading(partial(_squares, upwards), counts_upwards=upwards) for upwards in (True, False)),
    *(Reading(partial(_counted, first), None, 1) for first in (0, 1)),
    Reading(_by_action, None, 1),
    *(Reading(partial(_line, first, axis), axis) for first in (0, 1) for axis in (0, 1)),
]
