"""A game's third face, for solving it: every position can be reached, and looked at."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np

from sparring.games.protocol import Games, GameSpec, Mask
from sparring.games.spaces import Observations

LONGEST_WALK = 400  # moves
START = None, -1
"""In place of a position and an action: what leads to the first position."""


class Look(NamedTuple):
    """With no `actions` the game is over, and `returns` are the seats' totals."""

    player: int = 0
    known: Hashable = None  # equal in positions that the mover cannot tell apart
    actions: Sequence[int] = ()
    returns: Sequence[float] = ()


class Walker(ABC):
    spec: GameSpec
    microseconds: float  # for a position, as estimated without a clock

    @abstractmethod
    def sample(self, position: Any, action: int, seed: int) -> tuple[float, Any]:
        """Return in about how many ways a move can turn out, and one of them.

        That number is infinite where they cannot be listed.
        """

    def outcomes(self, position: Any, action: int) -> Iterator[tuple[float, Any]]:
        """Yield each way in which a move can turn out, after its probability."""
        raise UnlistedLuckError

    @abstractmethod
    def look(self, position: Any) -> Look: ...

    @abstractmethod
    def view(self, position: Any) -> tuple[Observations, Mask]:
        """Return the mover's observation, as a batch of one, and its mask."""


class UnlistedLuckError(Exception):
    """The game drew luck whose outcomes cannot be listed."""


class _Replayed(NamedTuple):
    seed: int
    actions: tuple[int, ...]
    look: Look
    view: tuple[Observations, Mask]


class ReplayWalker(Walker):
    """For any game: it reaches a position by playing the same seed and moves again."""

    _USUAL_DEPTH = 3

    def __init__(self, games: Games) -> None:
        """`games` is a batch of one."""
        self._games, self.spec = games, games.spec
        self._latest: _Replayed | None = None
        self._returns = np.zeros(self.spec.seats)
        self.microseconds = self._USUAL_DEPTH * (100 + 100 * (not games.is_compiled))

    def sample(self, position: Any, action: int, seed: int) -> tuple[float, Any]:
        games, turn = self._games, self._games.turn
        seed, actions = (position.seed, (*position.actions, action)) if position else (seed, ())
        to_play = actions[-1:]
        if position is None or position is not self._latest:
            games.reset(games.everyone, np.array([seed]))
            self._returns, to_play = np.zeros(self.spec.seats), actions
        for move in to_play:
            games.step(np.array([move]))
            self._returns = self._returns + self.spec.paid(turn.reward)[0]
        is_over = actions and turn.over[0]  # a reset leaves that as it was
        player, mask = int(turn.player[0]), turn.mask[0] & (not is_over)
        seen = tuple(leaf.copy() for leaf in turn.observation)
        known = b"".join(array.tobytes() for array in (*seen, mask))
        look = Look(player, known, np.flatnonzero(mask).tolist(), self._returns.tolist())
        self._latest = _Replayed(seed, actions, look, (seen, mask))
        return 1 if position else inf, self._latest

    def look(self, position: _Replayed) -> Look:
        return position.look

    def view(self, position: _Replayed) -> tuple[Observations, Mask]:
        return position.view
