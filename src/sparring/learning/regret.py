"""The maths of CFR and of best responses, over a game in sequence form."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int64

from sparring.games.tree import GameTree

BySequence = Float64[np.ndarray, " sequences"]
"""A strategy holds each action's probability. A plan multiplies in the seat's earlier ones."""


class Level(NamedTuple):
    """The decisions of one seat at one depth."""

    decisions: slice
    sequences: slice
    starts: Int64[np.ndarray, " decisions"]  # of each, among those sequences


class SequenceForm:
    def __init__(self, tree: GameTree) -> None:
        self.tree, self.seats = tree, tree.ends.shape[1]
        firsts = np.searchsorted(tree.decision, np.arange(len(tree.view) + 1))
        self.levels: list[list[Level]] = [[] for _ in range(self.seats)]  # by seat and depth
        start = 0
        for (seat, _), own in groupby(zip(tree.seat.tolist(), tree.depth.tolist(), strict=True)):
            end = start + len(list(own))
            spans = slice(start, end), slice(firsts[start], firsts[end])
            self.levels[seat].append(Level(*spans, firsts[start:end] - firsts[start]))
            start = end
        self._starts, self._owner = firsts[:-1], tree.decision[self.seats :].astype(np.int64)
        self._before = np.append(np.zeros(self.seats, int), tree.parent[self._owner])
        self._ends = tree.ends.T.astype(np.int64, order="C")
        self.seat = np.append(np.arange(self.seats), tree.seat[self._owner])

    def strategy(self, weights: BySequence) -> BySequence:
        """Play in proportion to the positive weights, or evenly where there are none."""
        positive, ones = np.maximum(weights, 0), np.ones(self.seats)
        totals = np.add.reduceat(positive, self._starts)[self._owner]
        evenly = 1 / np.bincount(self._owner)[self._owner]
        return np.append(ones, np.divide(positive[self.seats :], totals, evenly, where=totals > 0))

    def plan(self, strategy: BySequence) -> BySequence:
        plan = strategy.copy()
        for level in (level for levels in self.levels for level in levels):
            plan[level.sequences] *= plan[self._before[level.sequences]]
        return plan

    def values(
        self, seat: int, plan: BySequence, strategy: BySequence | None, paid: np.ndarray
    ) -> tuple[BySequence, BySequence]:
        """Return a seat's counterfactual values: of its sequences, and of the decision of each.

        The others follow the `plan`, and it the `strategy`, or without one its best response.
        """
        for other in (other for other in range(self.seats) if other != seat):
            paid = paid * plan[self._ends[other]]
        values = np.bincount(self._ends[seat], paid, len(plan))
        of_decisions = np.zeros(len(self.tree.view) + 1)  # the last is for the empty sequences
        for decisions, sequences, starts in reversed(self.levels[seat]):
            if strategy is None:
                own = np.maximum.reduceat(values[sequences], starts)
            else:
                own = np.add.reduceat(values[sequences] * strategy[sequences], starts)
            of_decisions[decisions] = own
            np.add.at(values, self.tree.parent[decisions], own)
        return values, of_decisions[self.tree.decision]

    def regrets(self, seat: int, strategy: BySequence, plan: BySequence) -> BySequence:
        """Return what each of a seat's actions would gain over its strategy."""
        values, usual = self.values(seat, plan, strategy, self.tree.returns[:, seat])
        values[seat] = 0
        return values - usual

    def action_values(self, strategy: BySequence) -> tuple[BySequence, BySequence]:
        """Return each action's expected return, and how likely luck and the others make it."""
        plan, seats, tree = self.plan(strategy), range(self.seats), self.tree
        sums = sum(self.values(x, plan, strategy, tree.returns[:, x])[0] for x in seats)
        reach = np.sum([self.values(x, plan, strategy, tree.chance)[0] for x in seats], axis=0)
        return sums / reach.clip(1e-300), reach

    def exploitability(self, strategy: BySequence) -> float:
        """Return what a best response gains, as the mean over the seats: NashConv over seats."""
        plan, gain = self.plan(strategy), 0.0
        for seat, paid in enumerate(self.tree.returns.T):
            best, usual = (self.values(seat, plan, x, paid)[0][seat] for x in (None, strategy))
            gain += best - usual
        return max(float(gain) / self.seats, 0.0)


def discounted(regrets: BySequence, iteration: int) -> BySequence:
    """Keep t^1.5 / (t^1.5 + 1) of a positive regret, and half of a negative one."""
    return regrets * np.where(regrets > 0, iteration**1.5 / (iteration**1.5 + 1), 0.5)
