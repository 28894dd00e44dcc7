"""A game's data in words that a person reads, and never as Python writes it."""

import re
from collections.abc import Iterable
from enum import Enum
from types import FunctionType
from typing import Any

import numpy as np

from sparring.games.plain.values import as_dict, as_list, class_name, form_of, is_number, text_of

LONGEST_TEXT = 20_000
_DEEPEST = 4


def label_of(value: Any, depth: int = 0) -> str:
    """Return its own text if it has one, and otherwise what it holds."""
    if isinstance(value, bool | np.bool):
        return "yes" if value else "no"
    if is_number(value) and not isinstance(value, Enum):
        return f"{float(value):.4g}" if value % 1 else str(int(value))
    if isinstance(value, Enum) and _has_usual_text(value):
        return value.name.replace("_", " ").lower()
    form = form_of(value) if depth < _DEEPEST else None
    if has_own_text(value) or form in (None, "value"):
        return "" if value is None else str(value).strip()[:LONGEST_TEXT]
    if form == "dict":
        return _of_record(value, depth)
    items = sorted(value, key=text_of) if form == "set" else as_list(value)
    is_flat = all(form_of(item) == "value" for item in items)
    return _joined((label_of(item, depth + 1) for item in items), " " if is_flat else ", ")


def has_own_text(value: Any) -> bool:
    return type(value).__str__ is not object.__str__ and not isinstance(value, np.ndarray)


def _has_usual_text(member: Enum) -> bool:
    return (
        not isinstance(type(member).__str__, FunctionType) or type(member).__str__ is Enum.__str__
    )


def _of_record(value: Any, depth: int) -> str:
    if class_name(value) and not hasattr(value, "__dataclass_fields__"):
        # An ordinary object's attributes may hold what is face down.
        has_text = type(value).__repr__ is not object.__repr__
        return repr(value)[:LONGEST_TEXT] if has_text else spaced(class_name(value))
    hidden = [k for k, x in getattr(value, "__dataclass_fields__", {}).items() if not x.repr]
    entries = (
        (label_of(k), label_of(x, depth + 1)) for k, x in as_dict(value).items() if k not in hidden
    )
    fields = _joined((f"{key.replace('_', ' ')} {text}" for key, text in entries if text), ", ")
    return _joined([spaced(class_name(value)), fields], ": ")


def _joined(texts: Iterable[str], between: str) -> str:
    return between.join(filter(None, texts))[:LONGEST_TEXT]


def spaced(name: str) -> str:
    """Write the name of a class or a file as words."""
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name)


def addressed(text: str, seat: int | None) -> str:
    """Call the reader's own seat "you", which is its name everywhere on the page."""
    if seat is None:
        return text

    def you(found: re.Match[str]) -> str:
        word, before = "your" if found[1] else "you", text[: found.start()].rstrip()
        return word if before and before[-1] not in ".!?" else word.title()

    return re.sub(rf"\b[Ss]eat {seat + 1}('s)?(?!\w)", you, text)


def as_heading(text: str, seat: int | None) -> str:
    """Do the same for a title, which is left alone if it is a sentence about the seat."""
    return addressed(text, seat) if re.match(r"[Ss]eat \d+($|[:,'])", text) else text
