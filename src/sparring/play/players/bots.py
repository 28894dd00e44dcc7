"""Players with no network: random play, a game's scripted bots, and plain tree search."""

from functools import partial
from math import inf

import numpy as np

from sparring.games.protocol import Actions, Bot, Games, Indices, Simulator, random_legal
from sparring.games.settings import MCTS, simulations_of
from sparring.play.players.player import Player, where_live
from sparring.search.forest import SearchRule

RANDOM = "random"
_SMALLEST_UNIT = 1e-6
_TIE_BREAK = 1e-3  # or among equal moves it would always play the first


def uct_for(simulator: Simulator) -> SearchRule:
    highest = simulator.highest_return
    return SearchRule(
        highest if 0 < highest < inf else _SMALLEST_UNIT, is_uct=True, blur=_TIE_BREAK
    )


class BotPlayer(Player):
    def __init__(self, name: str, rng: np.random.Generator) -> None:
        self._name, self._rng = name, rng
        self._bound: tuple[Games, Bot] | None = None

    def choose(self, games: Games, which: Indices) -> Actions:
        if self._name == RANDOM:
            return random_legal(self._rng, games.turn.mask[which])
        if not self._bound or self._bound[0] is not games:  # each task brings another batch
            theirs = None if MCTS.fullmatch(self._name) else games.bot(self._name, self._rng)
            self._bound = games, theirs or partial(self._by_mcts, games)
        bot = self._bound[1]
        return where_live(games, which, lambda rows: bot(which[rows]))

    def _by_mcts(self, games: Games, which: Indices) -> Actions:
        """Choose by UCT (Kocsis and Szepesvari 2006), with a random playout from each new node."""
        from sparring.search import tree_search as search  # here, as it imports Numba

        games.require_search(self._name)
        parts, rng = games.roots(which), self._rng
        rule = uct_for(parts[0].simulator)
        stacks = tuple(leaf[which, None] for leaf in games.turn.observation)
        how = search.by_playouts(rng), rule, simulations_of(self._name), rng
        if not games.hides:
            return search.search(parts, stacks, *how).action
        return search.part_by_part(
            lambda at, own: search.search_redeals(at, own, *how), parts, stacks
        )
