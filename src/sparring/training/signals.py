"""Holding back the signals that end a process, until the run has saved."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sparring.runtime.process import HANG_UP, STOP_SIGNALS
from sparring.usercode.watchdog import hurried_by

_absorbing = threading.Event()


def absorb_signals() -> None:
    """Let a child report to its parent once it has saved. The parent delivers the signals."""
    _absorbing.set()


@contextmanager
def deferring_signals(on_signal: Callable[[], None]) -> Iterator[None]:
    """Call `on_signal` at the first signal, and deliver that signal when the block ends.

    Another, a second or more later, acts at once. Any sooner is an echo: wrappers such as
    `timeout` pass on a signal that the whole process group has already had. A closing terminal is
    never a sign of impatience.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[tuple[int, float]] = []

    def hold(number: int, _frame: Any) -> None:
        if not received:
            received.append((number, time.monotonic()))
            on_signal()
        elif (
            time.monotonic() - received[0][1] >= 1 and number != HANG_UP and not _absorbing.is_set()
        ):
            deliver(number)

    def deliver(number: int | None) -> None:
        for held, handler in earlier.items():
            signal.signal(held, signal.SIG_DFL if handler is None else handler)
        if number is not None:
            signal.raise_signal(number)

    earlier = {number: signal.signal(number, hold) for number in filter(_is_ours, STOP_SIGNALS)}
    try:
        with hurried_by(earlier, lambda: bool(received)):
            yield
    except BaseException:
        deliver(None)
        raise
    deliver(received[0][0] if received and not _absorbing.is_set() else None)


def _is_ours(number: int) -> bool:
    """Return whether to handle it. `nohup` ignores SIGHUP, and a program may use it itself."""
    return number in (signal.SIGINT, signal.SIGTERM) or signal.getsignal(number) == signal.SIG_DFL
