"""Errors that a user can act on. The command line prints them without a traceback."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec


class SparringError(Exception):
    """Bad input, or a fault in the surroundings. The message names the cause."""


class GameError(SparringError):
    """A game broke the protocol, raised, or stopped answering."""


class FolderInUseError(SparringError):
    """Another process owns a folder."""


class DamagedFileError(SparringError):
    """A file is not what Sparring wrote."""


@contextmanager
def error_context(describe: Callable[[], str]) -> Iterator[None]:
    """Add a line to any SparringError, saying when it happened."""
    try:
        yield
    except SparringError as error:
        raise type(error)(f"{error}\n{describe()}".rstrip()) from error.__cause__


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence naming the nearest known word, with a space before it, or nothing."""
    spellings = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]}?" if nearest else ""


def brief(value: object, limit: int = 60) -> str:
    """Return a value quoted for a message."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def require_extra(extra: str, needed_by: str, module: str = "") -> None:
    if find_spec(module or extra) is None:
        raise SparringError(f"{needed_by} needs {how_to_install(extra)}")


def how_to_install(extra: str) -> str:
    """Name the extra's own packages, since the name `sparring` may fetch a stranger's."""
    from importlib.metadata import requires  # here, as it is slow to import

    lines = (line.partition(";") for line in requires("sparring") or ())
    packages = (
        f'"{name.strip()}"' for name, _, mark in lines if re.search(f"['\"]{extra}['\"]", mark)
    )
    return f"the `{extra}` extra: pip install {' '.join(packages)}"
