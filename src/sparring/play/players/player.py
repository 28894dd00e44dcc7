"""What a seating asks of whoever sits at its tables."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from sparring.games.protocol import Actions, Games, Indices
from sparring.storage.archive import State


class Player(ABC):
    """Chooses moves for some seats of a batch of games, and keeps their memory."""

    @abstractmethod
    def choose(self, games: Games, which: Indices) -> Actions:
        """Return a legal move for the seat to move in each of the games named by `which`."""

    def begin_episodes(self, streams: Indices) -> None:  # noqa: B027 (most remember nothing)
        """Forget what these streams have seen."""

    def note_moves(self, streams: Indices, actions: Actions) -> None:  # noqa: B027
        """Learn that these moves are played in place of those that it has just chosen."""

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:  # noqa: B027
        pass


def where_live(games: Games, which: Indices, choose: Callable[[Indices], Actions]) -> Actions:
    """Choose only for the rows of `which` that have a move. A seating may ask for others."""
    actions, live = np.zeros(len(which), np.int64), games.turn.mask[which].any(axis=-1)
    if live.any():
        actions[live] = choose(np.flatnonzero(live))
    return actions
