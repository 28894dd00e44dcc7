"""Taking a small piece of plain data apart, such as a move or a piece on a square."""

import re
from collections.abc import Container, Iterator
from enum import Enum, IntEnum, StrEnum
from typing import Any

from sparring.games.plain.values import (
    as_dict,
    as_list,
    class_name,
    form_of,
    is_number,
    is_record,
    text_of,
)

Record = dict[str, Any]
"""Values that lie side by side, by their names."""

CLASS = "class"
"""The name under which a record holds that of its class. No attribute can be called so."""

_SQUARES = re.compile(r"([a-z])(\d\d?)(?:\W?([a-z])(\d\d?))?([a-z]?)", re.IGNORECASE | re.ASCII)


def fields_of(value: Any) -> list[tuple[str, Any]] | None:
    """Return what it is made of, with names, or None if it is a single value."""
    if isinstance(value, str) and (squares := _SQUARES.fullmatch(value)):
        file, rank, to_file, to_rank, suffix = squares.groups()
        found: list[Any] = [int(rank) - 1, ord(file.lower()) - ord("a")]
        found += [int(to_rank) - 1, ord(to_file.lower()) - ord("a")] if to_file else []
        return [(str(n), item) for n, item in enumerate([*found, suffix] if suffix else found)]
    match form_of(value):
        case "list":
            return [(str(n), item) for n, item in enumerate(as_list(value))]
        case "set":
            return [("*", item) for item in sorted(value, key=text_of)]
        case "dict" if is_record(value):
            return list(as_dict(value).items())
        case "dict":
            named = ((text_of(key), item) for key, item in value.items())
            return sorted(named, key=lambda field: field[0])
    return None


def values_in(value: Any) -> list[Any]:
    """Return all its single values in order, at any depth."""
    if (fields := fields_of(value)) is None:
        return [value]
    return [x for _, item in fields for x in values_in(item)]


def classes_in(value: Any) -> list[str]:
    """Name the classes of all its records and named tuples, at any depth."""
    inner = [name for _, item in fields_of(value) or () for name in classes_in(item)]
    return [own, *inner] if (own := class_name(value)) else inner


def split_mark(item: Any, at: int, by_class: bool = False) -> tuple[tuple[int, int], Any] | None:
    """Split a thing on a board into its place, which is two values from `at`, and what it is."""
    values = values_in(item)
    place, rest = values[at : at + 2], values[:at] + values[at + 2 :]
    rest += classes_in(item) if by_class else []
    if len(place) < 2 or not all(map(is_whole, place)):
        return None
    what = tuple(rest) if len(rest) > 1 else rest[0] if rest else True
    return (int(place[0]), int(place[1])), what


def marks_in(value: Any, holder: str) -> Any:
    """Return the things on a board that a value holds: it is `one`, or has `items` or `entries`."""
    if holder == "entries":
        return as_dict(value).items()
    if holder == "items":
        return value if form_of(value) == "set" else as_list(value)
    return (value,)


def is_whole(value: Any) -> bool:
    return is_number(value) and value % 1 == 0


def kind_of(move: Any) -> str:
    """Name the family of a move: its class, the word that it begins with, or its form."""
    if is_record(move) or isinstance(move, Enum):
        return type(move).__name__
    if (form := form_of(move)) == "value":
        return "number" if is_number(move) else "square" if fields_of(move) else "word"
    first = next(iter(as_list(move)), None)
    word = text_of(first) if isinstance(first, str | Enum) and not fields_of(first) else str(form)
    return f"{class_name(move)} {word}".lstrip()


def records_in(value: Any, path: str, repeated: Container[str]) -> Iterator[tuple[str, Record]]:
    """Yield each record with its path. All the items of a set or a `repeated` list share one."""
    if (fields := fields_of(value)) is None:
        yield path, {"": value}
        return
    own: Record = {}
    for name, item in fields:
        if name == "*" or path in repeated:
            yield from records_in(item, f"{path}.*", repeated)
        elif fields_of(item) is None:
            own[name] = item
        else:
            yield from records_in(item, f"{path}.{name}", repeated)
    # The class of the whole is in its kind. Members of two enums may be equal numbers or strings.
    classes = [class_name(value)] if "." in path and class_name(value) else []
    classes += (type(x).__name__ for x in own.values() if isinstance(x, IntEnum | StrEnum))
    if classes:
        own[CLASS] = " ".join(classes)
    if own:
        yield path, own
