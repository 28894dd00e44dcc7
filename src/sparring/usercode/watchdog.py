"""Noticing that a game in this process is stuck, saying where, and ending the wait for it.

A call only leaves a mark, which a thread looks at a few times a second. That thread cannot run
while compiled code keeps Python's global lock, so only a worker guards against such a game.
"""

import ctypes
import linecache
import os
import re
import signal
import socket
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import FrameType

from sparring.runtime.errors import GameError
from sparring.runtime.output import notify
from sparring.runtime.process import is_interactive

_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_UNTIL_NOTICE = 15.0
_SECONDS_WHEN_HURRIED = 3.0
_SECONDS_TO_GIVE_WAY = 5.0
_TIMES_THE_LONGEST = 3  # a slow game is not a stuck one, so its earlier calls raise the bar

_DEBUGGERS_AND_PROMPTS = re.compile(r"(bdb|pdb|pydevd|_pydevd_bundle|debugpy|getpass)\b")
_READS_THE_KEYBOARD = re.compile(r"(?<![\w.])input\(|\bsys\.stdin\b")
_OURS = str(Path(__file__).parent.parent) + os.sep

_hurries: list[Callable[[], bool]] = []


class _Interruption(BaseException):
    """Not an Exception, which the game might catch."""


class Watchdog:
    """`with watchdog:` goes around work that calls a game. Without a timeout, it does nothing."""

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout or 0.0
        self._call: tuple[int] | None = None  # the caller's thread, in a new tuple for each call
        self._verdict = ""
        self._closed = threading.Event()
        if timeout:
            _prepare_to_wake()
            threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def __enter__(self) -> None:
        self._call = (threading.get_ident(),)

    def __exit__(self, *_: object) -> None:
        self._call = None
        if self._verdict:  # whatever the game has made of the interruption
            verdict, self._verdict = self._verdict, ""
            raise GameError(verdict) from None

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        longest = 0.0
        while not self._closed.wait(_SECONDS_BETWEEN_LOOKS):
            if call := self._call:
                longest = max(longest, self._follow(call, _TIMES_THE_LONGEST * longest))

    def _looks_at(self, call: tuple[int]) -> Iterator[float]:
        """Return how long it has lasted. It counts looks, as a suspended process is not stuck."""
        seconds = 0.0
        while not self._closed.wait(_SECONDS_BETWEEN_LOOKS) and self._call is call:
            yield (seconds := seconds + _SECONDS_BETWEEN_LOOKS)

    def _follow(self, call: tuple[int], usual: float) -> float:
        """Follow a call until it ends, and return the longest that the game kept it waiting."""
        busy = waited = longest = 0.0
        has_told, entry = False, None
        for _ in self._looks_at(call):
            if not (stack := _stack_of(*call)):
                break
            if entry != (entry := _entry_of(stack)):  # it has answered, or this is our own work
                busy, waited, has_told = 0.0, 0.0, False
            waited += _SECONDS_BETWEEN_LOOKS
            if not _waits_for_a_person(stack):
                busy += _SECONDS_BETWEEN_LOOKS
            longest = max(longest, busy)
            if waited >= max(_SECONDS_WHEN_HURRIED, usual) and _is_hurried():
                self._end(call, f"{_silence(waited, stack)} It was told to stop.")
            elif busy >= self._timeout:
                advice = "If the game is that slow, raise game.timeout."
                self._end(call, f"{_silence(self._timeout, stack)} {advice}")
            elif busy >= max(_SECONDS_UNTIL_NOTICE, usual) and not has_told:
                has_told = True
                notify(f"{_silence(busy, stack)} Waiting up to game.timeout = {self._timeout:g}.")
        return longest

    def _end(self, call: tuple[int], verdict: str) -> None:
        if self._call is not call:
            return
        self._verdict = verdict
        _interrupt(*call)
        for seconds in self._looks_at(call):
            if seconds == _SECONDS_TO_GIVE_WAY:  # it is in compiled code, or catches everything
                notify(f"Error: {verdict}\nThe game cannot be interrupted there.")
                if not is_interactive():
                    os._exit(2)  # a kill at any moment harms no file
            _interrupt(*call)


