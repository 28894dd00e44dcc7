"""Noticing from observations that a game has changed.

Only the first observation of each episode is looked at. It is the one that does not depend on how
the agent plays, so an agent that learns new ways is never taken for a new game.
"""

import numpy as np
from jaxtyping import Float32, UInt8

from sparring.games.spaces import Observations
from sparring.storage.archive import State

Features = Float32[np.ndarray, "samples features"]

_FEWEST_NEW, _MOST_NEW = 8, 32
_FEWEST_EARLIER, _MOST_EARLIER = 32, 96
_MOST_NUMBERS = 1024  # for each part of an observation. A larger one is summed in stretches.
_COLOUR_LEVELS = 8
_SHUFFLES = 256
_CHANGED_ABOVE = 12.0  # standard deviations: so many, as the score has a long tail


class EpisodeStarts:
    """Compares how the latest episodes began with how those before them did."""

    def __init__(self) -> None:
        # Each has an array for every way of looking at an observation.
        self._new: list[Features] = []
        self._earlier: list[Features] = []

    def add(self, observations: Observations) -> None:
        latest = [leaf[-_MOST_NEW:] for leaf in observations]
        numbers = np.hstack([_numbers(leaf) for leaf in latest])
        views = [numbers, *(_colours(leaf) for leaf in latest if _is_picture(leaf))]
        self._new = _joined(self._new, views, _MOST_NEW)

    def have_changed(self) -> bool:
        """Test those added since the last test, if there are enough."""
        if not self._new or len(self._new[0]) < _FEWEST_NEW:
            return False
        new, earlier = self._new, self._earlier
        self._new, self._earlier = [], _joined(earlier, new, _MOST_EARLIER)
        if not earlier or len(earlier[0]) < _FEWEST_EARLIER:
            return False
        return max(map(unlikeness, earlier, new)) > _CHANGED_ABOVE

    def start_afresh(self) -> None:
        """Forget them all, as even the latest may be partly from before a change."""
        self._new, self._earlier = [], []

    def state(self) -> State:
        return {"new": self._new, "earlier": self._earlier}

    def restore(self, state: State) -> None:
        self._new, self._earlier = list(state["new"]), list(state["earlier"])


def unlikeness(first: Features, second: Features) -> float:
    """Return the energy distance of two samples (Székely and Rizzo 2004), as a standard score.

    Its mean and spread are those of random ways to split the same rows in two.
    """
    rows = np.vstack([first, second]).astype(float)
    rows = rows[:, np.ptp(rows, axis=0) > 0]
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    products = rows @ rows.T
    squares = products.diagonal()
    distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0))
    split = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    shuffled = np.random.default_rng(0).permuted(np.tile(split, (_SHUFFLES, 1)), axis=1)
    splits = np.vstack([split, shuffled])
    found, *by_chance = -(splits @ distances * splits).sum(axis=1)
    # Where all splits are alike, what is left of the spread is rounding.
    return float((found - np.mean(by_chance)) / (np.std(by_chance) + 1e-6))


def _numbers(leaf: np.ndarray) -> Features:
    flat = leaf.reshape(len(leaf), -1).astype(np.float32)
    stretch = max(-(-flat.shape[1] // _MOST_NUMBERS), 1)
    return np.add.reduceat(flat, np.arange(0, flat.shape[1], stretch), axis=1)


def _is_picture(leaf: np.ndarray) -> bool:
    return leaf.dtype == np.uint8 and leaf.ndim == 4 and leaf.shape[-1] == 3


def _colours(pictures: UInt8[np.ndarray, "samples rows columns 3"]) -> Features:
    """Count the pixels of each colour, which shows a small new object wherever it stands."""
    levels = pictures.reshape(len(pictures), -1, 3) // (256 // _COLOUR_LEVELS)
    colours = levels @ _COLOUR_LEVELS ** np.arange(3)
    counts = [np.bincount(row, minlength=_COLOUR_LEVELS**3) for row in colours]
    return np.sqrt(counts, dtype=np.float32)


def _joined(older: list[Features], newer: list[Features], most: int) -> list[Features]:
    if not older:
        return newer
    return [np.vstack(both)[-most:] for both in zip(older, newer, strict=True)]
