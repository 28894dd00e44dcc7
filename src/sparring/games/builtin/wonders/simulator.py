"""7 Wonders for a search: it starts from redeals, and plays for the win."""

from typing import Any

import numpy as np

from sparring.games.builtin.wonders.pieces import CARDS, HAND
from sparring.games.builtin.wonders.redeal import redeal_batch
from sparring.games.builtin.wonders.state import MARGIN
from sparring.games.driver import CompiledSimulator
from sparring.games.protocol import Indices

_CLEAR_LEAD = 8  # in points


class WondersSimulator(CompiledSimulator):
    redeals, pays_as_in_training, highest_return = True, False, 1.0

    def load(self, positions: Any, slots: Indices, capacity: int, seed: int) -> None:
        games = positions.copy()
        games["rng"] = np.random.PCG64(seed).jumped().random_raw(len(games))
        redeal_batch(self._rules.tables, games, np.zeros((HAND, CARDS), np.int64))
        super().load(games, slots, capacity, seed)

    def _paid(self, rewards: np.ndarray) -> np.ndarray:
        """Pay a softened win, which says more of a close game than 0 or 1 does."""
        return np.tanh(rewards[..., MARGIN] / _CLEAR_LEAD)
