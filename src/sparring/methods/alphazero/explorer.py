"""How AlphaZero plays in training: by a noisy search, after a few random moves."""

from collections.abc import Callable

import numpy as np

from sparring.games.protocol import Actions, Games, Indices, random_legal
from sparring.methods.alphazero.replay import SearchReplay
from sparring.methods.alphazero.settings import AlphaZeroSettings
from sparring.methods.explorer import TrainingPlayer
from sparring.search.forest import SearchRule
from sparring.search.tree_search import Evaluator, search
from sparring.storage.archive import State


class Searcher(TrainingPlayer[AlphaZeroSettings, SearchReplay]):
    def __init__(
        self,
        settings: AlphaZeroSettings,
        experience: SearchReplay,
        rng: np.random.Generator,
        evaluator: Callable[[], Evaluator],
    ) -> None:
        """`evaluator` gives the network as it is now."""
        super().__init__(settings, experience, rng)
        self._evaluator = evaluator
        self._rule = SearchRule(
            1 / settings.reward_scale, settings.gamma, False, True, *settings.reward_range
        )
        self._opening_moves_left = np.zeros(experience.layout.games, np.int64)

    def choose(self, games: Games, which: Indices) -> Actions:
        decisions, how = (
            self.experience.decisions.of(which),
            (self._rule, self.settings.simulations),
        )
        found = search(games.roots(which), decisions.stacks, self._evaluator(), *how, self.rng)
        is_random = self._opening_moves_left[which] > 0
        self._opening_moves_left[which] -= 1
        actions = np.where(is_random, random_legal(self.rng, decisions.mask), found.action)
        self.experience.note(which, found)
        return self.unless_greedy(decisions, found.policy, actions)

    def begin_episodes(self, streams: Indices) -> None:
        seats = self.experience.layout.spec.seats
        games = streams[::seats] // seats
        self._opening_moves_left[games] = self.rng.integers(
            self.settings.random_opening + 1, size=len(games)
        )

    def state(self) -> State:
        return {"opening_moves_left": self._opening_moves_left}

    def restore(self, state: State) -> None:
        self._opening_moves_left[:] = state["opening_moves_left"]
