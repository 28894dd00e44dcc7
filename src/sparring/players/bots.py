"""Players with no network: random play, a game's scripted bots, and plain tree search."""

from functools import partial
from math import inf

import numpy as np

from sparring.games.protocol import Actions, Bot, Games, Indices, random_legal
from sparring.games.settings import simulations_of
from sparring.learning.search.forest import Rule
from sparring.players.player import Player, where_live

RANDOM = "random"
_SMALLEST_UNIT = 1e-6


class BotPlayer(Player):
    def __init__(self, name: str, rng: np.random.Generator) -> None:
        self._name, self._rng = name, rng
        self._bound: tuple[Games, Bot] | None = None

    def choose(self, games: Games, which: Indices) -> Actions:
        if self._name == RANDOM:
            return random_legal(self._rng, games.turn.mask[which])
        if not self._bound or self._bound[0] is not games:  # each task brings another batch
            self._bound = games, games.bot(self._name, self._rng) or partial(self._by_mcts, games)
        bot = self._bound[1]
        return where_live(games, which, lambda rows: bot(which[rows]))

    def _by_mcts(self, games: Games, which: Indices) -> Actions:
        """Choose by UCT (Kocsis and Szepesvari 2006), with a random playout from each new node."""
        from sparring.learning.search import search  # here, as it imports Numba

        games.require_search(self._name)
        parts, rng = games.roots(which), self._rng
        highest = parts[0].simulator.highest_return
        rule = Rule(highest if 0 < highest < inf else _SMALLEST_UNIT, is_uct=True)
        stacks = tuple(leaf[which, None] for leaf in games.turn.observation)
        how = search.by_playouts(rng), rule, simulations_of(self._name), rng
        if not games.hides:
            return search.search(parts, stacks, *how).action
        return search.part_by_part(lambda *at: search.search_redeals(*at, *how), parts, stacks)
