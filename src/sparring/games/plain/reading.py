"""Whether an encoding can read a game. A policy plays blind in one that it cannot."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from sparring.games.plain.cards import CardPlanes
from sparring.games.plain.encoding import Encoding
from sparring.games.plain.inference import Schema, is_place, listed
from sparring.games.plain.records import marks_in, split_mark
from sparring.games.plain.values import (
    as_dict,
    as_list,
    form_of,
    is_number,
    name_of,
    text_of,
    texts_of,
)

# An edit to the rules brings up a few values that were not met before. More than this share of
# them is a change in how the game is written down.
_MOST_UNKNOWN, _MOST_UNKNOWN_MOVES, _FEW_CATEGORIES = 0.1, 0.5, 64
_FORMS = {"value": "single value", "row": "list", "list": "list", "dict": "dict"}


def why_unfit(encoding: Encoding, observations: Sequence[Any], moves: Sequence[Any]) -> str:
    """Say how a game differs from the one that was encoded, by what its random games showed."""
    unknown = [move for move in moves if not encoding.moves.knows(move)]
    # A table of moves never held all those of a game with no end of them.
    is_listed = encoding.parts or len(encoding.moves.known) <= 4 * _FEW_CATEGORIES
    if len(unknown) > len(moves) * (_MOST_UNKNOWN_MOVES if is_listed else 0.99):
        names = listed(list(dict.fromkeys(map(name_of, unknown))))
        return f"it has moves such as {names}, where the policy knows {encoding.in_words()[-1]}"
    return next(_misfits(encoding.stored["observation"], observations, "observe()", True), "")


def why_position_unfit(encoding: Encoding, observation: Any) -> str:
    """Say the same from one position, which may be unlike any that random play reaches."""
    return next(_misfits(encoding.stored["observation"], [observation], "observe()", False), "")


def _misfits(schema: Schema, values: Sequence[Any], place: str, are_usual: bool) -> Iterator[str]:
    if not values or (not are_usual and values[0] is None):
        return
    kind = schema["kind"]
    if kind == "parts":
        for form, part in schema["forms"]:
            fitting = [value for value in values if form in ("any", form_of(value))]
            yield from _misfits(part, fitting, place, are_usual)
        return
    # In one position, only the whole has to have its usual form.
    if kind in _FORMS and (are_usual or place == "observe()"):
        odd = [value for value in values if not _has_form(kind, value)]
        if _are_many(odd, values) and not (kind == "value" and _is_blank(schema)):
            found = "single value" if form_of(odd[0]) == "value" else form_of(odd[0])
            yield f"{place} is a {found}, and was a {_FORMS[kind]}"
    if kind == "dict":
        yield from _misfits_of_fields(schema, values, place, are_usual)
    elif kind in ("board", "marks"):
        yield from _misfits_of_board(schema, values, place, are_usual)
    elif kind == "list":
        lists = list(map(as_list, values))
        for number, item in enumerate(schema["items"]):
            own = [each[number] for each in lists if number < len(each)]
            yield from _misfits(item, own, f"{place}[{number}]", are_usual)
    if not are_usual:
        return
    if kind in ("list", "row"):
        room, lengths = (
            schema.get("length") or len(schema["items"]),
            set(map(len, map(as_list, values))),
        )
        if len(lengths) == 1 and len(values) > 1 and max(lengths) > room:
            yield f"{place} has {max(lengths)} items, and had {room}"
    if kind == "cards":
        yield from _misfits_of_cards(schema, values, place)
    elif kind == "value":
        yield from _misfits_of_values(schema, values, place)
    elif kind == "row":
        yield from _misfits_of_values(schema["cell"], _items_in(values), place)
    elif kind == "set":
        yield from _misfits_of_values(schema, _items_in(values), place)


def _has_form(kind: str, value: Any) -> bool:
    if _FORMS[kind] == "list":
        return form_of(value) == "list" or isinstance(value, str)
    return form_of(value) == kind


def _is_blank(schema: Schema) -> bool:
    return not (schema["categories"] or schema["number"])


def _misfits_of_fields(
    schema: Schema, values: Sequence[Any], place: str, are_usual: bool
) -> Iterator[str]:
    by_key: dict[str, list[Any]] = {}
    for key, item in chain.from_iterable(as_dict(value).items() for value in values):
        by_key.setdefault(text_of(key), []).append(item)
    known = schema["fields"]
    lost, new = [x for x in known if x not in by_key], [x for x in by_key if x not in known]
    if schema["sparse"]:  # its keys are like the members of a set
        is_changed = are_usual and len(known) <= _FEW_CATEGORIES and len(new) > len(by_key) / 2
    else:
        is_changed = bool(lost) and (are_usual or bool(new))
    if is_changed:
        yield f"{place} has {listed(new or list(by_key))}, where it had {listed(lost)}"
    for key in (key for key in known if key in by_key):
        yield from _misfits(known[key], by_key[key], f"{place}[{key}]", are_usual)


def _misfits_of_board(
    schema: Schema, values: Sequence[Any], place: str, are_usual: bool
) -> Iterator[str]:
    rows, columns = schema["rows"], schema["columns"]
    if schema["origin"]:
        top, left = schema["origin"]
        places = [at for value in values for at in _places_in(schema, value)]
        beyond = [
            (r, c) for r, c in places if not (0 <= r - top < rows and 0 <= c - left < columns)
        ]
        if are_usual and _are_many(beyond, places):
            yield f"{place} has places such as {beyond[0]}, beyond the {rows}x{columns} board"
        return
    lines = [[value] if schema.get("flat") else as_list(value) for value in values]
    cells = list(map(_items_in, lines))
    if _are_many(odd := [own for own in cells if len(own) != rows * columns], cells):
        now = f"has {len(odd[0])} cells" if odd[0] else "is no board"
        yield f"{place} {now}, and was a {rows}x{columns} board"
    if are_usual:
        yield from _misfits_of_values(schema["cell"], _items_in(cells), place)


def _misfits_of_cards(schema: Schema, values: Sequence[Any], place: str) -> Iterator[str]:
    planes, ones = CardPlanes(schema), list[int]()
    for value in values:
        planes.write(value, ones, [], [])
    if _are_many([one for one in ones if one == planes.size - 1], ones):
        suits, ranks = (listed(schema["deck"][key]) for key in ("suits", "ranks"))
        yield f"{place} has other things than cards of the suits {suits} and the ranks {ranks}"


def _places_in(schema: Schema, value: Any) -> list[tuple[int, int]]:
    if schema["kind"] == "board":
        return list(filter(is_place, value if form_of(value) == "set" else as_dict(value)))
    marks = (split_mark(item, schema["at"]) for item in marks_in(value, schema["holder"]))
    return [at for at, _ in filter(None, marks)]


def _misfits_of_values(schema: Schema, values: Sequence[Any], place: str) -> Iterator[str]:
    """Refuse new values that have taken the place of known ones. More numbers are no change."""
    known = schema["categories"]
    words = [x for x in values if not (schema.get("number") and is_number(x))]
    if len(known) > _FEW_CATEGORIES or not words:
        return
    met = texts_of(words)
    new = [text for text in met if text not in known]
    lost = [text for text in known if text not in met]
    if new and (lost or schema.get("number")):
        unknown = [x for x in words if text_of(x) not in known]
        if _are_many(unknown, values) or len(new) > len(met) / 2:
            yield f"{place} has {listed(new)}, where it had {listed(lost) or 'numbers'}"


def _items_in(values: Sequence[Any]) -> list[Any]:
    return [x for value in values for x in (value if form_of(value) == "set" else as_list(value))]


def _are_many(some: Sequence[Any], of_all: Sequence[Any]) -> bool:
    return len(some) > _MOST_UNKNOWN * len(of_all)
