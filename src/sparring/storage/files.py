"""Reading users' text files, and writing so that a stop at any moment harms nothing."""

import json
import os
import re
import shutil
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sparring.runtime.errors import FolderInUseError, SparringError
from sparring.schema.typed import advice_on, with_its_text

PARTIAL = ".partial-"
_LOCK = ".lock"
MAX_TEXT_BYTES = 1_000_000
# Windows neither replaces nor deletes a file that is open, as in a viewer or a virus scanner.
_SECONDS_FOR_A_READER = 5.0 if os.name == "nt" else 0.0


def read_text(path: Path, most_bytes: int = MAX_TEXT_BYTES) -> str:
    with explained("read", path):
        if path.stat().st_size > most_bytes:
            raise SparringError(f"{path} is larger than the limit of {most_bytes:,} bytes.")
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise SparringError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path, as_typed: bool = False) -> dict[str, Any]:
    """Read a TOML file. With `as_typed`, 100.000 keeps its text, for a message to quote."""

    def number(text: str) -> float:
        return with_its_text(float(text), text) if as_typed else float(text)

    text = read_text(path)
    try:
        return tomllib.loads(text, parse_float=number)
    except tomllib.TOMLDecodeError as error:
        raise SparringError(f"{path} is not valid TOML: {error}.{_quoted(text, error)}") from None


def _quoted(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Return the line that the error names, with any advice on its value."""
    if not (place := re.search(r"at line (\d+)|at end of document", str(error))):
        return ""
    line = text.split("\n")[int(place[1]) - 1] if place[1] else text.rstrip().rpartition("\n")[2]
    value = line.partition("=")[2].partition("#")[0].strip()
    return f" The line is `{line.strip()[:80]}`.{advice_on(value)}"


def read_json(path: Path) -> Any:
    """Read a report that a run wrote."""
    try:
        with explained("read", path):
            return json.loads(path.read_bytes())
    except ValueError as error:
        raise SparringError(f"{path} is damaged. Delete it.") from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")


@contextmanager
def explained(verb: str, path: Path) -> Iterator[None]:
    """Turn a full disk, a missing file and the like into a short message."""
    try:
        yield
    except OSError as error:
        raise SparringError(f"Cannot {verb} {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a place to write beside `path`; then sync it and rename it to `path`."""
    with explained("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # A folder, because safetensors makes temporary files of its own beside its target.
        with tempfile.TemporaryDirectory(
            prefix=PARTIAL, dir=path.parent, ignore_cleanup_errors=True
        ) as scratch:
            draft = Path(scratch) / path.name
            draft.touch()
            usual_mode = draft.stat().st_mode
            yield draft
            draft.chmod(usual_mode)
            _sync(draft, os.O_RDWR)
            move(draft, path)
        if os.name == "posix":  # only there can a folder be opened, to make the rename durable
            _sync(path.parent, os.O_RDONLY)


def move(source: Path, target: Path) -> None:
    """Rename, over any file that is there. It waits a little for a reader to let go."""
    _patiently(lambda: source.replace(target))


def remove(path: Path) -> None:
    """Delete a file that must not stay. It waits a little for a reader to let go."""
    _patiently(lambda: path.unlink(missing_ok=True))


def discard(path: Path) -> None:
    """Delete a file that is merely no longer needed, if that is possible now."""
    with suppress(OSError):
        path.unlink()


def _patiently(change: Callable[[], object]) -> None:
    deadline = time.monotonic() + _SECONDS_FOR_A_READER
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            change()
            return
        time.sleep(0.05)
    change()


@contextmanager
def owning(folder: Path, mark: Path, kind: str, may_precede: Sequence[str] = ()) -> Iterator[None]:
    """Hold a folder that has the file `mark`, or is new. The system lets go if the process ends.

    Entries whose names start as those in `may_precede` can be there before the mark is.
    """
    with explained("use the folder", folder):
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        for entry in () if mark.exists() else folder.iterdir():
            if not entry.name.startswith((_LOCK, PARTIAL, ".DS_Store", *may_precede)):
                raise SparringError(
                    f"{folder} is not a {kind} folder: it holds {entry.name} but no {mark.name}. "
                    "Choose a new or empty folder with --out."
                )
        lock = FileLock(folder / _LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise FolderInUseError(f"{folder} is in use by another process.") from None
    try:
        remove_partial_files(folder)
        yield
    finally:
        never_began = is_new and not mark.exists()
        lock.release()
        if never_began:
            discard(folder / _LOCK)
            with suppress(OSError):  # it is not empty
                folder.rmdir()


def remove_partial_files(folder: Path) -> None:
    """Clear what a killed process left half written."""
    for scratch in folder.glob(PARTIAL + "*"):
        shutil.rmtree(scratch, ignore_errors=True)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
