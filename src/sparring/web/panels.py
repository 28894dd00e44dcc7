"""From a scene's plain data to the parts of a page: sections, counters, cards, boards and so on."""

import base64
import io
from collections.abc import Container
from typing import Any

import numpy as np
from PIL import Image

from sparring.games.plain.grids import grid_of_places, holds_cards
from sparring.games.plain.inference import is_place
from sparring.games.plain.moves import LegalMoves
from sparring.games.plain.values import (
    as_dict,
    as_list,
    form_of,
    is_constant,
    is_number,
    is_object,
    text_of,
)
from sparring.games.scenes import Grid, Scene
from sparring.web.words import LONGEST_TEXT, as_heading, label_of

Part = dict[str, Any]

MOST_ITEMS, LONGEST_SIDE = 300, 128
_DEEPEST, _LONGEST_COUNTER, _SMALLEST_BOARD = 8, 32, 3
_SHORTEST_VECTOR = 16
_NOTHING = "\N{EN DASH}"
_TEXTS = ("note", "footer", "tip", "colour", "ground")
_OF_A_THING = {"card", "piece", "owner", "name", "dim", "span", "move", "moves", *_TEXTS}
_OF_A_BOARD = {"cells", "rows", "columns", "widths", "heights", "chequered"}


def described(thing: dict[str, Any]) -> Part:
    """Return what a page needs of a card or a cell that a view gives as a dict."""
    part: Part = {key: label_of(thing[key]) for key in _TEXTS if thing.get(key) is not None}
    part["text"] = label_of(thing.get("card", thing.get("piece")))
    if is_number(thing.get("owner")):
        part["piece"] = int(thing["owner"])
    if "name" in thing:
        part["target"] = target_named(thing["name"])
    return part | ({"isDim": True} if thing.get("dim") else {})


def target_named(name: Any) -> str:
    return f"name {text_of(name)}"


class PanelLayout:
    """A board's part has only its `board`, which is its key in `grids`. Its cells come later."""

    def __init__(
        self, scene: Scene, uses_planes: bool, reader: int | None = None, logs: Container[str] = ()
    ) -> None:
        """`reader` is the seat that is called "you". `logs` are lists that are no boards."""
        self._reader, self._logs, self.card_targets = reader, logs, set[str]()
        self.grids: dict[str, Grid] = {}
        self.card_of: dict[int, str] = {}  # the target that each action is made by, if any
        self._legal = LegalMoves(scene.moves)
        self._legal.are_constant = all(map(is_constant, scene.moves.values()))
        self._cards = 0
        data = scene.planes if uses_planes and scene.planes else scene.data
        self.parts = [] if data is None else self._parts("", data, "", 0)
        self.text = scene.text[:LONGEST_TEXT] if self.parts else ""  # to look up beside them
        if scene.picture is not None:
            self.parts.append({"kind": "picture", "source": _as_address(scene.picture)})
        self.parts = self.parts or [{"kind": "text", "text": scene.text[:LONGEST_TEXT]}]

    def _parts(self, title: str, value: Any, place: str, depth: int) -> list[Part]:
        if place in self._logs:
            rows = [[number, *as_list(row)] for number, row in enumerate(as_list(value), 1)]
            return [self._table(title, {"columns": [], "rows": rows[-MOST_ITEMS:]})]
        value = _readable(value) if isinstance(value, np.ndarray) else value
        if grid := _grid_in(title, value):
            self.grids[place] = grid
            return [{"kind": "board", "title": title, "board": place}]
        if _is_table(value):
            return [self._table(title, value)]
        if _is_card(value):
            value = [value]
        # An ordinary object is shown by its own text, which may leave out what is face down.
        form = form_of(value) if depth < _DEEPEST and not is_object(value) else None
        if form in ("list", "set"):
            items = sorted(value, key=text_of) if form == "set" else as_list(value)
            if all(map(_fits_a_card, items := items[:MOST_ITEMS])):
                cards = [self._card(title, item) for item in items]
                return [{"kind": "cards", "title": title, "cards": cards}]
            named = {f"{title} {number}".strip(): item for number, item in enumerate(items, 1)}
            return self._entries(named, place, depth)
        if form == "dict":
            parts = self._entries(as_dict(value), place, depth)
            return [{"kind": "section", "title": title, "parts": parts}] if title else parts
        return [{"kind": "text", "title": title, "text": label_of(value)}]

    def _entries(self, entries: Any, place: str, depth: int) -> list[Part]:
        parts: list[Part] = []
        for key, item in list(entries.items())[:MOST_ITEMS]:
            title = as_heading(label_of(key).replace("_", " "), self._reader)
            if (label := _as_counter(title, item)) is None:
                parts += self._parts(title, item, f"{place}/{label_of(key)}", depth + 1)
                continue
            if not (parts and parts[-1]["kind"] == "counters"):
                parts.append({"kind": "counters", "counters": []})
            parts[-1]["counters"].append([title, as_heading(label, self._reader) or _NOTHING])
        return parts

    def _table(self, title: str, table: dict[str, Any]) -> Part:
        lines = [table["columns"], *as_list(table["rows"])[:MOST_ITEMS]]
        head, *rows = (
            [as_heading(label_of(x), self._reader) for x in as_list(line)[:LONGEST_SIDE]]
            for line in lines
        )
        return {"kind": "table", "title": title, "head": head, "rows": rows}

    def _card(self, title: str, item: Any) -> Part:
        self._cards += 1
        own = item if _is_card(item) else {"card": item}
        card: Part = {"target": f"card {self._cards}", "isTile": "piece" in own} | described(own)
        self.card_targets.add(card["target"])
        if lines := card.get("footer", "").splitlines():
            card["footer"] = "\n".join(as_heading(line, self._reader) for line in lines)
        card["asks"] = "moves" in own  # a click shows its moves, even if there is only one
        itself = [own["move"]] if "move" in own else [own.get("card")] * holds_cards(title)
        actions = [x for x in map(self._legal.action_of, own.get("moves", itself)) if x is not None]
        if len(earlier := {self.card_of.get(action) for action in actions}) == 1:
            card["target"] = earlier.pop() or card["target"]  # equal cards are one target
        for action in actions:
            self.card_of.setdefault(action, card["target"])
        return card


