"""Any game, with some of the moves replaced by random legal ones."""

from typing import Any

import numpy as np
from jaxtyping import Float64

from sparring.games.driver import random_fraction
from sparring.games.protocol import IDLE, Actions, Games, Indices, Picture, Seeds
from sparring.runtime.kernels import kernel
from sparring.storage.archive import State

# Each game's random state, and its draws for the coming move: whether to replace it, and by which.
_RECORD = np.dtype([("rng", np.uint64), ("whether", np.float64), ("which", np.float64)])
_OWN_STREAM = np.uint64(0xA5A5A5A5_00000000)  # sets the noise apart from the game's own draws
# The methods that the noise does not touch.
_PASSED_ON = (
    *(
        "bot",
        "roots",
        "afterstates",
        "require_readable_by",
        "move_microseconds",
        "bot_microseconds",
    ),
    *(
        "describe",
        "move_name",
        "scene",
        "announcement",
        "narrator",
        "doubts",
        "share_among",
        "close",
    ),
)


class NoisyGames(Games):
    """The noise follows each episode's seed, as all else in a game does."""

    def __init__(self, games: Games, prob: float) -> None:
        super().__init__(games.spec, games.count, games.time_limit, games.observation_space)
        self.turn, self.frames_per_second = games.turn, games.frames_per_second
        self._games, self._prob, self.is_compiled = games, prob, games.is_compiled
        self.why_no_search, self.hides = games.why_no_search, games.hides
        self._records = np.zeros(games.count, _RECORD)
        vars(self).update({name: getattr(games, name) for name in _PASSED_ON})

    def reset(self, which: Indices, seeds: Seeds) -> None:
        self._games.reset(which, seeds)
        self._records["rng"][which] = seeds.astype(np.uint64) ^ _OWN_STREAM
        _draw(self._records, which)

    def as_played(self, actions: Actions) -> Actions:
        legal_so_far = self.turn.mask.cumsum(axis=-1)
        point: Float64[np.ndarray, " games"] = self._records["which"] * legal_so_far[:, -1]
        at_random = (legal_so_far > point[:, None]).argmax(axis=-1)
        is_replaced = (self._records["whether"] < self._prob) & (actions != IDLE)
        return np.where(is_replaced, at_random, actions)

    def _step(self, actions: Actions) -> None:
        self._games.step(self.as_played(actions))
        _draw(self._records, np.flatnonzero(actions != IDLE))

    def draw(self, game: int) -> Picture:
        return self._games.draw(game)

    def state(self) -> State:
        return self._games.state() | {"noise": self._records.view(np.uint8).copy()}

    def restore(self, state: State) -> Indices:
        self._records.view(np.uint8)[:] = state["noise"]
        return self._games.restore(state)


@kernel
def _draw(records: Any, which: Indices) -> None:
    for game in which:
        record = records[game]
        record.whether = random_fraction(record)
        record.which = random_fraction(record)
