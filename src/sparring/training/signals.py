"""Holding SIGINT and SIGTERM back until the run has saved."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_absorbing = threading.Event()


def absorb_signals() -> None:
    """For a child, which reports to its parent once it has saved. The parent delivers them."""
    _absorbing.set()


@contextmanager
def deferring_signals(on_signal: Callable[[], None]) -> Iterator[None]:
    """Call `on_signal` at the first signal, and deliver that signal when the block ends.

    Another, a second or more later, acts at once. Any sooner is an echo: wrappers such as
    `timeout` pass on a signal that the whole process group has already had.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[tuple[int, float]] = []

    def hold(number: int, _frame: Any) -> None:
        if not received:
            received.append((number, time.monotonic()))
            on_signal()
        elif time.monotonic() - received[0][1] >= 1 and not _absorbing.is_set():
            deliver(number)

    def deliver(number: int | None) -> None:
        for held, handler in earlier.items():
            signal.signal(held, signal.SIG_DFL if handler is None else handler)
        if number is not None:
            signal.raise_signal(number)

    earlier = {number: signal.signal(number, hold) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except BaseException:
        deliver(None)
        raise
    deliver(received[0][0] if received and not _absorbing.is_set() else None)
