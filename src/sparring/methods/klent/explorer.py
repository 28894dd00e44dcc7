"""How KLENT plays in training: it draws from its policy, tilted towards the better moves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Int64

from sparring.games.protocol import Actions, Games, Indices
from sparring.learning.experience.frames import Stacks
from sparring.learning.schedules import Clock
from sparring.methods.explorer import TrainingPlayer
from sparring.methods.klent.experience import Choice, SelfPlay
from sparring.methods.klent.settings import KLENTSettings

ByMove = Float[np.ndarray, " legal"]
"""The legal moves of a batch, one position after another."""


class Opinion(NamedTuple):
    logits: Float32[np.ndarray, "some actions"]
    advantages: Float32[np.ndarray, "some actions"]
    values: Float32[np.ndarray, "some 2 seats"]  # from the mover's on


class Improver(TrainingPlayer[KLENTSettings, SelfPlay]):
    def __init__(
        self,
        settings: KLENTSettings,
        experience: SelfPlay,
        rng: np.random.Generator,
        predict: Callable[[Stacks], Opinion],
    ) -> None:
        super().__init__(settings, experience, rng)
        self._predict = predict

    def choose(self, games: Games, which: Indices) -> Actions:
        decisions, spec = self.experience.decisions.of(which), games.spec
        opinion, (rows, actions) = self._predict(decisions.stacks), decisions.mask.nonzero()
        kinds = decisions.stacks[-1][rows, -1, actions, 0] if spec.has_slots else 0 * rows
        advantages, now = opinion.advantages[rows, actions], self.experience.now
        pulls = self.settings.entropy.at(*now), self.settings.caution
        odds = improved(rows, opinion.logits[rows, actions], advantages, kinds, *pulls)
        drawn = _best_in_rows(rows, np.log(odds.clip(1e-30)) + self.rng.gumbel(size=len(rows)))
        policy = np.zeros(decisions.mask.shape, np.float32)
        policy[rows, actions] = odds
        order = (np.arange(spec.seats) - games.turn.player[which, None, None]) % spec.seats
        by_seat = np.take_along_axis(opinion.values, order, axis=-1)
        advantage = advantages[drawn] - np.bincount(rows, odds * advantages)
        self.experience.note(which, Choice(policy, by_seat, advantage))
        return actions[drawn]

    def metrics(self, now: Clock) -> dict[str, float]:
        return {"entropy_weight": self.settings.entropy.at(*now)}


def improved(
    rows: Int64[np.ndarray, " legal"],
    logits: ByMove,
    advantages: ByMove,
    kinds: Int64[np.ndarray, " legal"],
    entropy: float,
    caution: float,
) -> ByMove:
    """Return the policy that gains most, less its distances from the old one and from a spread.

    That spread gives each kind of move an equal share, or 70 walls would crowd out 3 steps.
    """
    families = rows * (int(kinds.max()) + 1) + kinds
    spread = -np.log(np.bincount(families)[families])
    scores = (advantages + caution * logits + entropy * spread) / (caution + entropy)
    odds = np.exp(scores - scores[_best_in_rows(rows, scores)][rows])
    return odds / np.bincount(rows, odds)[rows]


def _best_in_rows(rows: Int64[np.ndarray, " legal"], scores: ByMove) -> Indices:
    scores, starts = np.nan_to_num(scores), np.flatnonzero(np.diff(rows, prepend=-1))
    is_best = scores == np.maximum.reduceat(scores, starts)[rows]
    return np.maximum.reduceat(is_best * np.arange(len(rows)), starts)
