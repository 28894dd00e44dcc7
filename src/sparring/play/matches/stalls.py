"""Noticing a lone player that repeats a move which changes nothing, until its episode ends.

In training it draws its moves, and so gets past. Its best move alone may never do so.
"""

import numpy as np

from sparring.games.protocol import IDLE, Actions, Games, Indices

_FEWEST_REPEATS = 8
_SHARE_WORTH_TELLING = 0.1


class Stalls:
    def __init__(self, games: Games) -> None:
        self._games, self._seen = games, games.spec.empty_observations(games.count)
        self._repeats = np.full(games.count, -1)  # -1 before an episode's first observation
        self._actions = np.full(games.count, IDLE)
        self._episodes = self._stalled = 0
        self._has_changed = False  # or the game simply shows nothing

    def note_step(self, playing: Indices, actions: Actions) -> None:
        turn, count = self._games.turn, self._games.count
        if self._games.spec.seats > 1:
            return
        is_same, was_played, self._actions = np.ones(count, bool), actions == self._actions, actions
        for before, now in zip(self._seen, turn.observation, strict=True):
            is_same &= (before == now).reshape(count, -1).all(axis=-1)
            before[...] = now
        ended, live = playing[turn.over[playing]], playing[~turn.over[playing]]
        self._episodes += len(ended)
        self._stalled += int((self._repeats[ended] >= _FEWEST_REPEATS).sum())
        self._has_changed |= bool((~is_same[live] & (self._repeats[live] >= 0)).any())
        is_idle = (is_same & was_played)[live] & (self._games.spec.paid(turn.reward[live, 0]) <= 0)
        self._repeats[live], self._repeats[ended] = (self._repeats[live] + 1) * is_idle, -1

    def notice(self) -> str:
        """Return what to tell the user, if anything."""
        if not self._has_changed or self._stalled < max(_SHARE_WORTH_TELLING * self._episodes, 1):
            return ""
        return (
            f"In {self._stalled:,} of {self._episodes:,} episodes the policy got stuck, on a move "
            "that changed nothing in what it sees. Give the game an action_mask that rules such "
            "moves out."
        )
