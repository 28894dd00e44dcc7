"""Keywords for a user's game, in a form that comes back from TOML and JSON as it went in.

Those formats have no tuple, set or None, and their keys are text, in which our settings take a dot
for a level. Such a value is kept as the text of a Python literal, which runs no code when read.
"""

import ast
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from sparring.runtime.errors import SparringError, brief
from sparring.schema.typed import untyped

LITERAL = "python-literal:"
_SCALARS = (bool, int, float, str)


def as_literals(value: Any) -> Any:
    """Write what TOML lacks as Python literals. The rest stays, for `is_plain` to refuse."""
    value = value.item() if isinstance(value, np.generic) else untyped(value)
    if type(value) is list:
        return list(map(as_literals, value))
    if isinstance(value, Mapping) and all(type(key) is str and "." not in key for key in value):
        return {key: as_literals(item) for key, item in value.items()}
    if type(value) not in _SCALARS:
        with suppress(ValueError):
            return LITERAL + _source(value)
    return value


def from_literals(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(from_literals, value))
    if isinstance(value, dict):
        return {key: from_literals(item) for key, item in value.items()}
    if not (isinstance(value, str) and value.startswith(LITERAL)):
        return value
    try:
        return ast.literal_eval(value.removeprefix(LITERAL))
    except (ValueError, SyntaxError, TypeError):
        raise SparringError(f"{brief(value)} holds no Python literal.") from None


def is_plain(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and is_plain(item) for key, item in value.items())
    return all(map(is_plain, value)) if type(value) is list else type(value) in _SCALARS


def to_json(value: Any) -> Any:
    """Turn tuples and sets into lists, and keys into text."""
    value = from_literals(value) if isinstance(value, str) else value
    if isinstance(value, dict):
        return {str(key): to_json(item) for key, item in value.items()}
    if isinstance(value, set):
        value = sorted(value, key=repr)
    return list(map(to_json, value)) if isinstance(value, list | tuple) else value


def _source(value: Any) -> str:
    """Write it as `repr` does, but with sets in order. Only what `literal_eval` reads passes."""
    value = value.item() if isinstance(value, np.generic) else untyped(value)
    kind = type(value)
    if kind is float and not math.isfinite(value):
        if math.isnan(value):
            raise ValueError(value)
        return repr(value).replace("inf", "1e999")
    if value is None or kind in (*_SCALARS, bytes):
        return repr(value)
    if kind is dict:
        return "{" + ", ".join(f"{_source(k)}: {_source(x)}" for k, x in value.items()) + "}"
    if kind is set:
        return "{" + ", ".join(sorted(map(_source, value))) + "}" if value else "set()"
    if kind is list:
        return f"[{', '.join(map(_source, value))}]"
    if kind is tuple:
        comma = "," if len(value) == 1 else ""
        return f"({', '.join(map(_source, value))}{comma})"
    raise ValueError(value)