@contextmanager
def watched(timeout: float | None) -> Iterator[None]:
    """Watch a block with a watchdog of its own."""
    with closing(Watchdog(timeout)) as watchdog, watchdog:
        yield


@contextmanager
def hurried_by(numbers: Collection[int], has_come: Callable[[], bool]) -> Iterator[None]:
    """Let one of these signals cut short the wait for a stuck game, within the block.

    `has_come` is what their handler knows, but Python runs no handler while the game is in compiled
    code. It does write each signal's number to a socket at once.
    """
    reader, writer = socket.socketpair()
    heard: set[int] = set()

    def is_hurried() -> bool:
        with suppress(OSError):
            heard.update(reader.recv(4096))
        return has_come() or not heard.isdisjoint(numbers)

    with reader, writer:
        reader.setblocking(False)
        writer.setblocking(False)
        if (earlier := signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)) != -1:
            signal.set_wakeup_fd(earlier)  # an event loop needs it more
        _hurries.append(is_hurried)
        try:
            yield
        finally:
            _hurries.remove(is_hurried)
            if earlier == -1:
                signal.set_wakeup_fd(-1)


def _is_hurried() -> bool:
    return any(is_hurried() for is_hurried in _hurries)


def _stack_of(thread: int) -> list[tuple[FrameType, int]]:
    """Return the game's frames and lines, innermost first, or ours if it has none in Python."""
    innermost = sys._current_frames().get(thread)
    stack = list(traceback.walk_stack(innermost)) if innermost else []
    for depth, (frame, _) in enumerate(stack):
        if frame.f_code.co_filename.startswith(_OURS):
            return stack[: depth or 1]
    return stack


def _entry_of(stack: list[tuple[FrameType, int]]) -> tuple[FrameType, int]:
    """Return what stays the same for as long as one call into the game lasts."""
    frame, _ = stack[-1]
    return frame, frame.f_lasti if frame.f_code.co_filename.startswith(_OURS) else 0


def _waits_for_a_person(stack: list[tuple[FrameType, int]]) -> bool:
    return any(
        _DEBUGGERS_AND_PROMPTS.match(frame.f_globals.get("__name__") or "")
        or _READS_THE_KEYBOARD.search(linecache.getline(frame.f_code.co_filename, line or 0))
        for frame, line in stack
    )


def _silence(seconds: float, stack: list[tuple[FrameType, int]]) -> str:
    """Name the user's innermost line, or for an installed game the innermost of that."""
    standard = sysconfig.get_path("stdlib"), "<frozen"

    def distance(place: tuple[FrameType, int]) -> int:
        file = place[0].f_code.co_filename
        is_installed = "site-packages" in file or "dist-packages" in file
        return 1 if is_installed else 2 if file.startswith(standard) else 0

    frame, line = min(stack, key=distance)
    return (
        f"The game gave no answer in {seconds:g} seconds. It is in {frame.f_code.co_name}() "
        f"({frame.f_code.co_filename}, line {line})."
    )


def _wake(_number: int, _frame: FrameType | None) -> None:
    """Do nothing. A waiting exception is raised in any Python code, which is all that it needs."""


def _prepare_to_wake() -> None:
    # Programs ignore SIGURG by default, so taking it changes nothing for them.
    if sys.platform != "win32" and signal.getsignal(signal.SIGURG) == signal.SIG_DFL:
        with suppress(ValueError):  # only the main thread may
            signal.signal(signal.SIGURG, _wake)


def _interrupt(thread: int) -> None:
    """Raise in a thread at its next line of Python. The signal ends a sleep, a read or a wait."""
    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
    raise_in(ctypes.c_ulong(thread), ctypes.py_object(_Interruption))
    if sys.platform != "win32" and signal.getsignal(signal.SIGURG) is _wake:
        signal.pthread_kill(thread, signal.SIGURG)
