"""A game's third face, for solving it: every position can be reached, and looked at."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np

from sparring.games.protocol import Games, GameSpec, Mask
from sparring.games.spaces import Observations
from sparring.runtime.errors import GameError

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
        if position is None:
            self._latest = self._replayed(seed, ())
            return inf, self._latest
        if position is not self._latest:
            again = self._replayed(position.seed, position.actions)
            if again.look != position.look:
                raise _not_repeated()
        self._play(action)
        self._latest = self._now(position.seed, (*position.actions, action))
        return 1, self._latest

    def _replayed(self, seed: int, actions: tuple[int, ...]) -> _Replayed:
        self._games.reset(self._games.everyone, np.array([seed]))
        self._returns = np.zeros(self.spec.seats)
        for action in actions:
            self._play(action)
        return self._now(seed, actions)

    def _play(self, action: int) -> None:
        if not self._games.turn.mask[0, action]:
            raise _not_repeated()
        self._games.step(np.array([action]))
        self._returns = self._returns + self.spec.paid(self._games.turn.reward)[0]

    def _now(self, seed: int, actions: tuple[int, ...]) -> _Replayed:
        turn = self._games.turn
        is_over = actions and turn.over[0]  # a reset leaves that as it was
        player, mask = int(turn.player[0]), turn.mask[0] & (not is_over)
        seen = tuple(leaf.copy() for leaf in turn.observation)
        known = b"".join(array.tobytes() for array in (*seen, mask))
        look = Look(player, known, np.flatnonzero(mask).tolist(), self._returns.tolist())
        return _Replayed(seed, actions, look, (seen, mask))

    def look(self, position: _Replayed) -> Look:
        return position.look

    def view(self, position: _Replayed) -> tuple[Observations, Mask]:
        return position.view


def _not_repeated() -> GameError:
    return GameError(
        "The game does not repeat itself given a seed, so its positions cannot be written out. "
        "Draw all its luck from the seed that reset() is given."
    )
