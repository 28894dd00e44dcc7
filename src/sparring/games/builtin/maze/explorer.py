"""The reference bot: frontier-based exploration (Yamauchi 1997), on the cells seen so far."""

from typing import Any

import numpy as np
from jaxtyping import Int8, Int32

from sparring.games.builtin.maze.rules import COLUMN_STEP, FREE, ROW_STEP, UNSEEN, Rules
from sparring.games.driver import Record
from sparring.games.protocol import Actions
from sparring.runtime.kernels import kernel

_UNREACHED = -1

Known = Int8[np.ndarray, "side side"]
FirstMoves = Int8[np.ndarray, "side side"]  # the move that starts the shortest way to each cell
Queue = Int32[np.ndarray, "cells 2"]


class Explorer:
    def __init__(self, rules: Rules, records: np.ndarray) -> None:
        self._rules, self._records = rules, records
        self._first_moves = np.full_like(rules.boards.known[0], _UNREACHED)
        self._queue = np.zeros((self._first_moves.size, 2), np.int32)

    def __call__(self) -> Actions:
        actions = np.zeros(len(self._records), np.int64)
        _choose_all(self._rules, self._records, self._first_moves, self._queue, actions)
        return actions


@kernel
def _choose_all(
    rules: Rules, games: Any, first_moves: FirstMoves, queue: Queue, actions: Actions
) -> None:
    for i in range(len(games)):
        actions[i] = _toward_frontier(rules, games[i], first_moves, queue)


@kernel
def _toward_frontier(rules: Rules, game: Record, first_moves: FirstMoves, queue: Queue) -> int:
    """Search breadth first. Of the nearest cells that would reveal any, take the richest."""
    known = rules.boards.known[game.board]
    queue[0, 0], queue[0, 1] = game.row, game.column
    first_moves[game.row, game.column] = 0
    start, end = 0, 1  # the cells of the queue that lie at the current distance
    move, most_found = 0, 0
    while start < end and not most_found:
        queued = end
        for place in range(start, end):
            from_row, from_column = queue[place, 0], queue[place, 1]
            for action in range(len(ROW_STEP)):
                row, column = from_row + ROW_STEP[action], from_column + COLUMN_STEP[action]
                if known[row, column] != FREE or first_moves[row, column] != _UNREACHED:
                    continue
                first_moves[row, column] = first_moves[from_row, from_column] if place else action
                queue[queued, 0], queue[queued, 1] = row, column
                queued += 1
                found = _unseen_around(known, row, column, rules.sight)
                if found >= most_found:  # so that with nothing left to find, it still has a move
                    move, most_found = first_moves[row, column], found
        start, end = end, queued
    for place in range(end):
        first_moves[queue[place, 0], queue[place, 1]] = _UNREACHED
    return move


@kernel
def _unseen_around(known: Known, row: int, column: int, sight: int) -> int:
    unseen = 0
    for r in range(row - sight, row + sight + 1):
        for c in range(column - sight, column + sight + 1):
            unseen += known[r, c] == UNSEEN
    return unseen
