"""Figures with their intervals. Turns of one game go together, so games are the sample."""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from sparring.play.matches.intervals import Repeats, share_interval

DOUBT = 0.05


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    def to_json(self, name: str = "mean") -> dict[str, Any]:
        return {name: self.mean, "low": self.low, "high": self.high}


def share(shares: np.ndarray, repeats: Repeats | None = None) -> Estimate:
    """Estimate a share with one value from 0 to 1 for each game."""
    return Estimate(float(shares.mean()), *share_interval(shares.astype(float), None, repeats))


def ratio(
    totals: np.ndarray, counts: np.ndarray, doubt: float = DOUBT, span: float = 0
) -> Estimate | None:
    """Estimate a mean over turns from each game's total and count, if two games have any.

    Where every turn so far came out alike, a next one could still differ by the values' `span`.
    """
    if (games := np.count_nonzero(counts)) < 2:
        return None
    mean = float(totals.sum() / counts.sum())
    squares = np.square(totals - mean * counts).sum() * games / (games - 1) + span**2
    half = float(stdtrit(games - 1, 1 - doubt / 2)) * sqrt(squares) / float(counts.sum())
    return Estimate(mean, mean - half, mean + half)


def within(estimate: Estimate | None, low: float, high: float) -> Estimate | None:
    return estimate and Estimate(*(min(max(x, low), high) for x in estimate))
