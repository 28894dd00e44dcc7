"""How much a test of a plain game may play."""

import time


class Quota:
    """A count of moves, so that a verdict repeats. The clock stops only a slow game sooner."""

    def __init__(self, moves: int, seconds: float) -> None:
        self._moves_left, self._deadline = moves, time.thread_time() + seconds

    def count_move(self, moves: int = 1) -> None:
        self._moves_left -= moves

    @property
    def is_spent(self) -> bool:
        return self._moves_left <= 0 or time.thread_time() > self._deadline
