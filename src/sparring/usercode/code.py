"""Users' own code, named as `FILE.py:NAME` or given as a Python callable."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import PlainValidator

from sparring.runtime.errors import SparringError, did_you_mean
from sparring.usercode.importing import import_file

CALLABLE = "python:"
"""Starts the id of a callable, which only the program that gave it can give again."""

USER_FAULTS = (Exception, SystemExit)
"""What the user's code may raise. Its `sys.exit(0)` must not pass for our success."""

CodeName = str | Callable[..., Any]


def names_a_file(name: str) -> bool:
    return not name.startswith(CALLABLE) and name.rpartition(":")[0].endswith(".py")


def id_of_callable(made: Callable[..., Any]) -> str:
    made = getattr(made, "func", made)  # see through functools.partial
    return CALLABLE + getattr(made, "__name__", type(made).__name__)


def located(file_id: str, folder: Path = Path()) -> str:
    file, _, name = file_id.rpartition(":")
    return f"{(folder / Path(file).expanduser()).resolve()}:{name}"


class Code(str):
    """An id as it is stored, which also carries the callable if one was given. Empty for none."""

    given: Callable[..., Any] | None = None

    @classmethod
    def of(cls, named: object) -> Self:
        if isinstance(named, cls):
            return named
        if callable(named):
            code = cls(id_of_callable(named))
            code.given = named
            return code
        if isinstance(named, str) and names_a_file(named):
            return cls(located(named))
        if isinstance(named, str) and (not named or named.startswith(CALLABLE)):
            return cls(named)
        raise ValueError("it should be FILE.py:NAME, or from Python a class or function")

    @property
    def name(self) -> str:
        return self.rpartition(":")[2]

    def load(self, what: str, key: str) -> Callable[..., Any]:
        """Return the callable. Messages call it `what`, and name its setting as `key`."""
        if self.given is not None:
            return self.given
        with blamed_on(f"The {what}'s file"):
            return find_in_file(self, what, key)


CodeSetting = Annotated[str, PlainValidator(Code.of)]


def find_in_file(code_id: str, what: str, key: str) -> Callable[..., Any]:
    if code_id.startswith(CALLABLE):
        raise SparringError(
            f"The {what} is the Python callable {code_id.removeprefix(CALLABLE)}. Pass it again "
            f"from Python, or name its file with {key}=FILE.py:NAME."
        )
    file, _, name = code_id.rpartition(":")
    if not Path(file).is_file():
        raise SparringError(f"There is no {what} file {file}. Name it with {key}=FILE.py:NAME.")
    module = import_file(Path(file).resolve())
    if not callable(getattr(module, name, None)):
        hint = did_you_mean(name, dir(module))
        raise SparringError(f"{file} has no class or function {name!r}.{hint}")
    return getattr(module, name)


@contextmanager
def blamed_on(culprit: str) -> Iterator[None]:
    """Turn what a user's code raises into a short message, with the user's own line."""
    try:
        yield
    except SparringError:
        raise
    except USER_FAULTS as error:
        libraries = (sys.prefix, sys.base_prefix, "<", str(Path(__file__).parent.parent))
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not frame.filename.startswith(libraries)]
        place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        reason = str(error).strip().partition("\n")[0]
        raise SparringError(f"{culprit} raised {type(error).__name__}: {reason}{place}") from error
