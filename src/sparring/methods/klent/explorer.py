"""How KLENT plays in training: it draws from its policy, tilted towards the better moves."""

from typing import NamedTuple, Protocol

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


class Forward(Protocol):
    def opinion(self, stacks: Stacks) -> Opinion: ...

    def shaped_values(self, stacks: Stacks) -> Float32[np.ndarray, "some seats"]:
        """Return them from the mover's on. It reads no slots."""


class Improver(TrainingPlayer[KLENTSettings, SelfPlay]):
    def __init__(
        self,
        settings: KLENTSettings,
        experience: SelfPlay,
        rng: np.random.Generator,
        network: Forward,
    ) -> None:
        super().__init__(settings, experience, rng)
        self._network = network

    def choose(self, games: Games, which: Indices) -> Actions:
        decisions, spec = self.experience.decisions.of(which), games.spec
        opinion, (rows, actions) = self._network.opinion(decisions.stacks), decisions.mask.nonzero()
        kinds = decisions.stacks[-1][rows, -1, actions, 0] if spec.has_slots else 0 * rows
        advantages, now = opinion.advantages[rows, actions], self.experience.now
        logits = opinion.logits[rows, actions]
        pulls = self.settings.entropy.at(*now), self.settings.caution
        odds = improved(rows, logits, advantages, kinds, *pulls)
        if self.settings.afterstates:
            advantages = self._looked_at(games, which, rows, actions, odds)
            odds = improved(rows, logits, advantages, kinds, *pulls)
        drawn = _best_in_rows(rows, self._noisy(odds))
        policy = np.zeros(decisions.mask.shape, np.float32)
        policy[rows, actions] = odds
        order = (np.arange(spec.seats) - games.turn.player[which, None, None]) % spec.seats
        by_seat = np.take_along_axis(opinion.values, order, axis=-1)
        advantage = advantages[drawn] - np.bincount(rows, odds * advantages)
        self.experience.note(which, Choice(policy, by_seat, advantage))
        return actions[drawn]

    def _noisy(self, odds: ByMove) -> ByMove:
        """Return scores whose order is a draw without replacement."""
        return np.log(odds.clip(1e-30)) + self.rng.gumbel(size=len(odds))

    def _looked_at(
        self, games: Games, which: Indices, rows: Indices, actions: Actions, odds: ByMove
    ) -> ByMove:
        """Return each move's worth, from the positions that the likeliest ones lead to."""
        counts, order = np.bincount(rows), np.lexsort((-self._noisy(odds), rows))
        ranks = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
        tried = order[(ranks < self.settings.afterstates) & (counts[rows] > 1)]
        worth = np.full(len(rows), np.inf)
        if len(tried):
            worth[tried] = self._worth(games, which[rows[tried]], actions[tried])
        # Those that were not tried count as the worst that was.
        lowest = np.where(counts > 1, np.minimum.reduceat(worth, counts.cumsum() - counts), 0)
        return np.where(np.isinf(worth), lowest[rows], worth)

    def _worth(self, games: Games, tables: Indices, actions: Actions) -> np.ndarray:
        settings, steps = (
            self.settings,
            games.afterstates(tables, actions, int(self.rng.integers(2**62))),
        )
        values = self._network.shaped_values(tuple(x[:, None] for x in steps.observation))
        each, mover = np.arange(len(tables)), games.turn.player[tables]
        later = values[each, (mover - steps.player) % values.shape[1]] * steps.mask.any(axis=-1)
        reward = steps.reward[each, mover].clip(*settings.reward_range) * settings.reward_scale
        return reward + settings.gamma * later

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
