"""Comparing settings over a few seeds: the measures of Agarwal et al. (2021).

Their bootstrap never reaches beyond the scores that it was given, which is too narrow for a few
seeds, so the intervals here are others.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from sparring.play.matches.intervals import Z, student

Scores = Float[np.ndarray, "runs ..."]

_FEWEST_RUNS_TO_WINSORISE = 8


class Estimate(NamedTuple):
    value: float
    low: float | None  # of the 95% interval. One run gives none, and equal runs one of no width.
    high: float | None


def interquartile_mean(scores: Scores, axis: int = 0) -> np.ndarray:
    """Return the mean without the best and worst quarter of the runs, rounded down."""
    ordered = np.moveaxis(np.sort(scores, axis=axis), axis, 0)
    cut = len(ordered) // 4
    return ordered[cut : len(ordered) - cut].mean(axis=0)


def interval(scores: Scores, metric: str = "") -> Float[np.ndarray, "2 ..."]:
    """Return the IQM's interval: the wider of Student's, and Tukey and McLaughlin's (1963).

    Alone, the second is too narrow where the few middle runs chance to lie close together.
    """
    runs, cut = len(scores), len(scores) // 4
    ordered, kept = np.sort(scores, axis=0), runs - 2 * cut
    shifted = ordered - ordered[0]  # so that equal runs have a spread of exactly 0
    half = student(runs - 1) * shifted.std(axis=0, ddof=1) / sqrt(runs)
    if runs >= _FEWEST_RUNS_TO_WINSORISE:
        spread = shifted.clip(shifted[cut], shifted[-1 - cut]).std(axis=0, ddof=1)
        half = np.maximum(half, student(kept - 1) * spread * sqrt(runs) / kept)
    middle = interquartile_mean(scores)
    ends = np.stack([middle - half, middle + half])
    is_share = metric == "win" and 0 <= scores.min() <= scores.max() <= 1
    return ends.clip(0, 1) if is_share else ends


def estimate(scores: Scores, metric: str = "") -> Estimate:
    value = float(interquartile_mean(scores))
    if len(scores) == 1:
        return Estimate(value, None, None)
    return Estimate(value, *interval(scores, metric).tolist())


def probability_of_beating(ours: Scores, theirs: Scores) -> Estimate:
    """Estimate how often a run of one setting beats a run of the other. A tie counts half."""
    wins = (np.sign(ours[:, None] - theirs) + 1) / 2
    prob = float(wins.mean())
    if min(wins.shape) == 1:
        return Estimate(prob, None, None)
    low, high = (_farthest_prob(prob, end, len(ours), len(theirs)) for end in (0.0, 1.0))
    return Estimate(prob, low, high)


def _farthest_prob(seen: float, beyond: float, ours: int, theirs: int) -> float:
    """Find one end of Newcombe's score interval (2006, method 5), by bisection.

    Half a pair corrects for continuity. Without it, three runs above three others would rule out
    an even chance, though one in ten sweeps of equal settings ends so.
    """
    within, others = seen, (ours + theirs) / 2 - 1
    for _ in range(40):
        p = (within + beyond) / 2
        variance = p * (1 - p) * (1 + others * ((1 - p) / (2 - p) + p / (1 + p))) / (ours * theirs)
        is_within = abs(p - seen) <= Z * sqrt(variance) + 0.5 / (ours * theirs)
        within, beyond = (p, beyond) if is_within else (within, p)
    return within
