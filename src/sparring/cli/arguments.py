"""Reading `key=value` words."""

import ast
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from sparring.base.errors import SparringError


def read_assignments(words: Iterable[str]) -> dict[str, Any]:
    from sparring.base.settings import merge  # pydantic is slow to import for --help

    tables = []
    for word in words:
        key, equals, text = (part.strip() for part in word.partition("="))
        if not equals or not key:
            raise SparringError(f"Expected a setting as key=value, but got {word!r}.")
        tables.append({key: _read_value(text)})
    return merge(*tables)


def _read_value(text: str) -> Any:
    """As TOML reads it, or else Python (`True`, `64,64`), or else as plain text."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text)
    return text
