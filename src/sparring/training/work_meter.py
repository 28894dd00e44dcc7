"""Time as a count of estimated work, so that the same command gives the same bits."""

from math import log

import numpy as np

from sparring.games.protocol import Games
from sparring.learning.schedules import Clock
from sparring.methods.learner import Learner
from sparring.storage.archive import State

# The cost of a move changes within a game, and as play improves. So one position is counted every
# so many steps, and the estimate is renewed from the mean of several.
_STEPS_A_SAMPLE, _SAMPLES_AN_ESTIMATE = 512, 16
# Estimates move in notches, since the order of a game's sets can change a count a little.
_NOTCH = 1.06


class WorkMeter:
    """Adds up what the steps of training are estimated to take. It reads no clock."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._microseconds, self._steps = 0.0, 0
        self._samples: list[list[float]] = []  # of a move's cost, and that of its labels

    def add_step(self, games: Games, learner: Learner, now: Clock) -> None:
        """Count a step of the batch, before it is played."""
        before, self._steps = self._steps, self._steps + games.count
        labellers = learner.experience.layout.labellers.values()
        for number in range(-(-before // _STEPS_A_SAMPLE), -(-self._steps // _STEPS_A_SAMPLE)):
            game = number % games.count
            labelling = sum(each.microseconds(games, game, now) for each in labellers)
            self._samples.append([games.move_microseconds(game), labelling])
        # Early on, costs change quickly, and a wrong estimate may be far out.
        if len(self._samples) >= min(_SAMPLES_AN_ESTIMATE, before // _STEPS_A_SAMPLE // 4 + 1):
            move, labelling = np.mean(self._samples, axis=0)
            new = learner.pace_for(move, games.copy_microseconds()) + labelling
            if not self._microseconds / _NOTCH < new < self._microseconds * _NOTCH:
                self._microseconds = _NOTCH ** round(log(new, _NOTCH))
            self._samples = []
        self.seconds += games.count * self._microseconds / 1e6

    def state(self) -> State:
        counts = {"steps": self._steps, "samples": self._samples}
        return {"seconds": self.seconds, "microseconds": self._microseconds, **counts}

    def restore(self, state: State) -> None:
        self.seconds, self._microseconds = state["seconds"], state["microseconds"]
        self._steps, self._samples = state["steps"], state["samples"]
