"""How the players of a league are doing in its training games."""

from math import isnan

import numpy as np
from jaxtyping import Bool

from sparring.config.league import LeagueSettings
from sparring.games.protocol import Games, Indices
from sparring.play.matches.ratings import Ratings
from sparring.play.matches.seating import NOBODY, Seating
from sparring.storage.archive import State
from sparring.training.league.pool import Pool

_STEPS_PER_RATED_GAME = 256  # rating every game would take longer than playing it


class Standings:
    def __init__(
        self, settings: LeagueSettings, games: Games, pool: Pool, has_rivals: bool
    ) -> None:
        """Without rivals there are no ratings, as nobody outranks a partner."""
        self._learners = [learner.name for learner in settings.roster]
        self._bots, self._pool, self._has_rivals = list(settings.bots), pool, has_rivals
        self.ratings, self._rated_at = Ratings(players_change=True), 0
        self._columns = ("win", *(f"components/{name}" for name in games.spec.reward_components))
        self._gained = np.zeros_like(games.turn.reward)  # in the games under way
        # For each learner since the last report: how many seats it had, and their columns' sums.
        self._totals = np.zeros((len(self._learners), 1 + len(self._columns)))

    def begin_episodes(self, tables: Indices) -> None:
        self._gained[tables] = 0

    def follow(self, seating: Seating, hosts: Bool[np.ndarray, "games seats"], step: int) -> None:
        turn = seating.games.turn
        self._gained += turn.reward
        if not len(tables := np.flatnonzero(turn.over)):
            return
        who = seating.who[tables]
        learning = (who != NOBODY) & (who < len(self._learners))
        seats, wins = np.ones((learning.sum(), 1)), turn.figures[tables][learning][:, :1]
        rows = np.hstack([seats, wins, self._gained[tables][learning]])
        np.add.at(self._totals, who[learning], rows)
        due = (step - self._rated_at) // _STEPS_PER_RATED_GAME if self._has_rivals else 0
        for table in tables[:due]:
            self._rated_at, size = step, turn.seats[table]
            players = seating.who[table, :size].tolist()
            results = turn.figures[table, :size].tolist()
            self.ratings.add_game(players, results)
            host = results[hosts[table].argmax()]
            for number, result in zip(players, results, strict=True):
                self._pool.note_result(number, (result > host) + (result == host) / 2)

    def take_metrics(self) -> dict[str, float]:
        metrics = {
            f"{name}/{column}": total / seats
            for name, (seats, *totals) in zip(self._learners, self._totals.tolist(), strict=True)
            for column, total in zip(self._columns, totals, strict=True)
            if seats and not isnan(total)
        }
        self._totals[:] = 0
        if not self._has_rivals:
            return metrics
        names = dict(enumerate([*self._learners, *self._bots]))
        names |= {number: self._pool.frozen[number].name for number in self._pool.members}
        return metrics | {f"rating/{name}": self.ratings[n] for n, name in names.items()}

    def state(self) -> State:
        tables = [self._rated_at, self._gained, self._totals]
        return {"ratings": self.ratings.state(), "tables": tables}

    def restore(self, state: State) -> None:
        self.ratings.restore(state["ratings"])
        self._rated_at, self._gained[:], self._totals[:] = state["tables"]
