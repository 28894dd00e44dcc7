"""Testing a game's symmetries again, on games of self-play.

Random play may never reach the rule that breaks one, such as which row wins.
"""

from collections.abc import Sequence

import numpy as np

from sparring.games.protocol import Actions, Games, Indices
from sparring.games.symmetries import Symmetry
from sparring.games.twins import Start, ends_in_a_result, start_of, survivors
from sparring.runtime.output import notify
from sparring.storage.archive import State
from sparring.training.monitors.monitor import Monitor
from sparring.training.tally import Tally

_RANDOM_GAMES, _GAMES_TO_CONFIRM, _LONGEST_GAME = 16, 24, 1000
_FIRST_GAMES, _LATER_SPACING = 48, 1.1  # so that the tests' share of the time keeps falling


class SymmetryMonitor(Monitor):
    """It keeps `in_use`, which the learners share, to the symmetries that are shown to hold."""

    def __init__(self, games: Games, found: Sequence[Symmetry], tells: bool) -> None:
        self._start: Start = start_of(games)
        self._found, self._tells = found, tells
        self._unbroken = list(range(len(found)))
        self._moves: list[list[int]] = [[] for _ in games.everyone]
        self._tested, self._next_step = 0, 0
        # Games that nobody wins say nothing of the rule for winning.
        self._is_confirmed = ends_in_a_result(self._start, _RANDOM_GAMES)
        self.in_use: list[Symmetry] = []
        self._apply()

    def begin_episodes(self, games: Games, tables: Indices) -> None:
        for table in tables.tolist():
            self._moves[table] = []

    def after_step(self, games: Games, actions: Actions, tally: Tally, step: int) -> None:
        if not self._unbroken:
            return
        for moves, action in zip(self._moves, actions.tolist(), strict=True):
            moves += [action] if len(moves) < _LONGEST_GAME else []
        if step < self._next_step:
            return
        for table in np.flatnonzero(games.turn.over & games.turn.reward.any(axis=(1, 2)))[:1]:
            self._test(self._moves[table])
            if self._tested >= _FIRST_GAMES or self._is_confirmed:
                self._next_step = int(step * _LATER_SPACING)

    def _test(self, moves: list[int]) -> None:
        holds = survivors(self._start, [self._found[n] for n in self._unbroken], moves)
        self._unbroken = [n for n, is_kept in zip(self._unbroken, holds, strict=True) if is_kept]
        self._tested += 1
        self._is_confirmed |= self._tested >= _GAMES_TO_CONFIRM
        before = len(self.in_use)
        self._apply()
        if self._tells and len(self.in_use) != before:
            views = len(self.in_use) + 1
            notify(f"Self-play has tested the symmetries. A position is learnt in {views} views.")

    def _apply(self) -> None:
        self.in_use[:] = [self._found[n] for n in self._unbroken] if self._is_confirmed else []

    def state(self) -> State:
        counts = {"tested": self._tested, "next_step": self._next_step}
        own = {"unbroken": self._unbroken, "is_confirmed": self._is_confirmed}
        return counts | own | {"moves": [np.array(moves, np.int32) for moves in self._moves]}

    def restore(self, state: State) -> None:
        self._tested, self._next_step = state["tested"], state["next_step"]
        self._unbroken, self._is_confirmed = state["unbroken"], state["is_confirmed"]
        self._moves = [moves.tolist() for moves in state["moves"]]
        self._apply()
