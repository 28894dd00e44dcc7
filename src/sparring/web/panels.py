"""From a scene's plain data to the parts of a page: sections, counters, text, cards and boards."""

import base64
import io
from enum import Enum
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

Part = dict[str, Any]

MOST_ITEMS, LONGEST_SIDE, LONGEST_TEXT = 300, 128, 20_000
_DEEPEST, _LONGEST_COUNTER, _SMALLEST_BOARD = 8, 32, 3
_CARD_FIELDS = ("note", "footer", "tip", "colour")


def label_of(value: Any) -> str:
    if isinstance(value, bool | np.bool):
        return "yes" if value else "no"
    if isinstance(value, Enum):
        return value.name
    if is_number(value) and value % 1:
        return f"{float(value):.4g}"
    return "" if value is None else str(value).strip()[:LONGEST_TEXT]


class PanelLayout:
    """A board's part has only its `board`, which is its key in `grids`. Its cells come later."""

    def __init__(self, scene: Scene, uses_planes: bool) -> None:
        self.grids: dict[str, Grid] = {}
        self.card_of: dict[int, str] = {}  # the target that each action is made by, if any
        self._legal = LegalMoves(scene.moves)
        self._legal.are_constant = all(map(is_constant, scene.moves.values()))
        self._cards = 0
        data = scene.planes if uses_planes and scene.planes else scene.data
        self.parts = [] if data is None else self._parts("", data, "", 0)
        self.text = scene.text[:LONGEST_TEXT] if self.parts else ""  # to look up beside them
        if scene.picture is not None:
            self.parts = [{"kind": "picture", "source": _as_address(scene.picture)}]
        self.parts = self.parts or [{"kind": "text", "text": scene.text[:LONGEST_TEXT]}]

    def _parts(self, title: str, value: Any, place: str, depth: int) -> list[Part]:
        if grid := _grid_in(title, value):
            self.grids[place] = grid
            return [{"kind": "board", "title": title, "board": place}]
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
            title = label_of(key)
            if (label := _as_counter(title, item)) is None:
                parts += self._parts(title, item, f"{place}/{title}", depth + 1)
                continue
            if not (parts and parts[-1]["kind"] == "counters"):
                parts.append({"kind": "counters", "counters": []})
            parts[-1]["counters"].append([title, label or "none"])
        return parts

    def _card(self, title: str, item: Any) -> Part:
        self._cards += 1
        own = item if _is_card(item) else {"card": item}
        card: Part = {key: label_of(own[key]) for key in _CARD_FIELDS if key in own}
        card |= {"text": label_of(own["card"]), "target": f"card {self._cards}"}
        card["asks"] = "moves" in own  # a click shows its moves, even if there is only one
        itself = [own["move"]] if "move" in own else [own["card"]] * holds_cards(title)
        for action in map(self._legal.action_of, own.get("moves", itself)):
            if action is not None:
                self.card_of.setdefault(action, card["target"])
        return card


def _as_counter(title: str, value: Any) -> str | None:
    """Return a short value, or a few numbers that are no hand, as one line."""
    items = as_list(value) if form_of(value) == "list" and not holds_cards(title) else [value]
    if not (form_of(value) == "value" or (items and all(map(is_number, items)))):
        return None
    line = ", ".join(map(label_of, items))
    return line if title and "\n" not in line and len(line) <= _LONGEST_COUNTER else None


def _is_card(value: Any) -> bool:
    """Tell a described card from a dict of an observation that happens to have that key."""
    known = {"card", "move", "moves", *_CARD_FIELDS}
    return isinstance(value, dict) and "card" in value and value.keys() <= known


def _fits_a_card(item: Any) -> bool:
    return _is_card(item) or not isinstance(item, list | set | dict | np.ndarray | Grid)


def _grid_in(title: str, value: Any) -> Grid | None:
    is_named, form = "board" in title.lower(), form_of(value)
    if isinstance(value, Grid):
        grid = value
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
    return grid if is_regular and not any(_is_card(row[0]) for row in grid.cells) else None


def _are_near_places(value: Any) -> bool:
    keys = list(value if form_of(value) == "set" else as_dict(value))
    return bool(keys) and all(map(is_place, keys)) and np.ptp(keys, axis=0).max() < LONGEST_SIDE


def _as_address(picture: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
