"""Reading `key=value` words."""

import ast
import re
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from sparring.runtime.errors import SparringError
from sparring.schema.typed import advice_on, with_its_text

_COUNTS = {f"--{x}" for x in ("episodes", "games", "moves", "seed", "seeds", "trials", "wait")}


def read_assignments(words: Iterable[str]) -> dict[str, Any]:
    # Here, as pydantic is slow to import for --help.
    from sparring.config.parsing import with_short_forms_spelt_out
    from sparring.schema.settings import merge

    tables = []
    for word in words:
        key, text = _key_and_text(word)
        _refuse_lost_zeros(key, text)
        tables.append(with_short_forms_spelt_out({key: read_value(text)}))
    return merge(*tables)


def read_choices(words: Iterable[str]) -> dict[str, Any]:
    """Read `key=a,b` as a list of values, whose own commas are in brackets. A range stays text."""
    choices: dict[str, Any] = {}
    for key, text in map(_key_and_text, words):
        if key in choices:
            raise SparringError(f"{key} is given twice. List its values as {key}=a,b.")
        _refuse_lost_zeros(key, text)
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


def _refuse_lost_zeros(key: str, text: str) -> None:
    """Refuse 100,000 even where a list is welcome, as nobody means 100 and 0 by it."""
    if re.search(r",0\d", text) and (advice := advice_on(text)):
        raise SparringError(f"{key} = {text}: a comma makes a list.{advice}")


def check_flags(words: Sequence[str]) -> None:
    """Refuse a count that would be misread, as `--episodes 1.000` is for 1."""
    parts = [x for word in words for x in (word.split("=", 1) if word[:2] == "--" else [word])]
    for flag, text in pairwise(parts):
        if flag in _COUNTS and (advice := advice_on(text)):
            raise SparringError(f"{flag} {text}: it should be a whole number.{advice}")


def advice_on_flag(flag: str, words: Sequence[str]) -> str:
    """Return a sentence, after a space, for a flag that is really a setting or a suffix."""
    from sparring.config.settings import RunSettings

    name = flag.lstrip("-").partition("=")[0].replace("-", "_")
    keys = [key for key, _ in RunSettings.declared() if name in (key, key.rpartition(".")[2])]
    given = next((x.partition("=")[2] or y for x, y in pairwise([*words, ""]) if flag in x), "")
    if name in ("level", "sims") or (name in ("seconds", "simulations") and words[0] != "train"):
        return f" It goes after a player: PLAYER@{name.replace('ulation', '')}={given or 'N'}"
    if not (keys or name.startswith("game.")):
        return ""
    return f" A setting takes no dashes: {min(keys or [name], key=len)}={given or 'VALUE'}"


def _key_and_text(word: str) -> tuple[str, str]:
    key, equals, text = (part.strip() for part in word.partition("="))
    if not equals or not key:
        raise SparringError(f"Expected a setting as key=value, but got {word!r}.")
    return key, text


def players_and_settings(words: Iterable[str]) -> tuple[list[str], tuple[str, ...]]:
    """Split the words. One with = in it is a setting, unless it names a file or has it after @."""
    settings = tuple(w for w in words if "=" in w and not _is_player(w))
    return [word for word in words if word not in settings], settings


def _is_player(word: str) -> bool:
    name = word.partition("@")[0]
    return "=" not in name or Path(name).exists()


def read_value(text: str) -> Any:
    """Read it as TOML, or else as Python (`True`, `64,64`), or else as text or a list of it."""
    with suppress(tomllib.TOMLDecodeError):
        return with_its_text(tomllib.loads(f"value = {text}")["value"], text)
    with suppress(ValueError, SyntaxError, TypeError):
        return with_its_text(ast.literal_eval(text), text)
    if text.startswith("[") and text.endswith("]"):  # the shell has taken the quotes away
        return [word.strip() for word in text[1:-1].split(",")]
    return text
