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
from sparring.play.players.player import Player

S = TypeVar("S", bound=AgentSettings)
E = TypeVar("E", bound=Experience)


class TrainingPlayer(Player, Generic[S, E]):
    """It shares its learner's generator, and its frames are those that experience keeps."""

    greedy: Bool[np.ndarray, " streams"] | None = None  # where it is to play its best move

    def __init__(self, settings: S, experience: E, rng: np.random.Generator) -> None:
        self.settings, self.experience, self.rng = settings, experience, rng

    def unless_greedy(self, decisions: Decisions, outputs: Logits, actions: Actions) -> Actions:
        """Return the actions, but the best by `outputs` where it is not to explore."""
        if self.greedy is None:
            return actions
        best = best_legal(outputs, decisions.mask)
        return np.where(self.greedy[decisions.streams], best, actions)

    def metrics(self, now: Clock) -> dict[str, float]:
        """Return how much it explores now."""
        return {}


class Explorer(TrainingPlayer[S, E]):
    """Chooses from one look at the network's outputs."""

    def __init__(
        self, settings: S, experience: E, rng: np.random.Generator, predict: Callable[..., Logits]
    ) -> None:
        super().__init__(settings, experience, rng)
        self.predict = predict

    def choose(self, games: Games, which: Indices) -> Actions:
        decisions = self.experience.decisions.of(which)
        outputs = self.outputs(decisions)
        return self.unless_greedy(decisions, outputs, self.explore(decisions, outputs))

    def outputs(self, decisions: Decisions) -> Logits:
        """Return the network's logits or Q-values."""
        return self.predict(decisions.stacks)

    @abstractmethod
    def explore(self, decisions: Decisions, outputs: Logits) -> Actions:
        """Return a legal move for each decision."""
