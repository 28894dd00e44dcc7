"""Saying how far a playtest is. The clock decides when that is said, and nothing else."""

from threading import Event, Thread
from typing import Self

from sparring.runtime.output import notify

_SECONDS_BETWEEN = 5.0


class PlaytestProgress:
    """Announces each stage, and repeats its `status` from a thread, as one move may take long."""

    def __init__(self) -> None:
        self.status = ""
        self._is_over = Event()
        self._thread = Thread(target=self._repeat, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._thread.join()

    def begin(self, stage: str) -> None:
        self.status = "Still at it."
        notify(stage)

    def update(self, status: str) -> None:
        self.status = status

    def _repeat(self) -> None:
        while not self._is_over.wait(_SECONDS_BETWEEN):
            notify(f"  {self.status}")
