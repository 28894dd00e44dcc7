"""Standard output and error, whose reader may have gone: a pipe has closed, or the terminal."""

import errno
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any, TextIO

# EIO is from a terminal that has closed, and EINVAL is how Windows reports a broken pipe.
_NO_READER = {errno.EPIPE, errno.ECONNRESET, errno.EIO, errno.EBADF, errno.EINVAL}
_PATIENCE_SECONDS, _SECONDS_BETWEEN_REMINDERS = 3.0, 12.0
_BACK_TO_BACK_SECONDS, _SHORTEST_PATIENCE = 1.0, 0.5
_silence = {"began": 0.0, "ended": float("-inf")}  # of the latest blocks that said nothing


class Forgiving:
    """A text stream that drops what nobody is left to read. A full disk is still an error."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with self._unless_unread():
            try:
                self._stream.write(text)
            except UnicodeEncodeError as error:  # a pipe has the locale's encoding
                encoding = getattr(self._stream, "encoding", error.encoding)
                self._stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        with self._unless_unread():
            self._stream.flush()

    def isatty(self) -> bool:
        with self._unless_unread():
            return self._stream.isatty()
        return False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _unless_unread(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _NO_READER:
                raise
            # Or what is left in its buffer would fail again as Python exits, and set the status.
            with suppress(OSError):
                _lead_nowhere(self._stream.fileno())
        except ValueError:
            if not self._stream.closed:
                raise


def notify(message: str, end: str = "\n") -> None:
    """Say what is going on. Messages go to standard error, and results to standard output."""
    if sys.stderr is not None:  # as under pythonw, or after 2>&-
        print(message, end=end, file=Forgiving(sys.stderr), flush=True)


@contextmanager
def said_if_slow(doing: str, quiet: bool = False) -> Iterator[None]:
    """Say what the block is doing if it takes a few seconds, and now and then that it goes on.

    Blocks that follow each other share those seconds, as their user waits through them all.
    """
    is_done, has_said, start = Event(), Event(), time.monotonic()
    if start - _silence["ended"] > _BACK_TO_BACK_SECONDS:
        _silence["began"] = start
    patience = max(_PATIENCE_SECONDS - (start - _silence["began"]), _SHORTEST_PATIENCE)

    def keep_saying() -> None:
        wait, waited = min(patience, _PATIENCE_SECONDS), 0.0
        while not is_done.wait(wait):
            notify(f"{doing} ({waited + wait:.0f} s so far)" if waited else doing)
            has_said.set()
            wait, waited = _SECONDS_BETWEEN_REMINDERS, waited + wait

    if not quiet:
        Thread(target=keep_saying, daemon=True).start()
    try:
        yield
    finally:
        is_done.set()
        _silence["ended"] = float("-inf") if quiet or has_said.is_set() else time.monotonic()


@contextmanager
def forgiving_output() -> Iterator[None]:
    """Let a closed output stop nothing in the block, also where a game or a callback prints."""
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:  # the next file to be opened would take its number, and its output
            _lead_nowhere(descriptor)
    earlier = {name: getattr(sys, name) for name in ("stdout", "stderr")}
    ours = {
        name: Forgiving(stream)
        for name, stream in earlier.items()
        if stream is not None and not isinstance(stream, Forgiving)
    }
    for name, stream in ours.items():
        setattr(sys, name, stream)
    try:
        yield
    finally:
        for name, stream in ours.items():
            if getattr(sys, name) is stream:
                setattr(sys, name, earlier[name])
        for stream in ours.values():
            stream.flush()


def _lead_nowhere(descriptor: int) -> None:
    if (nowhere := os.open(os.devnull, os.O_RDWR)) == descriptor:
        os.set_inheritable(descriptor, True)
    else:
        os.dup2(nowhere, descriptor)
        os.close(nowhere)
