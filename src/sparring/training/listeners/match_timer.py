"""Keeping track of the time that a match has taken, on the clock or counted."""

from heapq import heappushpop

from sparring.runtime.stopwatch import Stopwatch
from sparring.training.listeners.costs import Cost

_COMPILING_STEPS = 3


class MatchTimer:
    def __init__(self, cost: Cost, allowed: float, stopwatch: Stopwatch | None) -> None:
        """Without a stopwatch, each step counts as its estimate."""
        self._cost, self._allowed, self._stopwatch = cost, allowed, stopwatch
        self._started = stopwatch.seconds if stopwatch else 0.0
        self._slowest = [0.0] * _COMPILING_STEPS
        self._steps = 0
        self.seconds = 0.0

    @property
    def steady_seconds(self) -> float:
        """Its time without compiling, which says nothing of the next match.

        The few slowest steps on the clock count as the mean of the others.
        """
        if not self._stopwatch:
            return self.seconds
        others = self._steps - _COMPILING_STEPS
        return (self.seconds - sum(self._slowest)) * self._steps / others if others > 0 else 0

    def is_late_after_step(self, games: int) -> bool:
        """Count a step in which this many games moved, and return whether time is up."""
        self._steps += 1
        if self._stopwatch:
            before, self.seconds = self.seconds, self._stopwatch.seconds - self._started
            heappushpop(self._slowest, self.seconds - before)
        else:
            self.seconds += self._cost.of_step(games)
        return min(self.seconds, self.steady_seconds) >= self._allowed
