"""Plain data: the four forms that it takes, and a text for it that is the same in any process."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache, cached_property
from numbers import Real
from operator import attrgetter
from types import FunctionType, MemberDescriptorType, SimpleNamespace
from typing import Any, Literal

import numpy as np

Form = Literal["value", "list", "set", "dict"]
"""A record, which is a dataclass or an ordinary object, is a dict of its fields."""

_NUMBERS = (int, float, Real, np.bool)  # the quickest to test first
_LISTS = (list, tuple, deque, range, bytes, bytearray, np.ndarray)
_OWN_LISTS = frozenset((list, tuple, str))
_NAMED = (type, FunctionType)  # which stand for themselves, as a kind of piece may
_ONLY_INTS = {int}
_DEEPEST_OBJECTS = 4  # within each other


def form_of(value: Any) -> Form | None:
    """Return its form, or None if it is not plain data."""
    return _form_of_type(value.__class__)


@cache
def _form_of_type(kind: Any) -> Form | None:
    if issubclass(kind, (type(None), str, Enum, *_NUMBERS, *_NAMED)):
        return "value"
    if issubclass(kind, _LISTS):
        return "list"
    if issubclass(kind, Set):
        return "set"
    if issubclass(kind, Mapping) or is_dataclass(kind) or kind is SimpleNamespace:
        return "dict"
    # An instance of a class that is written in C may hold more than its attributes show.
    root = next(base for base in kind.__mro__ if not isinstance(base.__new__, FunctionType))
    is_ordinary = root.__new__ is object.__new__ and (kind.__dictoffset__ or _slots_of(kind))
    return "dict" if is_ordinary else None


def is_record(value: Any) -> bool:
    return _is_record_type(value.__class__)


@cache
def _is_record_type(kind: Any) -> bool:
    return _form_of_type(kind) == "dict" and not issubclass(kind, Mapping)


def is_object(value: Any) -> bool:
    """Return whether it is a record that is no dataclass."""
    return _is_record_type(kind := value.__class__) and _field_names(kind) is None


def class_name(value: Any) -> str:
    """Return that of a record or a named tuple, and nothing for any other value."""
    is_named = is_record(value) or (isinstance(value, tuple) and type(value) is not tuple)
    return type(value).__name__ if is_named else ""


def parts_in(value: Any) -> Iterable[Any]:
    """Return all that it holds directly, with the keys of a mapping."""
    match form_of(value):
        case "list":
            return as_list(value)
        case "set":
            return value
        case "dict":
            return as_dict(value).values() if is_record(value) else [*value, *value.values()]
    return ()


def is_constant(value: Any) -> bool:
    """Return whether it cannot change, and is compared by all that it holds."""
    if is_record(value):
        options = getattr(value, "__dataclass_params__", None)
        if not (options and options.frozen and options.eq):
            return False
        if not all(field.compare for field in fields(value)):
            return False
    elif not isinstance(value, tuple | frozenset | bytes | range):
        return form_of(value) == "value"
    return all(map(is_constant, parts_in(value)))


def why_unreadable(value: Any, place: str, within: tuple[Any, ...] = ()) -> str:
    """Say which part of it is not plain data, if any. `place` names the value itself."""
    if (form := form_of(value)) is None:
        return f"{place} is a {type(value).__name__}, which is not plain data"
    is_flat = all(_form_of_type(kind) == "value" for kind in set(map(type, parts_in(value))))
    if is_flat and not is_object(value):
        return ""
    if any(value is outer for outer in within):
        return f"{place} refers back to the {type(value).__name__} that it is part of"
    if sum(map(is_object, within := (*within, value))) > _DEEPEST_OBJECTS:
        return f"{place} lies more than {_DEEPEST_OBJECTS} objects deep"
    if is_record(value):
        named = [(f"{place}.{name}", item) for name, item in as_dict(value).items()]
    elif form == "dict":
        named = [(f"{place}[{key!r}]", x) for key, item in value.items() for x in (key, item)]
    else:
        named = [(f"{place}[{n}]", item) for n, item in enumerate(parts_in(value))]
    reasons = (why_unreadable(x, name, within) for name, x in named if form_of(x) != "value")
    return next(filter(None, reasons), "")


def is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS)


def bits_of(number: Any, width: int) -> list[int]:
    """Return the places of the bits that are set, among the lowest. A fraction has none."""
    whole = int(number) if number % 1 == 0 else 0
    return [place for place in range(width) if whole >> place & 1]


def as_list(value: Any) -> Any:
    """Return its items in order, or none if it has no order."""
    if type(value) in _OWN_LISTS:
        return value
    if isinstance(value, np.ndarray):
        return np.atleast_1d(value).tolist()
    return list(value) if isinstance(value, _LISTS) else ()


def as_dict(value: Any) -> Mapping[Any, Any]:
    """Return a mapping as it is, the fields of a record, and nothing for any other value."""
    if (names := _field_names(value.__class__)) is not None:
        return {name: getattr(value, name) for name in names}
    if isinstance(value, Mapping):
        return value
    kind: Any = type(value)
    held = {name: getattr(value, name) for name in _slots_of(kind) if hasattr(value, name)}
    held |= getattr(value, "__dict__", {})
    return {k: x for k, x in held.items() if not isinstance(getattr(kind, k, 0), cached_property)}


def entries_of(value: Any) -> Iterable[tuple[Any, Any]]:
    """Return the items of `as_dict`, in the quickest way for its class."""
    return _entry_reader(value.__class__)(value)


@cache
def _entry_reader(kind: Any) -> Callable[[Any], Iterable[tuple[Any, Any]]]:
    if issubclass(kind, Mapping):
        return kind.items
    if (names := _field_names(kind)) and len(names) > 1:
        read = attrgetter(*names)
        return lambda record: zip(names, read(record), strict=False)
    return lambda value: as_dict(value).items()


@cache
def _field_names(kind: Any) -> tuple[str, ...] | None:
    """Return None for a mapping or an ordinary object, whose names its type does not tell."""
    if _form_of_type(kind) != "dict":
        return ()
    is_declared = not issubclass(kind, Mapping) and is_dataclass(kind)
    return tuple(field.name for field in fields(kind)) if is_declared else None


@cache
def _slots_of(kind: Any) -> tuple[str, ...]:
    members = (x for base in kind.__mro__ if "__slots__" in vars(base) for x in vars(base).items())
    return tuple(name for name, member in members if isinstance(member, MemberDescriptorType))


def text_of(value: Any) -> str:
    """Write a value so that equal ones, such as 1, 1.0 and True, have equal texts."""
    return _text(value, False, _DEEPEST_OBJECTS)


def exact_text(value: Any) -> str:
    """Write it so that True differs from 1, and a named tuple or an enum from what it equals."""
    return _text(value, True, _DEEPEST_OBJECTS)


def _text(value: Any, is_exact: bool, room: int) -> str:
    """`room` is how many more objects deep to go, since they may refer to each other."""
    if (kind := type(value)) is int or kind is str or value is None:
        return repr(value)
    if kind is tuple and len(value) > 1 and set(map(type, value)) == _ONLY_INTS:
        return repr(value)
    if isinstance(value, Enum) and (is_exact or not (is_number(value) or isinstance(value, str))):
        return f"{kind.__name__}.{value.name}"
    if is_exact and isinstance(value, bool | np.bool):
        return str(value)
    if isinstance(value, str):
        return str.__repr__(value)
    match form_of(value):
        case "value" if is_number(value):
            return str(int(value)) if value % 1 == 0 else repr(float(value))
        case "list":
            items = [_text(item, is_exact, room) for item in as_list(value)]
            return f"{class_name(value) if is_exact else ''}({', '.join(items)})"
        case "set":
            return f"{{{', '.join(sorted(_text(item, is_exact, room) for item in value))}}}"
        case "dict" if (room := room - is_object(value)) >= 0:
            pairs = as_dict(value).items()
            items = [f"{_text(k, is_exact, room)}: {_text(x, is_exact, room)}" for k, x in pairs]
            return f"{class_name(value)}{{{', '.join(sorted(items))}}}"
    if isinstance(value, _NAMED):
        return value.__qualname__
    return kind.__name__


def name_of(move: Any) -> str:
    """Return what a person is shown of a move."""
    name = move.name if isinstance(move, Enum) else str(move)
    return exact_text(move) if " at 0x" in name else str(name)  # which would differ every time


def texts_of(values: Iterable[Any]) -> list[str]:
    """Return the texts of the distinct values, in order."""
    values = list(values)
    if not any(map(is_object, dict(zip(map(type, values), values, strict=True)).values())):
        try:
            values = list(set(values))
        except TypeError:  # some are lists or dicts
            values = list({repr(value): value for value in values}.values())
    return sorted(set(map(text_of, values)), key=lambda text: (len(text), text))


def checksum(text: str) -> int:
    """Return a number to place an unknown value by. Texts that differ little get unrelated ones."""
    return zlib.crc32(text.encode(errors="replace")) * 0x9E3779B1 >> 24
