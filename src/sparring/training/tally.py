"""Counting a run's episodes over all its processes, and keeping their results for the logs."""

from itertools import chain
from operator import itemgetter

import numpy as np
from jaxtyping import Bool, Float, Float64

from sparring.games.protocol import Games, Indices, Turn
from sparring.play.matches.evaluation import reported
from sparring.runtime.team import Team
from sparring.storage.archive import State

_NO_RETURNS = np.zeros(0)


class Tally:
    def __init__(self, games: Games, team: Team) -> None:
        self._spec, self._team = games.spec, team
        self.episodes = 0
        self.draws = 0  # the episodes among them whose win was shared
        self.latest_returns = _NO_RETURNS  # of the episodes that the last step counted
        self._so_far = np.zeros((games.count * games.spec.seats, 2))  # return and length
        self._by_seat = self._so_far.reshape(games.count, -1, 2)
        self._names = ("return", "length", *games.spec.figures)
        self._results = [np.zeros((0, len(self._names)))]  # since the last report
        self.columns = ("episode", "step", *self._names)
        self._unwritten: list[list[float]] = []  # rows of those columns
        self._untold: list[list[float]] = []  # the same without a number, until the team meets

    def begin_episodes(self, tables: Indices) -> None:
        self._by_seat[tables] = 0

    def add_move(self, movers: Indices, rewards: Float[np.ndarray, "streams components"]) -> None:
        self.latest_returns = _NO_RETURNS
        self._so_far[:, 0] += self._spec.paid(rewards)
        self._so_far[movers, 1] += 1

    def moves(self) -> Float64[np.ndarray, " games"]:
        """Return how many moves each game's episode has had."""
        return self._by_seat[..., 1].sum(axis=1)

    def returns(self) -> Float64[np.ndarray, " games"]:
        """Return what the first seat of each game has been paid in its episode."""
        return self._by_seat[:, 0, 0]

    def add_results(self, ended: Bool[np.ndarray, "games seats"], turn: Turn, step: int) -> None:
        results = np.hstack([self._by_seat[ended], turn.figures[ended]])
        self._untold += [[step, *result] for result in results.tolist()]

    def count(self) -> None:
        """Number the episodes that have ended in any process."""
        rows = sorted(chain.from_iterable(self._team.gather(self._untold)), key=itemgetter(0))
        self._untold = []
        if rows:
            results = np.array(rows)[:, 1:]
            self.latest_returns = results[:, 0]
            if "win" in self._names:
                wins = results[:, self._names.index("win")]
                self.draws += int(((wins > 0) & (wins < 1)).sum())
            if self._team.leads:
                self._results.append(results)
                self._unwritten += [[n, *row] for n, row in enumerate(rows, self.episodes + 1)]
            self.episodes += len(rows)

    def take_means(self) -> dict[str, float]:
        """Return the means of the episodes counted since the last call."""
        results = np.concatenate(self._results)
        self._results = [results[:0]]
        by_name = reported(dict(zip(self._names, results.T, strict=True)))
        return {name: float(values.mean()) for name, values in by_name.items()}

    def take_episodes(self) -> list[list[float]]:
        """Return those counted since the last call. They are no part of `state`, so go first."""
        rows, self._unwritten = self._unwritten, []
        return rows

    def state(self) -> State:
        results = np.concatenate(self._results)
        counts = {"episodes": self.episodes, "draws": self.draws}
        return counts | {"return_and_length": self._so_far, "results": results}

    def restore(self, state: State) -> None:
        self.episodes, self._results = state["episodes"], [state["results"]]
        self.draws, self._so_far[:] = state["draws"], state["return_and_length"]
