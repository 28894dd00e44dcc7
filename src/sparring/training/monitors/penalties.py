"""Shortening returns once the game turns out to have a penalty that dwarfs its other rewards.

A return of several steps includes what later exploring moves cost, and one such penalty would make
every move on the way to it look ruinous.
"""

from collections.abc import Sequence
from typing import Any

from sparring.games.protocol import Actions, Games
from sparring.methods.settings import DWARFING, DWARFING_AT_THE_END
from sparring.storage.archive import State
from sparring.training.monitors.monitor import Monitor
from sparring.training.tally import Tally


class PenaltyMonitor(Monitor):
    def __init__(self, ruinous: float, learners: Sequence[Any]) -> None:
        self._ruinous, self._learners = ruinous, learners
        self._highest, self._has_met_one = 0.0, False

    def after_step(self, games: Games, actions: Actions, tally: Tally, step: int) -> None:
        if self._has_met_one:
            return
        rewards = games.turn.reward
        self._highest = max(self._highest, float(rewards.max()))
        if -rewards.min() < max(self._ruinous, DWARFING * self._highest):
            return
        limit = self._ruinous * (1 + (DWARFING_AT_THE_END / DWARFING - 1) * games.turn.terminated)
        self._has_met_one = bool((-games.spec.paid(rewards) >= limit).any())
        self._apply()

    def _apply(self) -> None:
        for learner in self._learners if self._has_met_one else ():
            learner.n_steps = 1

    def state(self) -> State:
        return {"highest": self._highest, "has_met_one": self._has_met_one}

    def restore(self, state: State) -> None:
        self._highest, self._has_met_one = state["highest"], state["has_met_one"]
        self._apply()
