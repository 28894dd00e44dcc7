"""How BDPI explores: by its actor's distribution, or by following one critic for each episode."""

from typing import Any

import numpy as np

from sparring.games.protocol import Actions, Indices, best_legal
from sparring.learning.experience.streams import Decisions, Experience
from sparring.learning.exploration import Logits, explore, sample_softmax
from sparring.learning.schedules import Clock
from sparring.methods.bdpi.settings import BDPISettings
from sparring.methods.explorer import Explorer
from sparring.storage.archive import State


class BDPIExplorer(Explorer[BDPISettings, Experience]):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._followed = np.zeros(self.experience.layout.streams, np.int64)  # each one's critic
        self._episodes = -self.experience.layout.games  # that have ended: none before the first

    def outputs(self, decisions: Decisions) -> Logits:
        if self.settings.has_actor:
            return self.predict(decisions.stacks)
        return self.predict(decisions.stacks, self._followed[decisions.streams])

    def explore(self, decisions: Decisions, outputs: Logits) -> Actions:
        mask = decisions.mask
        if self.settings.has_actor:
            sharpness = self.settings.sharpness.at(*self.experience.now)
            return sample_softmax(self.rng, sharpness * outputs, mask)
        if self.settings.acting == "epsilon-greedy":
            return explore(self.rng, outputs, mask, self._exploration(), noise=0)
        # The Gumbel-max trick, in a form that holds at a temperature of 0.
        return best_legal(outputs + self._exploration() * self.rng.gumbel(size=mask.shape), mask)

    def _exploration(self) -> float:
        settings = self.settings
        first = settings.epsilon if settings.acting == "epsilon-greedy" else settings.temperature
        return first * settings.decay**self._episodes

    def begin_episodes(self, streams: Indices) -> None:
        self._followed[streams] = self.rng.integers(self.settings.critics, size=len(streams))
        self._episodes += len(streams) // self.experience.layout.spec.seats

    def metrics(self, now: Clock) -> dict[str, float]:
        name = "temperature" if self.settings.acting == "softmax" else "epsilon"
        return {} if self.settings.has_actor else {name: self._exploration()}

    def state(self) -> State:
        return {"followed": self._followed, "episodes": self._episodes}

    def restore(self, state: State) -> None:
        self._followed[:], self._episodes = state["followed"], state["episodes"]
