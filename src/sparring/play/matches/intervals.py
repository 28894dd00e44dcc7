"""95% intervals over games, which need not be independent of each other."""

from math import sqrt
from statistics import NormalDist

import numpy as np
from jaxtyping import Bool, Float64, Int64

Z = NormalDist().inv_cdf(0.975)

Values = Float64[np.ndarray, " games"]
Ends = tuple[float | None, float | None]
Deals = Int64[np.ndarray, " games"]
Repeats = Bool[np.ndarray, " games"]
"""The games that were played over and over. They all come from one opening, so are one deal."""

# What one deal that was all won and one that was all lost would add to the squared deviations.
# It stands for the deals not yet seen, where those that were seen came out alike.
_DOUBT = 0.5


def student(freedom: float) -> float:
    """Return the standard errors on each side of a 95% interval."""
    from scipy.special import stdtrit  # slow to import, and training does not need it

    return float(stdtrit(freedom, 0.975))


def share_interval(
    shares: Values, deals: Deals | None = None, repeats: Repeats | None = None
) -> tuple[float, float]:
    """Return Wilson's interval, for as many independent games as these are worth (Kish 1965).

    Games of one deal are judged by their sum.
    """
    share = float(shares.mean())
    deals = np.arange(len(shares)) if deals is None else deals
    repeats = np.zeros(len(shares), bool) if repeats is None else repeats
    weight = _weight_of_deals(shares[~repeats], deals[~repeats]) + int(repeats.sum()) ** 2
    games = len(shares) ** 2 / weight
    centre = (games * share + Z**2 / 2) / (games + Z**2)
    half = Z * sqrt(games * _most_variance(share) + Z**2 / 4) / (games + Z**2)
    return min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)


def mean_interval(values: Values, repeats: Repeats | None = None) -> Ends:
    """Return Student's interval, for as many independent games as these are worth."""
    if (count := len(values)) == 1:
        return None, None
    repeated, mean = 0 if repeats is None else int(repeats.sum()), float(values.mean())
    games = count**2 / (count - repeated + repeated**2)
    freedom = max(games - 1, 1)
    half = student(freedom) * float((values - values[0]).std()) / sqrt(freedom)
    return mean - half, mean + half


def _weight_of_deals(shares: Values, deals: Deals) -> float:
    """Return the variance of their sum, in units of one game that is won or lost outright."""
    if not len(shares):
        return 0.0
    share = float(shares.mean())
    squares = float(np.square(np.bincount(deals).astype(float)).sum())
    deviations = float(np.square(np.bincount(deals, shares - share)).sum())
    doubt = _DOUBT * (squares / len(shares)) ** 2
    return squares * (deviations + doubt) / (squares * _most_variance(share) + doubt)


def _most_variance(share: float) -> float:
    return max(share * (1 - share), 0.0)
