"""How DQN explores: random moves, noise on its values, and random openings."""

from typing import Any

import numpy as np

from sparring.base.archive import State
from sparring.games.protocol import Actions, Indices
from sparring.learning.experience.streams import Decisions, Experience
from sparring.learning.exploration import Logits, explore
from sparring.learning.schedules import Clock
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.explorer import Explorer


class EpsilonGreedy(Explorer[DQNSettings, Experience]):
    """The members of an ensemble take turns at the games."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._opening_moves_left = np.zeros(self.experience.layout.streams, np.int64)

    def outputs(self, decisions: Decisions) -> Logits:
        q_values, members = self.predict(decisions.stacks), self.settings.members
        if members == 1:
            return q_values
        games = decisions.streams // self.experience.layout.spec.seats
        return q_values[np.arange(len(games)), games % members]

    def explore(self, decisions: Decisions, outputs: Logits) -> Actions:
        settings, (streams, _, mask, stuck) = self.settings, decisions
        epsilon: Any = settings.epsilon.at(*self.experience.now)
        noise: Any = settings.noise.at(*self.experience.now)
        if settings.opening_moves:
            epsilon = np.where(self._opening_moves_left[streams] > 0, 1, epsilon)
            self._opening_moves_left[streams] -= 1
        if stuck.any():
            epsilon = np.maximum(epsilon, stuck * settings.stuck_epsilon)
            noise = np.maximum(noise, stuck * settings.stuck_noise)
        return explore(self.rng, outputs, mask, epsilon, noise)

    def begin_episodes(self, streams: Indices) -> None:
        if most := self.settings.opening_moves:
            self._opening_moves_left[streams] = self.rng.integers(most + 1, size=len(streams))

    def metrics(self, now: Clock) -> dict[str, float]:
        return {"epsilon": self.settings.epsilon.at(*now)}

    def state(self) -> State:
        return {"opening_moves_left": self._opening_moves_left}

    def restore(self, state: State) -> None:
        self._opening_moves_left[:] = state["opening_moves_left"]
