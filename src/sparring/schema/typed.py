"""Numbers as people type them, whose commas and points may not mean what Python takes them for.

`100,000` reads as two numbers and `100.000` as a hundred. Such a value keeps its text, so that a
setting that cannot take it can quote it, and name the cause.
"""

import re
from typing import Any

_WITH_COMMAS = re.compile(r"-?\d+(,\d+)+")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}((,\d{3})+|(\.\d{3})+)")


class TypedList(tuple[Any, ...]):
    text: str

    def __repr__(self) -> str:
        return self.text


class TypedFloat(float):
    text: str

    def __repr__(self) -> str:
        return self.text

    def refused(self) -> TypedList:
        """Return something that no setting for a number takes, and that is quoted as this is."""
        return with_its_text((float(self),), self.text)


def with_its_text(value: Any, text: str) -> Any:
    if not (isinstance(value, tuple | float) and advice_on(text)):
        return value
    typed = TypedList(value) if isinstance(value, tuple) else TypedFloat(value)
    typed.text = text
    return typed


def untyped(value: Any) -> Any:
    if isinstance(value, TypedList):
        return tuple(value)
    return float(value) if isinstance(value, TypedFloat) else value


def advice_on(text: str) -> str:
    """Return a sentence, after a space, for a number with such marks, or else nothing."""
    if _GROUPED.fullmatch(text):
        return f" Write thousands with no comma or point: {re.sub('[,.]', '', text)}."
    if _WITH_COMMAS.fullmatch(text) and text.count(",") == 1:
        return f" Write a fraction with a point: {text.replace(',', '.')}."
    return ""
