"""Plain data: the four forms that it takes, and a text for it that is the same in any process."""

import zlib
from collections import deque
from collections.abc import Iterable, Mapping, Set
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from numbers import Real
from typing import Any, Literal

import numpy as np

Form = Literal["value", "list", "set", "dict"]

_NUMBERS = (int, float, Real, np.bool)  # the quickest to test first
_LISTS = (list, tuple, deque, range, bytes, bytearray, np.ndarray)


def form_of(value: Any) -> Form | None:
    """Return its form, or None if it is not plain data."""
    return _form_of_type(value.__class__)


@cache
def _form_of_type(kind: Any) -> Form | None:
    if issubclass(kind, (type(None), str, Enum, *_NUMBERS)):
        return "value"
    if issubclass(kind, _LISTS):
        return "list"
    if issubclass(kind, Set):
        return "set"
    return "dict" if issubclass(kind, Mapping) or is_dataclass(kind) else None


def is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS)


def as_list(value: Any) -> Any:
    """Return its items in order, or none if it has no order."""
    if type(value) in (list, tuple, str):
        return value
    if isinstance(value, np.ndarray):
        return np.atleast_1d(value).tolist()
    return list(value) if isinstance(value, _LISTS) else ()


def as_dict(value: Any) -> Mapping[Any, Any]:
    if (names := _field_names(value.__class__)) is None:
        return value
    return {name: getattr(value, name) for name in names}


@cache
def _field_names(kind: Any) -> tuple[str, ...] | None:
    """Return None for a mapping, and no names for what is neither that nor a dataclass."""
    if issubclass(kind, Mapping):
        return None
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else ()


def text_of(value: Any) -> str:
    """Write a value so that equal ones, such as 1, 1.0 and True, have equal texts."""
    if type(value) is int:
        return str(value)
    if is_number(value):
        return str(int(value)) if value % 1 == 0 else repr(float(value))
    if isinstance(value, str):
        return str.__repr__(value)
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    match form_of(value):
        case "list":
            return f"({', '.join(map(text_of, as_list(value)))})"
        case "set":
            return f"{{{', '.join(sorted(map(text_of, value)))}}}"
        case "dict":
            items = sorted(f"{text_of(k)}: {text_of(x)}" for k, x in as_dict(value).items())
            return f"{type(value).__name__ * is_dataclass(value)}{{{', '.join(items)}}}"
    return "None" if value is None else type(value).__name__


def texts_of(values: Iterable[Any]) -> list[str]:
    """Return the texts of the distinct values, in order."""
    values = list(values)
    try:
        values = list(set(values))
    except TypeError:  # some are lists or dicts
        values = list({repr(value): value for value in values}.values())
    return sorted(set(map(text_of, values)), key=lambda text: (len(text), text))


def checksum(text: str) -> int:
    """Return a number to place an unknown value by. Texts that differ little get unrelated ones."""
    return zlib.crc32(text.encode(errors="replace")) * 0x9E3779B1 >> 24
