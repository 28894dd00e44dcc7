"""Time on the clock. Whatever lets the clock shape a run reads it here."""

from time import monotonic


class Stopwatch:
    def __init__(self, seconds: float = 0) -> None:
        """Start it at this reading."""
        self._origin = monotonic() - seconds

    @property
    def seconds(self) -> float:
        return monotonic() - self._origin

    def add(self, seconds: float) -> None:
        """Count time that passed elsewhere, such as before a resume."""
        self._origin -= seconds
