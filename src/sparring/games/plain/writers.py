"""Writing an observation as numbers, by its schema. Whatever it holds, nothing here raises.

A writer owns some of the inputs, and notes on a `Sheet` what they are to hold.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, product, repeat
from math import prod
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int64

from sparring.games.plain.cards import CardPlanes
from sparring.games.plain.inference import Schema, is_place
from sparring.games.plain.records import marks_in, split_mark
from sparring.games.plain.sheet import Block, Sheet
from sparring.games.plain.values import (
    as_dict,
    as_list,
    bits_of,
    checksum,
    class_name,
    entries_of,
    form_of,
    is_constant,
    is_number,
    text_of,
)
from sparring.runtime.errors import GameError

MAX_INPUTS = 100_000
_SPARE, _SPARE_COUNTS = 2, 8
_MOST_MARKS, _MOST_RECORDS, _LONGEST_RECORD = 20_000, 2048, 8
_SEQUENCES = {list, tuple, str}
_LARGEST = 1e30  # within float32
_ABSENT = object()
_NEW_CODES = Lock()  # the tables of a server share an encoding, each from its own thread


Writer = Callable[[Any, Sheet], None]
Notes = tuple[list[int], list[int], list[float]]  # the ones, places and numbers of a sheet


class Board(NamedTuple):
    first: int  # of its inputs
    shape: tuple[int, int, int]  # rows, columns and channels
    has_numbers: bool
    origin: tuple[int, int]

    @property
    def places(self) -> Int64[np.ndarray, "rows columns channels"]:
        return self.first + np.arange(prod(self.shape)).reshape(self.shape)


class Container(NamedTuple):
    """Something whose items a move may name by their keys."""

    items: dict[str, Sequence[int]]  # the inputs of each, by its key's text
    is_row: bool = False  # so that its items may also be counted from the far end


@dataclass
class Inputs:
    """Hands out the inputs, and remembers which leaf of the observation each belongs to."""

    size: int = 0
    flags: list[int] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    boards: list[Board] = field(default_factory=list)
    containers: list[Container] = field(default_factory=list)
    cards: list[int] = field(default_factory=list)  # whole planes
    choices: list[dict[str, Sequence[int]]] = field(default_factory=list)  # flags, by category

    def take(self, count: int) -> int:
        first, self.size = self.size, self.size + count
        if self.size > MAX_INPUTS:
            raise GameError(f"The game's observe() needs over {MAX_INPUTS:,} inputs. Show less.")
        return first

    def take_flags(self, count: int) -> int:
        first = self.take(count)
        self.flags += range(first, self.size)
        return first


def writer_for(schema: Schema, inputs: Inputs) -> Writer:
    return _WRITERS[schema["kind"]](schema, inputs)


class _ByConstant(dict[Any, Any]):
    """Remembers a function's results, but none for an object that may change."""

    def __init__(self, function: Callable[[Any], Any], most: int) -> None:
        self._function, self._most = function, most

    def __missing__(self, key: Any) -> Any:
        result = self._function(key)
        if len(self) < self._most and is_constant(key):
            self[key] = result
        return result


class _Cells:
    """Values of one schema, side by side: each its categories, spare ones, bits and number."""

    def __init__(
        self, schema: Schema, count: int, inputs: Inputs, board: Schema | None = None
    ) -> None:
        self._by_text = {text: n for n, text in enumerate(schema["categories"])}
        self._by_value: dict[Any, int] = {}  # the known ones that have come up
        self._has_number, self._is_open = schema["number"], schema["open"]
        self._kinds, self._bits = len(self._by_text) + _SPARE * self._is_open, schema.get("bits", 0)
        self._flags = self._kinds + self._bits
        width = self._flags + self._has_number
        first = inputs.take(count * width)
        self.starts = list(range(first, inputs.size, width))
        self._block, self._codes = Block(first, count, width), {_ABSENT: 0}
        if board:
            shape, origin = (board["rows"], board["columns"], width), board["origin"] or (0, 0)
            inputs.boards.append(Board(first, shape, self._has_number, (origin[0], origin[1])))
        else:
            inputs.flags += (start + n for start in self.starts for n in range(self._flags))
            inputs.numbers += [start + self._flags for start in self.starts] * self._has_number

    def write_all(self, values: Any, sheet: Sheet) -> None:
        if codes := self.codes_of(values):
            self.write_codes(codes, sheet)
        else:
            for start, value in zip(self.starts, values, strict=False):
                self.write(start, value, sheet)

    def write_codes(self, codes: bytes, sheet: Sheet) -> None:
        sheet.blocks[self._block].append((sheet.row, codes))

    def codes_of(self, values: Any) -> bytes:
        """Return each one's row among the block's patterns, or nothing if any cannot have one."""
        try:
            return bytes(map(self._codes.__getitem__, values))
        except TypeError:  # some are lists or dicts
            return b""
        except KeyError as new:
            with _NEW_CODES:
                if (code := len(self._codes)) == Block.CODES or not is_constant(new.args[0]):
                    return b""
                self.write(0, new.args[0], sheet := Sheet())
                sheet.end_row()
                self._block.patterns[code] = sheet.rows(self._block.width)[0]
                self._codes.setdefault(new.args[0], code)
            return self.codes_of(values)

    def write(self, start: int, value: Any, sheet: Sheet) -> None:
        if is_amount := self._has_number and (type(value) is int or is_number(value)):
            sheet.places.append(start + self._flags)
            sheet.numbers.append(value if value and -_LARGEST < value < _LARGEST else 0)
            if self._bits:
                sheet.ones += [start + self._kinds + n for n in bits_of(value, self._bits)]
            if not self._by_text:
                return
        try:
            sheet.ones.append(start + self._by_value[value])
        except (KeyError, TypeError):
            if (known := self._by_text.get(text := text_of(value))) is not None:
                sheet.ones.append(start + known)
                if is_constant(value):
                    self._by_value[value] = known
            elif self._is_open and not is_amount:
                # The last flag says that it is new, and a pattern of the others which one it is.
                bits = checksum(text) | 1 << self._kinds - 1
                sheet.ones += (start + n for n in range(self._kinds) if bits >> n & 1)


