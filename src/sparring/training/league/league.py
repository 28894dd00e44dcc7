"""A league: the rule that deals learners, bots and frozen policies into seats."""

from collections.abc import Callable

import numpy as np

from sparring.config.budget import GENERATIONS
from sparring.config.league import LeagueSettings
from sparring.games.protocol import Games, Indices
from sparring.play.matches.seating import NOBODY, Lineups, Seating
from sparring.play.policy import Policy
from sparring.storage.archive import State
from sparring.training.dealer import Dealer
from sparring.training.league.pool import Pool
from sparring.training.league.standings import Standings

_DEALS_PER_GENERATION = 8

Freezer = Callable[[int, str, int], Policy]
"""From a learner's number, a title and the step to a snapshot of that learner."""


class League(Dealer):
    """Players are numbered: the learners first, then bots, then frozen policies as they come."""

    def __init__(
        self,
        settings: LeagueSettings,
        games: Games,
        rng: np.random.Generator,
        freeze: Freezer,
        has_rivals: bool,
        network: str,
    ) -> None:
        super().__init__(games)
        self._settings, self._rng, self._freeze = settings, rng, freeze
        self.pool = Pool(settings, games, rng, network)
        self.opponents = self.pool.players
        self._standings = Standings(settings, games, self.pool, has_rivals)
        self._generations, self._deals = 0, -1

    def deal(self, seating: Seating, tables: Indices, step: int, progress: float) -> Lineups:
        self._renew_pool(seating, step, progress)
        rng, sizes = self._rng, seating.games.turn.seats[tables]
        seats = np.arange(self.hosts.shape[1])
        players, odds = self._candidates()
        who = rng.choice(players, (len(tables), len(seats)), p=odds)
        self.hosts[tables] = hosts = seats == rng.integers(sizes)[:, None]
        shares = self._settings.learner_shares
        is_even = shares.min() == shares.max()  # then a plain draw of whole numbers will do
        who[hosts] = rng.choice(len(shares), len(tables), p=None if is_even else shares)
        self._standings.begin_episodes(tables)
        return np.where(seats < sizes[:, None], who, NOBODY)

    def _candidates(self) -> tuple[list[int], np.ndarray]:
        settings, dealt, learners = self._settings, self.pool.dealt, len(self._settings.roster)
        live = settings.live + (0 if dealt else settings.frozen)  # until there is a generation
        odds = [*live * settings.learner_shares, *settings.bots.values()]
        odds += [settings.frozen / len(dealt) for _ in dealt]
        return [*range(learners + len(settings.bots)), *dealt], np.array(odds) / sum(odds)

    def _renew_pool(self, seating: Seating, step: int, progress: float) -> None:
        if every := self._settings.freeze_every:
            deals = step * _DEALS_PER_GENERATION // every
        else:
            deals = int(progress * GENERATIONS * _DEALS_PER_GENERATION)
        if (generations := deals // _DEALS_PER_GENERATION) > self._generations:
            self._generations = generations
            for number, learner in enumerate(self._settings.roster):
                title = f"{learner.name}-{self._generations:03d}"
                frozen = self.pool.add(title, self._freeze(number, title, step))
                self._standings.ratings.copy(number, frozen)
        if deals > self._deals:
            self._deals = deals
            self.pool.deal_anew(np.unique(seating.who).tolist())

    def follow(self, seating: Seating, step: int) -> None:
        self._standings.follow(seating, self.hosts, step)

    def take_metrics(self) -> dict[str, float]:
        metrics = {"generations": self._generations, **self._standings.take_metrics()}
        return {f"league/{name}": value for name, value in metrics.items()}

    def state(self) -> State:
        return self._standings.state() | {
            "opponents": self.pool.state(),
            "rng": self._rng.bit_generator.state,
            "counts": [self._generations, self._deals],
            "hosts": self.hosts,
        }

    def restore(self, state: State) -> None:
        self._standings.restore(state)
        self.pool.restore(state["opponents"])
        self._rng.bit_generator.state, self.hosts[:] = state["rng"], state["hosts"]
        self._generations, self._deals = state["counts"]
