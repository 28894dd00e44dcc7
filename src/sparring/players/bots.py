"""Players with no network: random play, and the scripted bots of a game."""

import numpy as np

from sparring.games.protocol import Actions, Bot, Games, Indices, random_legal
from sparring.players.player import Player

RANDOM = "random"


class BotPlayer(Player):
    def __init__(self, name: str, rng: np.random.Generator) -> None:
        self._name, self._rng = name, rng
        self._bound: tuple[Games, Bot] | None = None

    def choose(self, games: Games, which: Indices) -> Actions:
        if self._name == RANDOM:
            return random_legal(self._rng, games.turn.mask[which])
        if not self._bound or self._bound[0] is not games:  # each task brings another batch
            self._bound = games, games.bot(self._name, self._rng)
        return self._bound[1](which)
