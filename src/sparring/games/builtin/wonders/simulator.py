"""7 Wonders for a search: it starts from redeals, and plays for the win."""

from typing import Any

import numpy as np

from sparring.games.builtin.wonders.bots import score_moves
from sparring.games.builtin.wonders.pieces import CARDS, HAND
from sparring.games.builtin.wonders.redeal import redeal_batch
from sparring.games.builtin.wonders.state import MARGIN
from sparring.games.driver import CompiledSimulator
from sparring.games.protocol import Actions, Indices, Masks, best_legal

_CLEAR_LEAD = 8  # in points


class WondersSimulator(CompiledSimulator):
    redeals, pays_as_in_training, highest_return = True, False, 1.0
    has_bots = True

    def load(self, positions: Any, slots: Indices, capacity: int, seed: int) -> None:
        games = positions.copy()
        games["rng"] = np.random.PCG64(seed).jumped().random_raw(len(games))
        redeal_batch(self._rules.tables, games, np.zeros((HAND, CARDS), np.int64))
        super().load(games, slots, capacity, seed)

    def bot_moves(self, name: str, slots: Indices, mask: Masks) -> Actions:
        """It knows only `rules`, the best."""
        games, scores = self._slots[slots].ravel().view(self._record), np.zeros(mask.shape)
        score_moves(self._rules.tables, games, np.arange(len(slots)), mask, scores)
        return best_legal(scores, mask)

    def _paid(self, rewards: np.ndarray) -> np.ndarray:
        """Pay a softened win, which says more of a close game than 0 or 1 does."""
        return np.tanh(rewards[..., MARGIN] / _CLEAR_LEAD)
