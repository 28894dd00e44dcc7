"""Refusing a job that cannot fit, before it takes any memory."""

import psutil

from sparring.base.errors import SparringError


def require_memory(needed: int, what: str, remedy: str) -> None:
    available = psutil.virtual_memory().available
    if needed > available:
        raise SparringError(
            f"{what} needs {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB is "
            f"available. {remedy}"
        )
