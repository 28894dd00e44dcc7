"""Ending games before their rules do."""

from collections.abc import Callable

import numpy as np

from sparring.games.protocol import Games, Indices


def end_as_draws(games: Games, which: Indices) -> None:
    """Show some games as over, until they are reset. Among rivals, the seats share the win."""
    turn, names = games.turn, games.spec.figures
    turn.over[which], turn.mask[which], turn.figures[which] = True, False, np.nan
    if games.spec.seats > 1 and "win" in names:
        turn.figures[which, :, names.index("win")] = 1 / turn.seats[which, None]


class Cutoff:
    """Cuts each game that reaches a number of moves, and all of them once time is up."""

    def __init__(self, limit: int | None, is_late: Callable[[int], bool] | None = None) -> None:
        """`is_late` is called after each step, with the number of games that moved."""
        self._limit, self._is_late = limit or np.inf, is_late
        self.ran_out_of_time = False

    def after_step(self, games: Games, playing: Indices, moves: Indices) -> None:
        """`moves` has the number so far in each of the games that are `playing`."""
        self.ran_out_of_time = bool(self._is_late and self._is_late(len(playing)))
        is_due = (moves >= self._limit) | self.ran_out_of_time
        if len(cut := playing[is_due & ~games.turn.over[playing]]):
            end_as_draws(games, cut)
