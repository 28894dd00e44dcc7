"""How DQN explores: random moves that may be held, noise on its values, and random openings."""

from typing import Any

import numpy as np
from jaxtyping import Bool

from sparring.games.protocol import Actions, Indices, random_legal
from sparring.learning.experience.streams import Decisions, Experience
from sparring.learning.exploration import Logits, explore
from sparring.learning.schedules import Clock
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.explorer import Explorer
from sparring.storage.archive import State

_HOLD_EXPONENT = 2  # as in the paper


class EpsilonGreedy(Explorer[DQNSettings, Experience]):
    """The members of an ensemble take turns at the games."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._opening_moves_left = np.zeros(self.experience.layout.streams, np.int64)
        self._held, self._holds_left = np.zeros((2, self.experience.layout.streams), np.int64)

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
        if settings.random_hold == 1:
            return explore(self.rng, outputs, mask, epsilon, noise)
        actions = explore(self.rng, outputs, mask, 0, noise)
        return np.where(self._is_holding(decisions, epsilon), self._held[streams], actions)

    def _is_holding(self, decisions: Decisions, epsilon: Any) -> Bool[np.ndarray, " games"]:
        """Go on with each random move while it is legal, and start new ones."""
        streams, _, mask, _ = decisions
        left = self._holds_left[streams] * mask[np.arange(len(mask)), self._held[streams]]
        if (starts := (left == 0) & (self.rng.random(len(mask)) < epsilon)).any():
            self._held[streams[starts]] = random_legal(self.rng, mask[starts])
            left[starts] = self.rng.zipf(_HOLD_EXPONENT, starts.sum()).clip(
                max=self.settings.random_hold
            )
        self._holds_left[streams] = np.maximum(left - 1, 0)
        return left > 0

    def begin_episodes(self, streams: Indices) -> None:
        self._holds_left[streams] = 0
        if most := self.settings.opening_moves:
            self._opening_moves_left[streams] = self.rng.integers(most + 1, size=len(streams))

    def metrics(self, now: Clock) -> dict[str, float]:
        return {"epsilon": self.settings.epsilon.at(*now)}

    def state(self) -> State:
        holds = [self._held, self._holds_left]
        return {"opening_moves_left": self._opening_moves_left, "holds": holds}

    def restore(self, state: State) -> None:
        self._opening_moves_left[:] = state["opening_moves_left"]
        self._held[:], self._holds_left[:] = state["holds"]
