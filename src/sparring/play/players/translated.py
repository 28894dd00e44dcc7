"""A policy for a plain game, at a table whose other policies have another encoding."""

import numpy as np

from sparring.games.protocol import Actions, Games, GameSpec, Indices
from sparring.play.levels import Effort
from sparring.play.players.player import Player, where_live
from sparring.play.policy import Policy


def needs_translation(policy: GameSpec, game: GameSpec) -> bool:
    are_plain = bool(policy.encoding and game.encoding)
    return are_plain and policy.encoding != game.encoding


class TranslatedPolicy(Player):
    """It is shown each game itself, as in `Policy.choose`, and so encodes it in its own way."""

    def __init__(
        self, policy: Policy, games: Games, rng: np.random.Generator, effort: Effort
    ) -> None:
        games.require_readable_by(policy.spec.encoding)
        self._rng, self._effort = rng, effort
        # Each table has its own frames and memory.
        parts = policy.model, policy.arrays, policy.game, policy.step
        self._by_table = [Policy(*parts) if policy.looks_back else policy for _ in games.everyone]

    def choose(self, games: Games, which: Indices) -> Actions:
        def choose_in(table: int) -> int:
            ((game, legal),), effort = games.roots(np.array([table]))[0].positions, self._effort
            how = effort.sims, effort.seconds, effort.level, int(self._rng.integers(2**31))
            return legal.action_of(self._by_table[table].choose(game, *how))

        return where_live(games, which, lambda rows: np.array(list(map(choose_in, which[rows]))))

    def begin_episodes(self, streams: Indices) -> None:
        for table in np.unique(streams // self._by_table[0].spec.seats).tolist():
            self._by_table[table].reset()