def _readable(array: np.ndarray) -> Any:
    """Give a long array of flags by those that are set, and planes as a board of their numbers."""
    are_flags = np.isin(array, (0, 1)).all()
    if are_flags and array.ndim == 3:
        cells = [[label_of(np.flatnonzero(cell) + 1) for cell in row] for row in array]
        return Grid(cells)
    if array.ndim == 2 or array.size <= _SHORTEST_VECTOR:
        return array
    if are_flags:
        places = label_of(np.flatnonzero(array) + 1)
        return f"Of {array.size:,} flags, these are set: {places or 'none'}"
    return label_of(array.ravel()[:MOST_ITEMS])


def _as_counter(title: str, value: Any) -> str | None:
    """Return a short value, or a few numbers that are no hand, as one line."""
    items = as_list(value) if form_of(value) == "list" and not holds_cards(title) else [value]
    if not (form_of(value) == "value" or (items and all(map(is_number, items)))):
        return None
    line = ", ".join(map(label_of, items))
    return line if title and "\n" not in line and len(line) <= _LONGEST_COUNTER else None


def _is_card(value: Any) -> bool:
    """Tell a described card from a dict of an observation that happens to have that key."""
    return is_described(value) and not {"card", "piece"}.isdisjoint(value)


def is_described(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() <= _OF_A_THING


def _is_table(value: Any) -> bool:
    is_named = isinstance(value, dict) and value.keys() == {"columns", "rows"}
    return is_named and all(
        form_of(x) == "list" for x in (*value.values(), *as_list(value["rows"]))
    )


def _fits_a_card(item: Any) -> bool:
    return _is_card(item) or not isinstance(item, list | set | dict | np.ndarray | Grid)


def _grid_in(title: str, value: Any) -> Grid | None:
    is_named, form = "board" in title.lower(), form_of(value)
    if isinstance(value, Grid):
        grid = value
    elif isinstance(value, dict) and "cells" in value and value.keys() <= _OF_A_BOARD:
        layout = {key: item for key, item in value.items() if key != "cells"}
        grid, is_named = (
            Grid([list(as_list(x)) for x in as_list(value["cells"])], layout=layout),
            True,
        )
    elif is_named and form in ("dict", "set") and _are_near_places(value):
        grid = grid_of_places(value)
    elif form == "list":
        kinds = (list, np.ndarray, tuple, str) if is_named else (list, np.ndarray)
        if not all(isinstance(row, kinds) for row in as_list(value)):
            return None
        grid = Grid([list(as_list(row)) for row in as_list(value)])
    else:
        return None
    sides = len(grid.cells), *{len(row) for row in grid.cells}
    smallest = 1 if is_named else _SMALLEST_BOARD
    is_regular = len(sides) == 2 and smallest <= min(sides) and max(sides) <= LONGEST_SIDE
    if not is_regular:
        return None
    return None if any(_is_card(x) and "card" in x for x, *_ in grid.cells) else grid


def _are_near_places(value: Any) -> bool:
    keys = list(value if form_of(value) == "set" else as_dict(value))
    return bool(keys) and all(map(is_place, keys)) and np.ptp(keys, axis=0).max() < LONGEST_SIDE


def _as_address(picture: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
