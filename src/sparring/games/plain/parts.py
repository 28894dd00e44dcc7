"""A move as the numbers of its parts, by a schema of plain JSON.

kinds     the families of moves
repeated  the paths of lists whose items are alike, such as the steps of a turn
width     the most parts that a move is given
deck      if there is one, each card and each suit that a move names is a part too
roles     each numbers one thing about the records at its `path`, from some of their `fields`:
  values    one of these texts: a field's value, or those of two together
  size      the range that a number is in, between these `edges`
  cell      a place within a `box`. Its `reading` says how the fields give a row and a column
  line      a whole row or column, as a box that is one cell thick
  offset    a step across the board, within a box around (0, 0)
"""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate
from typing import Any

from sparring.games.plain.cards import Deck
from sparring.games.plain.records import Record, is_whole, kind_of, records_in
from sparring.games.plain.values import checksum, exact_text, is_number, text_of

Role = dict[str, Any]

# A part that was never met has no number, so its move is spelt in a few letters instead.
LETTERS, ALPHABET = 3, 16


class Parts:
    """Part 0 is none. Then come the kinds, one for any other kind, the letters and the roles."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self.width, self.roles = schema["width"], schema["roles"]
        self._repeated = set(schema["repeated"])
        self._kinds = {kind: number for number, kind in enumerate(schema["kinds"], 1)}
        self.first_letter = len(self._kinds) + 2
        first = self.first_letter + LETTERS * ALPHABET
        *self.firsts, self.first_card = accumulate(map(size_of, self.roles), initial=first)
        self.deck = deck = Deck(schema["deck"]) if "deck" in schema else None
        self.count = self.first_card + (deck.size + len(deck.suits) if deck else 0)
        self._by_path: dict[str, list[tuple[Role, int, dict[str, int]]]] = defaultdict(list)
        for role, first in zip(self.roles, self.firsts, strict=True):
            by_text = {text: n for n, text in enumerate(role.get("values", ()))}
            self._by_path[role["path"]].append((role, first, by_text))

    def of(self, move: Any) -> list[int]:
        """Return a move's parts, with its kind first. There may be more than `width`."""
        kind = kind_of(move)
        parts, is_new = [self._kinds.get(kind, self.first_letter - 1)], kind not in self._kinds
        cells: dict[str, tuple[int, int]] = {}  # by role, for the step from one to the next
        for path, record in records_in(move, kind, self._repeated):
            is_new |= path not in self._by_path
            for role, first, by_text in self._by_path.get(path, ()):
                if not all(name in record for name in role["fields"]):
                    continue
                if (number := _number_in(role, record, by_text, cells)) is not None:
                    parts.append(first + number)
                elif "box" in role or len(role["fields"]) == 1:  # a new pair has known halves
                    is_new = True
        if deck := self.deck:  # right after the kind, so that a long move does not lose them
            cards, others = deck.take_apart(move)
            suits = [deck.size + deck.suits[label] for label in others if label in deck.suits]
            parts[1:1] = [self.first_card + number for number in (*cards, *suits)]
        return [*parts, *self._spelling(move)] if is_new else parts

    def row(self, move: Any) -> list[int]:
        """Return exactly `width` of them."""
        if len(parts := self.of(move)) > self.width:
            parts[self.width - LETTERS :] = self._spelling(move)
        return parts + [0] * (self.width - len(parts))

    def knows(self, move: Any) -> bool:
        """Return whether all its parts were met."""
        return not any(map(self.is_letter, self.of(move)))

    def is_letter(self, part: int) -> bool:
        return self.first_letter <= part < self.first_letter + LETTERS * ALPHABET

    def _spelling(self, move: Any) -> list[int]:
        code, first = checksum(exact_text(move)), self.first_letter
        return [first + n * ALPHABET + code // ALPHABET**n % ALPHABET for n in range(LETTERS)]


def size_of(role: Role) -> int:
    if "box" in role:
        return role["box"][2] * role["box"][3]
    return len(role["values"]) if role["type"] == "values" else len(role["edges"]) + 1


def place_named(values: list[Any], reading: list[list[int]]) -> tuple[int, int]:
    """Read one or two numbers as a place. A reading weighs each of them, and 1, for each axis.

    A lone number is first divided by the width of its board, which is the reading's third entry.
    """
    one, other = divmod(values[0], reading[2][0]) if len(values) == 1 else values
    row, column = (int(a * one + b * other + c) for a, b, c in reading[:2])
    return row, column


def _number_in(
    role: Role, record: Record, by_text: dict[str, int], cells: dict[str, tuple[int, int]]
) -> int | None:
    values = [record[name] for name in role["fields"]]
    if role["type"] == "values":
        return by_text.get(text_of(values))
    if role["type"] == "size":
        return bisect_right(role["edges"], values[0]) if is_number(values[0]) else None
    if not all(map(is_whole, values)):
        return None
    row, column = place_named(values, role["reading"])
    if role["type"] == "cell":
        cells[role["name"]] = row, column
    elif "from" in role:
        if role["from"] not in cells:
            return None
        row, column = row - cells[role["from"]][0], column - cells[role["from"]][1]
    top, left, rows, columns = role["box"]
    is_inside = 0 <= row - top < rows and 0 <= column - left < columns
    return (row - top) * columns + column - left if is_inside else None
