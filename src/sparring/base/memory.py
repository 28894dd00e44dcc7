"""Memory: refusing a job that cannot fit, and sparing the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from sparring.base.errors import SparringError


def require_memory(needed: int, what: str, remedy: str) -> None:
    available = psutil.virtual_memory().available
    if needed > available:
        raise SparringError(
            f"{what} needs {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB is "
            f"available. {remedy}"
        )


@contextmanager
def collector_paused() -> Iterator[None]:
    """For large imports, whose many lasting objects it would search again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
