"""Environments divided among worker processes, behind the same calls as one `Group`."""

from collections.abc import Iterable
from operator import methodcaller
from typing import Any

import numpy as np

from sparring.games.adapters.group import Description
from sparring.games.adapters.sources import EnvSource
from sparring.games.outside.worker import Worker
from sparring.games.protocol import Actions, Indices, Seeds, Turn

_START_SECONDS = 60  # on top of the timeout, for Python to start and import the game


class WorkerPool:
    def __init__(self, source: EnvSource, count: int, workers: int, timeout: float) -> None:
        self._timeout, self._games = timeout, dict[Worker, range]()
        try:
            for number, games in enumerate(np.array_split(np.arange(count), min(workers, count))):
                self._games[Worker(number, source, len(games))] = range(games[0], games[-1] + 1)
            descriptions = [worker.answer(timeout + _START_SECONDS) for worker in self._games]
        except BaseException:
            self.close()
            raise
        self.description: Description = descriptions[0]
        self.turn = Turn.empty(self.description.spec, count)

    def reset(self, which: Indices, seeds: Seeds) -> None:
        asked = []
        for worker, games in self._games.items():
            if (own := (which >= games.start) & (which < games.stop)).any():
                worker.ask(methodcaller("reset", which[own] - games.start, seeds[own]))
                asked.append(worker)
        self._collect(asked)

    def step(self, actions: Actions) -> None:
        for worker, games in self._games.items():
            worker.ask(methodcaller("step", actions[games]))
        self._collect(self._games)

    def ask(self, game: int, method: str, *arguments: Any) -> Any:
        worker, games = next(pair for pair in self._games.items() if game in pair[1])
        worker.ask(methodcaller("ask", game - games.start, method, *arguments))
        return worker.answer(self._timeout)

    def close(self) -> None:
        for worker in self._games:  # so that they all close their games at once
            worker.connection.close()
        for worker in self._games:
            worker.end()

    def _collect(self, workers: Iterable[Worker]) -> None:
        for worker in workers:
            answer, games = worker.answer(self._timeout), self._games[worker]
            for whole, part in zip(self.turn.arrays(), answer.arrays(), strict=True):
                whole[games.start : games.stop] = part
