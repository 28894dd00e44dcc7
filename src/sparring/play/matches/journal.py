"""A live game on disk, so that no stop loses it: a line about the table, and one for each move."""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from sparring.play.matches.saved_games import SavedMove
from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify
from sparring.storage.archive import require_known_version
from sparring.storage.files import explained, read_text, write_text

_FORMAT, _LARGEST_FILE = 1, 200_000_000  # bytes
_DAYS_KEPT = 30

Header = dict[str, Any]


def digest_of(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()


def folder_for(*command: Any) -> Path:
    """Return where a command keeps its live games, and delete any that were left long ago."""
    root = Path(os.environ.get("SPARRING_STATE") or user_state_path("sparring")) / "games"
    for path in root.rglob("*.jsonl"):
        if _seconds_since_change(path) > _DAYS_KEPT * 86_400:
            Journal(path).discard()
    return root / digest_of(command)[:16]


def journals_in(folder: Path) -> list["Journal"]:
    """Return them from the latest."""
    return list(map(Journal, sorted(folder.glob("*.jsonl"), key=_seconds_since_change)))


def _seconds_since_change(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:  # another command has just deleted it
        return 0


class Journal:
    """Its deal tells all that the game hides, so only the account's owner may open its folder."""

    def __init__(self, path: Path) -> None:
        self.path, self.has_failed = path, False
        self._header, self._moves = Header(), list[SavedMove]()

    def read(self) -> tuple[Header, list[SavedMove]]:
        # A stop may have cut the last line short, and that has no end.
        lines = read_text(self.path, _LARGEST_FILE).split("\n")[:-1]
        try:
            header, *moves = map(json.loads, lines)
            require_known_version(self.path, "live game", header.pop("format"), _FORMAT)
            return header, list(map(SavedMove.parse, moves))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SparringError(f"{self.path} is damaged, so its game cannot go on.") from None

    def keep(self, header: Header, moves: Sequence[SavedMove]) -> None:
        """Bring the file up to date. If that fails, it says so once, and the game goes on."""
        try:
            self._write(header, list(moves))
            self._header, self._moves, self.has_failed = header, list(moves), False
        except SparringError as error:
            if not self.has_failed:
                notify(f"{error} The game goes on, but a stop would lose it.")
            self._header, self.has_failed = {}, True

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def _write(self, header: Header, moves: list[SavedMove]) -> None:
        written = len(self._moves)
        if header == self._header and moves[:written] == self._moves and self.path.exists():
            if new := _lines([move.to_dict() for move in moves[written:]]):
                with explained("write", self.path), self.path.open("a", encoding="utf-8") as file:
                    file.write(new)
                    file.flush()
                    os.fsync(file.fileno())
            return
        with explained("make", self.path.parent):
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_text(self.path, _lines([{"format": _FORMAT} | header, *(x.to_dict() for x in moves)]))


def _lines(entries: list[dict[str, Any]]) -> str:
    return "".join(f"{json.dumps(entry)}\n" for entry in entries)
