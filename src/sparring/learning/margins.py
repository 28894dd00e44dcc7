"""Leads in points, which say more of a game than who won it."""

import numpy as np
from jaxtyping import Float, Float64

_MEMORY = 500  # games

BySeat = Float64[np.ndarray, "some seats"]


def margins(scores: Float[np.ndarray, "some seats"]) -> BySeat:
    """Return each seat's lead over the best of those with another score, as a partner has not."""
    scores = scores.astype(float)
    others = np.where(scores[:, None] != scores[..., None], scores[:, None], -np.inf).max(axis=-1)
    return np.where(np.isfinite(others), scores - others, 0)


class MarginScale:
    """Measures leads against those of recent games."""

    def __init__(self) -> None:
        self.squares = np.zeros(2)  # their fading sum, and how many that holds

    def scaled(self, margin: BySeat) -> BySeat:
        self.squares *= (1 - 1 / _MEMORY) ** len(margin)
        self.squares += np.square(margin).sum(), margin.size
        total, count = self.squares
        return margin / np.sqrt(total / count) if total else margin
