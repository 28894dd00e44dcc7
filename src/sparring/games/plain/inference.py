"""From many observations to their schema: plain JSON that says how to make numbers of the next.

value    categories, number, bits    one of some values, or a number, or both. A large one has bits
class    cell                        the name of a record's class, as a value
board    rows, columns, cell, origin a grid of values. With an origin, its keys are places.
                                     If `flat`, it is one list
marks    the same, holder, at        things that name their own places, as a board.
                                     If `by_class`, their classes are part of what they are
row      length, cell                that many values
list     items                       one schema for each place
cards    deck, holder, tags, ends    planes with a number for each card: see `cards.py`. It holds
                                     `one`, some `items`, or `piles` by suit
set      categories                  how many there are of each
dict     fields, sparse              a schema for each key, by the key's text
parts    forms                       each of these that fits a value's form is written
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import Enum
from itertools import chain
from math import ceil, isqrt
from numbers import Integral
from typing import Any, NamedTuple

from sparring.games.plain.move_survey import MoveSurvey
from sparring.games.plain.records import classes_in, fields_of, marks_in, split_mark, values_in
from sparring.games.plain.values import (
    as_dict,
    as_list,
    class_name,
    form_of,
    is_constant,
    is_number,
    is_record,
    text_of,
    texts_of,
)
from sparring.runtime.errors import GameError, brief

Schema = dict[str, Any]

_SMALL_NUMBERS, _KINDS_OF_CELL, _MOST_CATEGORIES = 16, 32, 512
_SMALLEST_BOARD, _LARGEST_BOARD, _LONGEST_PADDED, _DEEPEST = 3, 128, 32, 12
_LARGEST_IMPLIED_BOARD, _MOST_VALUES_IN_A_MARK, _MOST_PAWNS = 40, 6, 8
_SMALLEST_BITBOARD = 2**8
_AXES = {("row", "col"), ("row", "column"), ("r", "c"), ("x", "y"), ("q", "r"), ("rank", "file")}


class Where(NamedTuple):
    """Where some values lie in the observation, and what else is known of their game."""

    moves: MoveSurvey = MoveSurvey(())
    seats: int = 1
    place: str = "observe()"  # for messages
    depth: int = 0
    finds_marks: bool = True
    as_cards: Callable[[list[Any]], Schema | None] = lambda _: None

    @property
    def without_marks(self) -> "Where":
        return self._replace(finds_marks=False)

    def within(self, key: object) -> "Where":
        return self._replace(place=f"{self.place}[{key}]", depth=self.depth + 1)


_TOP = Where()


def schema_of(values: list[Any], where: Where = _TOP) -> Schema:
    forms = {type(value): value for value in values}
    if where.depth > _DEEPEST:
        raise GameError(f"The game's {where.place} lies more than {_DEEPEST} levels deep.")
    if cards := where.as_cards(values):
        return cards
    form_of_type = {kind: form_of(value) for kind, value in forms.items()}
    if marks := _marks_schema(values, "one", where):
        # Where no move names its places, it may well leave the area that random play covered.
        (top, left), rows, columns = marks["origin"], marks["rows"], marks["columns"]
        is_bounded = where.moves.names_places_in((top, top + rows - 1), (left, left + columns - 1))
        return marks if is_bounded else _both(marks, schema_of(values, where.without_marks))
    if forms.keys() == {str} and len(set(values)) > _KINDS_OF_CELL and max(map(len, values)) > 3:
        return _list_schema(values, where)  # such as a board in one string
    by_form = defaultdict(list)
    for value in values:
        by_form[str(form_of_type[type(value)])].append(value)
    parts = {form: _BY_FORM[form](by_form[form], where) for form in sorted(by_form)}
    if len(names := set(map(class_name, forms.values())) - {""}) > 1:
        parts["any"] = {"kind": "class", "cell": _value_schema(list(names))}
    if len(parts) > 1:
        return {"kind": "parts", "forms": list(map(list, parts.items()))}
    return next(iter(parts.values())) if parts else _value_schema([])


def _value_schema(values: list[Any], *_: Any) -> Schema:
    kinds = {type(value): is_number(value) for value in values}
    numbers = {x for x in values if kinds[type(x)] and x == x}
    others = texts_of(x for x in values if not kinds[type(x)])
    are_small = len(numbers) <= _SMALL_NUMBERS and all(x % 1 == 0 for x in numbers)
    _require_no_lookalikes(values, kinds)
    is_flag = kinds.keys() == {bool}
    categories = [*map(text_of, sorted(numbers) if are_small and not is_flag else ()), *others]
    schema = {
        "kind": "value",
        "categories": categories[:_MOST_CATEGORIES],
        "number": bool(numbers),
        "open": bool(others or not numbers),  # it has room for a category that was never met
    }
    # It may be a bitboard, whose size says nothing.
    widest = max(map(abs, numbers), default=0)
    if (
        not are_small
        and widest >= _SMALLEST_BITBOARD
        and all(isinstance(x, Integral) for x in numbers)
    ):
        return schema | {"bits": 8 * ceil(int(widest).bit_length() / 8)}
    return schema


def _require_no_lookalikes(values: list[Any], kinds: Iterable[type]) -> None:
    """Refuse values that Python takes as equal, although their classes differ."""
    named = [kind for kind in kinds if issubclass(kind, Enum) or hasattr(kind, "_fields")]
    first: dict[str, Any] = {}
    for value in (value for value in values if len(named) > 1 and type(value) in named):
        if type(other := first.setdefault(text_of(value), value)) is not type(value):
            raise GameError(
                f"The game's observe() shows {brief(other)} and {brief(value)} in one place, and "
                "Python takes them as equal. Make them dataclasses, or members of one enum."
            )


def _list_schema(values: list[Any], where: Where) -> Schema:
    lists = list(map(as_list, values))
    lengths, items = set(map(len, lists)), list(chain.from_iterable(lists))
    longest, marks = max(lengths), _marks_schema(items, "items", where)
    if len(lengths) == 1 and longest:
        has_names = any(map(class_name, _one_of_each(items)))
        if not has_names and (board := _grid_schema(items, longest)):
            return board
        if marks and longest <= max(where.seats, _MOST_PAWNS):  # each gets planes of its own
            return {"kind": "list", "items": [schema_of(items, where.within("..."))] * longest}
        if marks:
            return _both(marks, _list_schema(values, where.without_marks))
        is_indexed = where.moves.names_items_of(longest)
        if _are_values(items) and longest > 4:
            side, row = isqrt(longest), {"kind": "row", "length": longest}
            board = _board(side, side, items, None) if is_indexed and side**2 == longest else None
            return board | {"flat": True} if board else row | {"cell": _value_schema(items)}
        # Items that a move or a seat picks out get one layout, so that they can share weights.
        is_picked = is_indexed or longest == where.seats
        if is_picked and _are_alike(items):
            return {"kind": "list", "items": [schema_of(items, where.within("..."))] * longest}
        each = ([own[n] for own in lists] for n in range(longest))
        schemas = [schema_of(own, where.within(n)) for n, own in enumerate(each)]
        return {"kind": "list", "items": schemas}
    # A list that varies may be a hand or a history, so it is both counted and padded.
    length = min(longest + longest // 4 + 1, max(_LONGEST_PADDED, longest * (longest <= 128)))
    item = schema_of(items, where.within("...").without_marks)
    padded: Schema = {"kind": "row", "length": length, "cell": item}
    if item["kind"] != "value":
        padded = {"kind": "list", "items": [item] * min(length, _LONGEST_PADDED)}
    return _both(marks or _counted(items), padded)


def _both(one: Schema, other: Schema) -> Schema:
    return {"kind": "parts", "forms": [["any", one], ["any", other]]}


def _marks_schema(items: list[Any], holder: str, where: Where) -> Schema | None:
    """Return a board, if all of these but None are things that hold their own place on one."""
    items = [item for item in items if item is not None and where.finds_marks]
    samples = _one_of_each(items)
    if not items or not all(map(_may_be_a_mark, samples)):
        return None
    for at in range(len(values_in(samples[0])) - 1):
        if not all(split_mark(item, at) for item in samples):
            continue
        by_class = len({tuple(classes_in(item)) for item in _distinct(items)}) > 1
        marks = [split_mark(item, at, by_class) for item in _distinct(items)]
        if not all(marks) or (holder == "entries" and at + 2 > len(values_in(samples[0][0]))):
            continue
        places, things = zip(*filter(None, marks), strict=True)
        rows, columns = ((min(axis), max(axis)) for axis in zip(*places, strict=True))
        sides = rows[1] - rows[0] + 1, columns[1] - columns[0] + 1
        names = _names_in(samples[0])[at : at + 2]
        is_named = {(*names,), (*names[::-1],)} & _AXES
        is_implied = all(map(str.isdigit, names)) and where.moves.names_places_in(rows, columns)
        if (is_named or is_implied) and 1 < min(sides) <= max(sides) <= _LARGEST_IMPLIED_BOARD:
            board = _board(*sides, list(things), [rows[0], columns[0]])
            own = {"kind": "marks", "holder": holder, "at": at}
            return board and board | own | ({"by_class": True} if by_class else {})
    return None


def _may_be_a_mark(item: Any) -> bool:
    """Only what is small and has a fixed shape. A list or a dict is more often of counts."""
    fields = fields_of(item) or []
    return (
        (isinstance(item, tuple | str) or is_record(item))
        and 0 < len(fields) <= _MOST_VALUES_IN_A_MARK
        and sum(fields_of(x) is not None for _, x in fields) <= 1 + isinstance(item, _Entry)
        and all(form_of(x) == "value" or _may_be_a_mark(x) for _, x in fields)
    )


class _Entry(tuple[Any, Any]):
    """A key with its value."""


def _names_in(item: Any) -> list[str]:
    """Return the name of each of its single values, which in a plain tuple is a number."""
    fields = fields_of(item) or []
    names = getattr(item, "_fields", [name for name, _ in fields])
    pairs = zip(names, fields, strict=True)
    return [x for name, (_, own) in pairs for x in _names_in(own) or [name.lower()]]


def _distinct(items: list[Any]) -> list[Any]:
    if not all(map(is_constant, _one_of_each(items))):
        return items
    try:
        return list({(type(item), item): item for item in items}.values())
    except TypeError:  # one of them holds a list
        return items


def _are_alike(items: list[Any]) -> bool:
    return len({type(item) for item in items if item is not None}) == 1


def _grid_schema(rows: list[Any], height: int) -> Schema | None:
    if not all(isinstance(row, str) or form_of(row) == "list" for row in _one_of_each(rows)):
        return None
    width, *others = {len(as_list(row)) for row in rows}
    if others or min(height, width) < _SMALLEST_BOARD:
        return None
    return _board(height, width, list(chain.from_iterable(map(as_list, rows))), None)


def _set_schema(values: list[Any], where: Where) -> Schema:
    items = list(chain.from_iterable(values))
    board = _keyed_board(set(items), [True]) or _marks_schema(items, "items", where)
    return board or _counted(items)


def _counted(items: list[Any]) -> Schema:
    return {"kind": "set", "categories": texts_of(items)[:_MOST_CATEGORIES]}


def _dict_schema(values: list[Any], where: Where) -> Schema:
    by_key = defaultdict(list)
    for value in values:
        for key, item in as_dict(value).items():
            by_key[key].append(item)
    items = list(chain.from_iterable(by_key.values()))
    if board := _keyed_board(set(by_key), items):
        return board
    if all(map(fields_of, by_key)):
        entries = [_Entry(entry) for value in values for entry in marks_in(value, "entries")]
        if board := _marks_schema(entries, "entries", where):
            return board
    texts = {text_of(key): key for key in by_key}
    kept = sorted(texts)[:_MOST_CATEGORIES]
    if where.moves.names_keys(texts) and _are_alike(items):
        fields = dict.fromkeys(kept, schema_of(items, where.within("...")))
    else:
        fields = {text: schema_of(by_key[texts[text]], where.within(text)) for text in kept}
    is_sparse = any(len(items) < len(values) for items in by_key.values())
    return {"kind": "dict", "fields": fields, "sparse": is_sparse}


def _keyed_board(keys: set[Any], cells: list[Any]) -> Schema | None:
    if not keys or not all(map(is_place, keys)):
        return None
    rows, columns = zip(*keys, strict=True)
    height, width = (max(axis) - min(axis) + 1 for axis in (rows, columns))
    if max(height, width) > _LARGEST_BOARD or len(keys) < 4:
        return None
    return _board(height, width, cells, [min(rows), min(columns)])


def _board(rows: int, columns: int, cells: list[Any], origin: list[int] | None) -> Schema | None:
    if not all(map(form_of, _one_of_each(cells))):
        return None
    cell = _value_schema(cells)
    if len(cell["categories"]) > _KINDS_OF_CELL:
        return None
    return {"kind": "board", "rows": rows, "columns": columns, "cell": cell, "origin": origin}


def is_place(key: Any) -> bool:
    return isinstance(key, tuple) and len(key) == 2 and all(isinstance(x, int) for x in key)


def _are_values(items: list[Any]) -> bool:
    return all(form_of(item) == "value" for item in _one_of_each(items))


def _one_of_each(items: list[Any]) -> list[Any]:
    """Return one item of each type."""
    return list(dict(zip(map(type, items), items, strict=True)).values())


_BY_FORM: dict[str, Any] = {
    "value": _value_schema,
    "list": _list_schema,
    "set": _set_schema,
    "dict": _dict_schema,
}


def in_words(schema: Schema, name: str = "observation") -> list[str]:
    """Describe a schema, with a line for each part that has a name."""
    if schema["kind"] != "dict" or len(schema["fields"]) > 16:
        return [f"{name}: {_phrase(schema)}"]
    fields = schema["fields"].items()
    return [line for key, own in fields for line in in_words(own, f"{name}[{key}]")]


def _phrase(schema: Schema) -> str:
    match schema["kind"]:
        case "value":
            ways = ["a number"] * schema["number"]
            if schema["categories"]:
                ways.append(f"one of {listed(schema['categories'])}")
            ways += [f"its {schema['bits']} bits"] if "bits" in schema else []
            return " and ".join(ways) or "never seen"
        case "class":
            return f"its class, {_phrase(schema['cell'])}"
        case "marks":
            places = "a place" if schema["holder"] == "one" else "places"
            return f"{places} on a {schema['rows']}x{schema['columns']} board"
        case "board":
            return f"a {schema['rows']}x{schema['columns']} board, each {_phrase(schema['cell'])}"
        case "row":
            return f"{schema['length']} places, each {_phrase(schema['cell'])}"
        case "list":
            first, *others = phrases = list(map(_phrase, schema["items"]))
            alike = f"{len(phrases)} places, each {first}"
            return alike if set(others) <= {first} else f"({'; '.join(phrases[:4])})"[:200]
        case "cards":
            holders = {"one": "a card", "items": "cards", "piles": "cards in a pile for each suit"}
            return holders[schema["holder"]] + ", in order" * bool(schema["ends"])
        case "set":
            return f"counts of {listed(schema['categories']) or 'whatever turns up'}"
        case "dict":
            return f"a dict of {listed(list(schema['fields']))}"
    return ", plus ".join(_phrase(part) for _, part in schema["forms"])


def listed(texts: Any) -> str:
    shown = [text[:40] for text in texts[:8]]
    return ", ".join(shown) + (f" and {len(texts) - 8:,} more" if len(texts) > 8 else "")
