"""Time as a count of estimated work, so that the same command gives the same bits."""

from math import log

from sparring.base.archive import State
from sparring.games.protocol import Games
from sparring.learning.schedules import Clock
from sparring.methods.learner import Learner

_ESTIMATES = 30  # over a run, since the cost of a move changes as play improves
# Estimates move in notches, since the order of a game's sets can change a count a little.
_NOTCH = 1.06


class WorkMeter:
    """Adds up what the steps of training are estimated to take. It reads no clock."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._microseconds, self._estimates = 0.0, 0

    def add_step(self, games: Games, learner: Learner, progress: float, now: Clock) -> None:
        """Count a step of the batch, before it is played."""
        if (due := 1 + int(progress * _ESTIMATES)) > self._estimates:
            move, labellers = games.move_microseconds(), learner.experience.layout.labellers
            labelling = sum(each.microseconds(move, now) for each in labellers.values())
            new = learner.step_microseconds(move, games.copy_microseconds()) + labelling
            if not self._microseconds / _NOTCH < new < self._microseconds * _NOTCH:
                self._microseconds = _NOTCH ** round(log(new, _NOTCH))
            self._estimates = due
        self.seconds += games.count * self._microseconds / 1e6

    def state(self) -> State:
        return {
            "seconds": self.seconds,
            "microseconds": self._microseconds,
            "estimates": self._estimates,
        }

    def restore(self, state: State) -> None:
        self.seconds, self._microseconds = state["seconds"], state["microseconds"]
        self._estimates = state["estimates"]
