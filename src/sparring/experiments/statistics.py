"""Comparing settings over a few seeds, as Agarwal et al. (2021) advise."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

Scores = Float[np.ndarray, "runs ..."]

_RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float | None  # of the 95% interval. One run gives none.
    high: float | None


def interquartile_mean(scores: Scores, axis: int = 0) -> np.ndarray:
    """The mean without the best and worst quarter of the runs, rounded down."""
    ordered = np.moveaxis(np.sort(scores, axis=axis), axis, 0)
    cut = len(ordered) // 4
    return ordered[cut : len(ordered) - cut].mean(axis=0)


def bootstrap_interval(scores: Scores, resamples: int = _RESAMPLES) -> Float[np.ndarray, "2 ..."]:
    """Of the interquartile mean, by percentiles."""
    drawn = scores[np.random.default_rng(0).integers(len(scores), size=(resamples, len(scores)))]
    return np.percentile(interquartile_mean(drawn, axis=1), [2.5, 97.5], axis=0)


def estimate(scores: Scores) -> Estimate:
    value = float(interquartile_mean(scores))
    if len(scores) == 1:
        return Estimate(value, None, None)
    return Estimate(value, *bootstrap_interval(scores).tolist())


def chance_of_beating(ours: Scores, theirs: Scores) -> Estimate:
    """That a run of one setting scores above a run of the other. A tie counts half."""
    wins = (np.sign(ours[:, None] - theirs) + 1) / 2
    if min(wins.shape) == 1:
        return Estimate(float(wins.mean()), None, None)
    rng = np.random.default_rng(0)
    rows, columns = (rng.multinomial(n, [1 / n] * n, _RESAMPLES) / n for n in wins.shape)
    drawn = (rows @ wins * columns).sum(axis=1)
    return Estimate(float(wins.mean()), *np.percentile(drawn, [2.5, 97.5]).tolist())
