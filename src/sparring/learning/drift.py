"""Noticing from returns alone that a game has changed."""

from collections import deque
from statistics import fmean, stdev

import numpy as np
from jaxtyping import Float64

from sparring.storage.archive import State

_FEWEST_EPISODES = 8  # in one reading
_FEWEST_TO_COMPARE_WITH = 4
# Of the range of all readings. Or else the first slip of a perfect player would count as a change.
_LEAST_SPREAD = 0.03


class MovingAverages:
    """Over readings, each the mean return of the episodes that ended in a stretch of steps."""

    def __init__(self, reading_steps: int, short_window: int, long_window: int) -> None:
        self._reading_steps, self._short_window = reading_steps, short_window
        self._readings: deque[float] = deque(maxlen=long_window)
        self.count = 0  # of all readings so far
        self._range: list[float] = []
        self._starts_afresh = False
        self._since, self._sum, self._episodes = 0, 0.0, 0  # of the reading under way

    def add(self, returns: Float64[np.ndarray, " some"], step: int) -> bool:
        """Take in the episodes that have just ended, and say whether that completes a reading."""
        if not len(returns):
            return False
        self._sum += float(returns.sum())
        self._episodes += len(returns)
        if step - self._since < self._reading_steps or self._episodes < _FEWEST_EPISODES:
            return False
        while self._starts_afresh and len(self._readings) > 1:
            self._readings.popleft()
        self._starts_afresh = False
        self._readings.append(self._sum / self._episodes)
        extremes = [*self._range, self._readings[-1]]
        self._range = [min(extremes), max(extremes)]
        self._since, self._sum, self._episodes = step, 0.0, 0
        self.count += 1
        return True

    @property
    def short(self) -> float:
        return fmean(list(self._readings)[-self._short_window :])

    @property
    def long(self) -> float:
        return fmean(self._readings)

    def has_dropped(self, by: float, in_spreads: bool) -> bool:
        """Test for a drop, by the standard deviation of the readings before the short window."""
        before = list(self._readings)[: -self._short_window]
        if not in_spreads:
            return self.short - self.long < -by
        if len(before) < _FEWEST_TO_COMPARE_WITH:
            return False
        spread = max(stdev(before), _LEAST_SPREAD * (self._range[1] - self._range[0]))
        return spread > 0 and self.short - self.long < -by * spread

    def start_afresh(self) -> None:
        """Forget the level before a drop, so that it is not noticed twice.

        That happens at the next reading, so the log shows the averages that gave the drop away.
        """
        self._starts_afresh = True

    def state(self) -> State:
        return {
            "readings": list(self._readings),
            "count": self.count,
            "range": self._range,
            "starts_afresh": self._starts_afresh,
            "under_way": [self._since, self._sum, self._episodes],
        }

    def restore(self, state: State) -> None:
        self._readings.clear()
        self._readings.extend(state["readings"])
        self.count, self._range = state["count"], state["range"]
        self._starts_afresh = state["starts_afresh"]
        self._since, self._sum, self._episodes = state["under_way"]
