"""How one of a game's boards is drawn for a seat: its pieces, its side, and its coordinates."""

from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Any

from sparring.games.plain.values import as_list, is_number
from sparring.games.scenes import Grid
from sparring.web.panels import Part, described, is_described, target_named
from sparring.web.readings import Cell, Move, Reading
from sparring.web.words import label_of

BLANK = {"", ".", "·"}

Contents = dict[Cell, Part]
"""What each cell shows. A hole in the board has no entry."""


@dataclass(frozen=True)
class BoardStyle:
    look: str = "letters"  # or drop, marks or stones
    blank: str = ""  # one more label of an empty cell
    # For each seat that looks, how a label is drawn: its `piece`, and any `text` on it.
    pieces: dict[int, dict[str, Part]] = field(default_factory=dict)
    own: dict[int, int] = field(default_factory=dict)  # the piece that each seat plays
    readings: dict[str, Reading] = field(default_factory=dict)  # by the form of a move
    drops_along: int | None = None
    is_upside_down: bool = False
    is_clicked_by_place: bool = False  # the game's `clicks` name cells by their rows and columns
    turned: frozenset[int] = frozenset()  # the seats that begin at the top, and see it turned round

    def path(self, move: Move, grid: Grid) -> list[Cell]:
        reading = self.readings.get(move.form)
        return reading.path(move, grid) if reading else []

    def contents(self, title: str, grid: Grid, seat: int) -> Contents:
        cells = (((r, c), x) for r, row in enumerate(grid.cells) for c, x in enumerate(row))
        return {
            cell: {"target": self.target(title, cell)} | self._content(value, seat)
            for cell, value in cells
            if value is not None or grid.layout is None
        }

    def target(self, title: str, cell: Cell) -> str:
        """Name what a click on a cell picks: that cell, or its whole line."""
        place = f"{cell[0]},{cell[1]}" if self.drops_along is None else cell[1 - self.drops_along]
        return f"{title} {place}"

    def name_of(self, move: Move, grid: Grid) -> str:
        """Put a move that is written in numbers in the board's own coordinates, or return ""."""
        if not (path := self.path(move, grid)):
            return ""
        if self.drops_along is not None:
            return f"column {path[0][1 - self.drops_along] + 1}"
        each = self.readings[move.form].numbers_a_cell
        is_whole = each and len(move.numbers()) <= each * len(path)
        return self.in_squares(move, path, grid) if is_whole else ""

    def in_squares(self, move: Move, path: list[Cell], grid: Grid) -> str:
        """Name a move by the cells that are clicked for it, if they have coordinates."""
        rows, columns = self._coordinates(grid)
        if not (rows and columns):
            return ""
        squares = (f"{columns[c]}{',' * columns[c].isdigit()}{rows[r]}" for r, c in path)
        return " ".join([*move.words(), " to ".join(squares)])

    def drawn(self, grid: Grid, cells: Contents, seat: int) -> Part:
        """Lay it out as the page shows it, where pieces drop downwards."""
        layout, (height, width) = grid.layout or {}, (len(grid.cells), len(grid.cells[0]))
        rows = [[cells.get((r, c)) for c in range(width)] for r in range(height)]
        row_names, column_names = self._coordinates(grid)
        heights, widths = _sizes(layout.get("heights"), height), _sizes(layout.get("widths"), width)
        if self.drops_along is not None:
            rows = list(map(list, zip(*rows, strict=True))) if self.drops_along == 1 else rows
            rows = rows[::-1] if self.is_upside_down else rows
            heights, widths = [1.0] * len(rows), [1.0] * len(rows[0])
            row_names, column_names = [], [str(n + 1) for n in range(len(widths))]
        elif seat in self.turned:
            rows = [row[::-1] for row in rows[::-1]]
            for along in (row_names, column_names, heights, widths):
                along.reverse()
        is_chequered = layout.get("chequered", grid.layout is None)
        look = {"look": self.look, "isChequered": bool(is_chequered), "rows": rows}
        names = {"rowNames": row_names, "columnNames": column_names}
        return look | names | {"heights": heights, "widths": widths}

    def _content(self, value: Any, seat: int) -> Part:
        if is_described(value):
            span = value.get("span")
            return described(value) | ({"span": int(span)} if is_number(span) and span > 1 else {})
        label = label_of(value)
        plain = {"text": "" if label in BLANK or label == self.blank else label}
        return self.pieces.get(seat, {}).get(label, plain)

    def _coordinates(self, grid: Grid) -> tuple[list[str], list[str]]:
        """Return the names of its rows and its columns: the view's own, or those that moves use."""
        height, width, layout = len(grid.cells), len(grid.cells[0]), grid.layout or {}
        if not (self.readings or (self.is_clicked_by_place and not layout.keys() - {"chequered"})):
            return _names(layout.get("rows"), height), _names(layout.get("columns"), width)
        upwards = any(reading.counts_upwards for reading in self.readings.values())
        rows = layout.get("rows") or (range(height, 0, -1) if upwards else range(1, height + 1))
        letters = ascii_lowercase if width <= len(ascii_lowercase) else range(1, width + 1)
        return _names(rows, height), _names(layout.get("columns") or letters, width)


def names_of_cells(grid: Grid, cells: Contents) -> dict[str, str]:
    """Return the target of each name that `clicks` may use. A cell is also `(row, column)`."""
    top, left = grid.origin
    by_place = {target_named((top + r, left + c)): x["target"] for (r, c), x in cells.items()}
    return by_place | {cell["target"]: cell["target"] for cell in cells.values()}


def _names(given: Any, count: int) -> list[str]:
    names = [label_of(name) for name in as_list(given)[:count]]
    return names and names + [""] * (count - len(names))


def _sizes(given: Any, count: int) -> list[float]:
    sizes = [float(x) if is_number(x) and 0 < x < 100 else 1.0 for x in as_list(given)[:count]]
    return sizes + [1.0] * (count - len(sizes))
