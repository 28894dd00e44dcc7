"""Who is dealt into the seats of training games."""

import numpy as np
from jaxtyping import Bool

from sparring.games.protocol import Games, Indices
from sparring.play.matches.seating import Lineups, Seating
from sparring.play.players.player import Player
from sparring.storage.archive import State


class Dealer:
    """Gives the one seat of each game to the one learner. A league deals by a richer rule."""

    def __init__(self, games: Games) -> None:
        self.opponents: dict[int, Player] = {}  # by their numbers, which follow the learners'
        # One learner's seat at each table, by which the run counts and logs episodes.
        self.hosts: Bool[np.ndarray, "games seats"] = np.ones(games.turn.terminated.shape, bool)

    def deal(self, seating: Seating, tables: Indices, step: int, progress: float) -> Lineups:
        """Return the players for some games that have just been reset.

        `progress` is the share of its horizon that the run has reached.
        """
        return np.zeros((len(tables), 1), np.int64)

    def follow(self, seating: Seating, step: int) -> None:
        """Take note of the step just played."""

    def take_metrics(self) -> dict[str, float]:
        return {}

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        pass
