"""Finding the boards in an observation by its schema, which knows their size even when empty."""

from math import isqrt
from typing import Any

from sparring.games.plain.inference import Schema
from sparring.games.plain.values import as_dict, as_list, form_of, text_of
from sparring.games.scenes import Grid

_SMALLEST_SIDE = 3


def with_grids(value: Any, schema: Schema, moves: int) -> tuple[Any, bool]:
    """Return it with a `Grid` for each board, and whether there is any. `moves` are known."""
    match schema["kind"], form_of(value):
        case "board", _:
            return _grid(value, schema), True
        case "dict", "dict":
            parts, has_board = dict(as_dict(value)), False
            has_cards = any(map(holds_cards, parts))  # a set of pairs is then (suit, rank)
            for key, part in parts.items():
                own = schema["fields"].get(text_of(key))
                if own and not (has_cards and form_of(part) == "set"):
                    parts[key], is_board = with_grids(part, own, moves)
                    has_board |= is_board
            return parts, has_board
        case "list", "list":
            pairs = zip(as_list(value), schema["items"], strict=False)
            found = [with_grids(item, own, moves) for item, own in pairs]
            if any(has_board for _, has_board in found):
                return [part for part, _ in found], True
        case "row", _ if _is_flat_board(schema["length"], moves):
            return _in_rows(value, isqrt(schema["length"])), True
    return value, False


def holds_cards(title: Any) -> bool:
    return any(word in str(title).lower() for word in ("hand", "card"))


def _is_flat_board(length: int, moves: int) -> bool:
    """Take a square number of values for a board if each has a move. One more may be a pass."""
    side = isqrt(length)
    return side >= _SMALLEST_SIDE and side**2 == length and moves - length in (0, 1)


def _in_rows(value: Any, side: int) -> Grid:
    cells = list(as_list(value))
    return Grid([cells[row * side : (row + 1) * side] for row in range(side)])


def _grid(value: Any, schema: Schema) -> Grid:
    if schema.get("flat"):
        return _in_rows(value, schema["columns"])
    if not schema["origin"]:
        return Grid([list(as_list(row)) for row in as_list(value)])
    top, left = schema["origin"]
    return grid_of_places(
        value, (top, left), (top + schema["rows"] - 1, left + schema["columns"] - 1)
    )


def grid_of_places(value: Any, *corners: tuple[int, int]) -> Grid:
    """Lay out a dict or set keyed by `(row, column)`, so that it reaches the corners too."""
    taken = dict.fromkeys(value, True) if form_of(value) == "set" else as_dict(value)
    rows, columns = (range(min(axis), max(axis) + 1) for axis in zip(*taken, *corners, strict=True))
    return Grid([[taken.get((r, c)) for c in columns] for r in rows], (rows[0], columns[0]))
