"""The player through which a learner's network acts in training."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from jaxtyping import Bool

from sparring.games.protocol import Actions, Games, Indices, best_legal
from sparring.learning.experience.streams import Decisions, Experience
from sparring.learning.exploration import Logits
from sparring.learning.schedules import Clock
from sparring.methods.settings import AgentSettings
from sparring.players.player import Player

S = TypeVar("S", bound=AgentSettings)
E = TypeVar("E", bound=Experience)


class Explorer(Player, Generic[S, E]):
    """It shares its learner's generator, and its frames are those that experience keeps."""

    greedy: Bool[np.ndarray, " streams"] | None = None  # where it is to play its best move

    def __init__(
        self, settings: S, experience: E, rng: np.random.Generator, predict: Callable[..., Logits]
    ) -> None:
        self.settings, self.experience, self.rng, self.predict = settings, experience, rng, predict

    def choose(self, games: Games, which: Indices) -> Actions:
        decisions = self.experience.decisions.of(which)
        outputs = self.outputs(decisions)
        actions = self.explore(decisions, outputs)
        if self.greedy is None:
            return actions
        best = best_legal(outputs, decisions.mask)
        return np.where(self.greedy[decisions.streams], best, actions)

    def outputs(self, decisions: Decisions) -> Logits:
        """Return the network's logits or Q-values."""
        return self.predict(decisions.stacks)

    @abstractmethod
    def explore(self, decisions: Decisions, outputs: Logits) -> Actions:
        """Return a legal move for each decision."""

    def metrics(self, now: Clock) -> dict[str, float]:
        """Return how much it explores now."""
        return {}
