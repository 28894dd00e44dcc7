"""Reading `key=value` words."""

import ast
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sparring.base.errors import SparringError


def read_assignments(words: Iterable[str]) -> dict[str, Any]:
    # Here, as pydantic is slow to import for --help.
    from sparring.base.settings import merge
    from sparring.training.settings import with_short_forms_spelt_out

    tables = []
    for word in words:
        key, text = _key_and_text(word)
        tables.append(with_short_forms_spelt_out({key: read_value(text)}))
    return merge(*tables)


def read_choices(words: Iterable[str]) -> dict[str, Any]:
    """`key=a,b` as a list of values, whose own commas are in brackets. A range stays text."""
    choices: dict[str, Any] = {}
    for key, text in map(_key_and_text, words):
        if key in choices:
            raise SparringError(f"{key} is given twice. List its values as {key}=a,b.")
        values, depth = [""], 0
        for letter in text:
            depth += (letter in "[{(") - (letter in "]})")
            if letter == "," and not depth:
                values.append("")
            else:
                values[-1] += letter
        is_range = len(values) == 1 and ".." in text and "/" not in text
        choices[key] = text if is_range else [read_value(x.strip()) for x in values if x.strip()]
    return choices


def _key_and_text(word: str) -> tuple[str, str]:
    key, equals, text = (part.strip() for part in word.partition("="))
    if not equals or not key:
        raise SparringError(f"Expected a setting as key=value, but got {word!r}.")
    return key, text


def players_and_settings(words: Iterable[str]) -> tuple[list[str], tuple[str, ...]]:
    """A word with = in it is a setting, unless it is the name of a file or folder."""
    settings = tuple(w for w in words if "=" in w and not Path(w.partition("@")[0]).exists())
    return [word for word in words if word not in settings], settings


def read_value(text: str) -> Any:
    """As TOML reads it, or else Python (`True`, `64,64`), or else as plain text or a list of it."""
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text)
    if text.startswith("[") and text.endswith("]"):  # the shell has taken the quotes away
        return [word.strip() for word in text[1:-1].split(",")]
    return text
