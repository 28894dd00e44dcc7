"""How long training's games are now, and so when a game has become aimless."""

from collections import deque
from collections.abc import Iterable
from math import ceil

from sparring.storage.archive import State

_FEWEST_KEPT, _LOWEST_LIMIT = 32, 100


class GameLengths:
    """The lengths of the latest games. One that was cut counts at the length that it reached.

    So a limit that cuts more than one game in `factor` raises the mean, and with it itself.
    """

    def __init__(self, parallel_games: int) -> None:
        self._size = max(parallel_games, _FEWEST_KEPT)
        self._latest: deque[int] = deque(maxlen=self._size)
        self._total = 0

    def add(self, lengths: Iterable[int]) -> None:
        self._latest.extend(lengths)
        self._total = sum(self._latest)

    def mean(self, batch_steps: int) -> float:
        """Return the mean, after this many steps of the batch.

        The first games to end are the shortest. Until enough have, the others count as being as
        long as the run.
        """
        missing = self._size - len(self._latest)
        return (self._total + missing * batch_steps) / self._size

    def limit(self, batch_steps: int, factor: float) -> int:
        return max(ceil(factor * self.mean(batch_steps)), _LOWEST_LIMIT)

    def state(self) -> State:
        return {"latest": list(self._latest)}

    def restore(self, state: State) -> None:
        self._latest.clear()
        self.add(state["latest"])