def _value(schema: Schema, inputs: Inputs) -> Writer:
    cells = _Cells(schema, 1, inputs)
    inputs.choices.append(_side_by_side(schema["categories"], cells.starts[0]))
    if not schema["number"]:
        inputs.containers.append(Container(inputs.choices[-1]))
    return partial(cells.write, cells.starts[0])


def _class(schema: Schema, inputs: Inputs) -> Writer:
    cells = _Cells(schema["cell"], 1, inputs)

    def write(value: Any, sheet: Sheet) -> None:
        if name := class_name(value):
            cells.write(cells.starts[0], name, sheet)

    return write


def _row(schema: Schema, inputs: Inputs) -> Writer:
    cells = _Cells(schema["cell"], schema["length"], inputs)
    spans = map(range, cells.starts, [*cells.starts[1:], inputs.size])
    inputs.containers.append(Container(_by_index(spans), is_row=True))
    return lambda value, sheet: cells.write_all(as_list(value), sheet)


def _side_by_side(keys: Sequence[str], first: int) -> dict[str, Sequence[int]]:
    return {key: [place] for place, key in enumerate(keys, first)}


def _by_index(spans: Any) -> dict[str, Sequence[int]]:
    return {str(index): span for index, span in enumerate(spans)}


def _board(schema: Schema, inputs: Inputs) -> Writer:
    rows, columns = schema["rows"], schema["columns"]
    cells = _Cells(schema["cell"], rows * columns, inputs, schema)
    top, left = schema["origin"] or (0, 0)
    if schema.get("flat"):
        return lambda value, sheet: cells.write_all(as_list(value), sheet)

    def write_grid(value: Any, sheet: Sheet) -> None:
        is_usual = type(value) is list and _SEQUENCES.issuperset(map(type, value))
        lines = value if is_usual else list(map(as_list, as_list(value)))
        if len(flat := list(chain.from_iterable(lines))) == rows * columns:
            cells.write_all(flat, sheet)
        else:
            places = {(r, c): x for r, line in enumerate(lines) for c, x in enumerate(line)}
            write_places(places, sheet)

    def write_places(value: Any, sheet: Sheet) -> None:
        taken = dict.fromkeys(value, True) if isinstance(value, set | frozenset) else as_dict(value)
        codes = cells.codes_of(list(map(taken.get, starts, repeat(_ABSENT))))
        if codes and len(codes) - codes.count(0) == len(taken):
            cells.write_codes(codes, sheet)
            return
        for key, item in taken.items():
            if (start := starts.get(key)) is None and is_place(key):  # beyond the edge it wraps
                start = cells.starts[(key[0] - top) % rows * columns + (key[1] - left) % columns]
            if start is not None:
                cells.write(start, item, sheet)

    places = product(range(top, top + rows), range(left, left + columns))
    starts = dict(zip(places, cells.starts, strict=True))
    return write_places if schema["origin"] else write_grid


def _marks(schema: Schema, inputs: Inputs) -> Writer:
    rows, columns, (top, left) = schema["rows"], schema["columns"], schema["origin"]
    cells = _Cells(schema["cell"], rows * columns, inputs, schema)

    def locate(item: Any) -> tuple[int, Any] | None:
        if not (mark := split_mark(item, schema["at"], schema.get("by_class", False))):
            return None
        (row, column), thing = mark  # beyond the edge it wraps
        return cells.starts[(row - top) % rows * columns + (column - left) % columns], thing

    remembered = _ByConstant(locate, _MOST_MARKS)
    # Named tuples of two classes may be equal.
    find: Any = locate if schema.get("by_class") else remembered.__getitem__

    def write(value: Any, sheet: Sheet) -> None:
        for item in marks_in(value, schema["holder"]):
            try:
                found = find(item)
            except TypeError:  # it has no hash
                found = locate(item)
            if found:
                start, thing = found
                cells.write(start, thing, sheet)

    return write


