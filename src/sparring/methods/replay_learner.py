"""What the learners that draw from replay share."""

from abc import abstractmethod
from typing import TypeVar

import numpy as np

from sparring.learning.experience.replay_experience import ReplayExperience
from sparring.learning.schedules import Clock
from sparring.methods.learner import Learner
from sparring.methods.settings import ReplaySettings
from sparring.storage.archive import State

R = TypeVar("R", bound=ReplaySettings)


class ReplayLearner(Learner[R, ReplayExperience]):
    """Learns in rounds, one every `learn_every` steps."""

    _rounds = 0

    def learn(self, now: Clock) -> None:
        while self._rounds < (now.step - self.settings.warmup) // self.settings.learn_every:
            self._rounds += 1
            self.start_round(now)

    @abstractmethod
    def start_round(self, now: Clock) -> None: ...

    def sample(self, count: int, ended: bool = False) -> np.ndarray | None:
        """Draw rows of replay. Return None while any process has none to draw."""
        rows = self.experience.replay.sample(self.rng, count, ended, self.number)
        return rows if self.team.all(rows is not None) else None

    def state(self) -> State:
        return super().state() | {"rounds": self._rounds}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._rounds = state["rounds"]
