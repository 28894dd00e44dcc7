"""Messages about what is going on. They go to standard error, and results to standard output."""

import sys

from sparring.base.streams import Forgiving


def notify(message: str) -> None:
    if sys.stderr is not None:  # as under pythonw, or after 2>&-
        print(message, file=Forgiving(sys.stderr), flush=True)