def _list(schema: Schema, inputs: Inputs) -> Writer:
    writers, spans = [], []
    for item in schema["items"]:
        first = inputs.size
        writers.append(writer_for(item, inputs))
        spans.append(range(first, inputs.size))
    inputs.containers.append(Container(_by_index(spans)))

    def write(value: Any, sheet: Sheet) -> None:
        for writer, item in zip(writers, as_list(value), strict=False):
            writer(item, sheet)

    return write


def _set(schema: Schema, inputs: Inputs) -> Writer:
    first = inputs.take_flags(len(schema["categories"]) + _SPARE_COUNTS)
    by_text = {text: n for n, text in enumerate(schema["categories"], first)}
    by_value: dict[Any, int] = {}
    inputs.containers.append(Container(_side_by_side(schema["categories"], first)))

    def write(value: Any, sheet: Sheet) -> None:
        items = value if form_of(value) == "set" else as_list(value)
        try:
            sheet.ones += list(map(by_value.__getitem__, items))
        except (KeyError, TypeError):
            for item, text in zip(items, map(text_of, items), strict=True):
                spare = first + len(by_text) + checksum(text) % _SPARE_COUNTS
                sheet.ones.append(by_text.get(text, spare))
                if text in by_text and is_constant(item):
                    by_value[item] = by_text[text]

    return write


def _cards(schema: Schema, inputs: Inputs) -> Writer:
    planes = CardPlanes(schema, inputs.size)
    inputs.cards += range(inputs.take(planes.size - 1), inputs.size)
    inputs.take_flags(1)
    return lambda value, sheet: planes.write(value, sheet.ones, sheet.places, sheet.numbers)


def _dict(schema: Schema, inputs: Inputs) -> Writer:
    is_sparse = schema["sparse"]
    by_text, spans = {}, dict[str, Sequence[int]]()
    for text, own in schema["fields"].items():
        by_text[text] = (first := inputs.take_flags(is_sparse)), writer_for(own, inputs)
        spans[text] = range(first, inputs.size)
    inputs.containers.append(Container(spans))
    spare = inputs.take_flags(_SPARE_COUNTS)
    by_key = _ByConstant(lambda key: by_text.get(text_of(key)), _MOST_MARKS)

    def write_entries(entries: Iterable[tuple[Any, Any]], sheet: Sheet) -> None:
        for key, item in entries:
            if known := by_key[key]:
                if is_sparse:
                    sheet.ones.append(known[0])
                known[1](item, sheet)
            else:
                bits = checksum(text_of((key, item))) | 1
                sheet.ones += (spare + n for n in range(_SPARE_COUNTS) if bits >> n & 1)

    remembered: dict[tuple[Any, ...], Notes] = {}

    def write_record(value: Any, sheet: Sheet) -> None:
        """The same small records keep coming up, so what they write is remembered."""
        entries = tuple(entries_of(value))
        try:
            ones, places, numbers = remembered[entries]
        except TypeError:  # some have no hash
            return write_entries(entries, sheet)
        except KeyError:
            first_one, first_place = len(sheet.ones), len(sheet.places)
            write_entries(entries, sheet)
            if len(remembered) < _MOST_RECORDS and is_constant(entries):
                by_place = sheet.places[first_place:], sheet.numbers[first_place:]
                remembered[entries] = sheet.ones[first_one:], *by_place
            return None
        sheet.ones += ones
        sheet.places += places
        sheet.numbers += numbers

    kinds = [own["kind"] for own in schema["fields"].values()]
    if len(kinds) <= _LONGEST_RECORD and set(kinds) == {"value"}:
        return write_record
    return lambda value, sheet: write_entries(entries_of(value), sheet)


def _parts(schema: Schema, inputs: Inputs) -> Writer:
    parts = [(form, writer_for(part, inputs)) for form, part in schema["forms"]]

    def write(value: Any, sheet: Sheet) -> None:
        for form, writer in parts:
            if form == "any" or form == form_of(value):
                writer(value, sheet)

    return write


_WRITERS: dict[str, Callable[[Schema, Inputs], Writer]] = {
    "value": _value,
    "class": _class,
    "row": _row,
    "board": _board,
    "marks": _marks,
    "list": _list,
    "set": _set,
    "cards": _cards,
    "dict": _dict,
    "parts": _parts,
}
