"""What is known about this process: whose it is, and which signals ask it to end."""

import signal
import sys
import time

HANG_UP = getattr(signal, "SIGHUP", None)
"""The terminal has closed. Windows has no such signal."""

_NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"
STOP_SIGNALS = tuple(signal.Signals[name] for name in _NAMES if hasattr(signal, name))

_is_for_one_run = False
_started: float | None = time.monotonic()  # near enough, as this is among the first imports


def dedicate_to_one_run() -> None:
    """Say that nothing else will need JAX here, unless a program that uses it has called us."""
    global _is_for_one_run
    _is_for_one_run = "jax" not in sys.modules


def is_for_one_run() -> bool:
    return _is_for_one_run


def take_startup_seconds() -> float:
    """Return how long a process that is for one run has been going. A later call gets 0."""
    global _started
    started, _started = _started, None
    return time.monotonic() - started if started and _is_for_one_run else 0


def is_interactive() -> bool:
    """Return whether a person has work in it, at a prompt or in a notebook."""
    return hasattr(sys, "ps1") or bool(sys.flags.interactive) or "ipykernel" in sys.modules
