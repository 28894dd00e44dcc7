"""Messages about what is going on. They go to standard error, and results to standard output."""

import sys


def notify(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
