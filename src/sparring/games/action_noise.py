"""Any game, with some of the moves replaced by random legal ones."""

from typing import Any

import numpy as np
from jaxtyping import Float64

from sparring.games.driver import random_fraction
from sparring.games.protocol import IDLE, Actions, Bot, Games, Indices, Picture, Roots, Seeds
from sparring.games.scenes import Scene
from sparring.runtime.kernels import kernel
from sparring.storage.archive import State

# Each game's random state, and its draws for the coming move: whether to replace it, and by which.
_RECORD = np.dtype([("rng", np.uint64), ("whether", np.float64), ("which", np.float64)])
_OWN_STREAM = np.uint64(0xA5A5A5A5_00000000)  # sets the noise apart from the game's own draws


class NoisyGames(Games):
    """The noise follows each episode's seed, as all else in a game does."""

    def __init__(self, games: Games, prob: float) -> None:
        super().__init__(games.spec, games.count, games.time_limit, games.observation_space)
        self.turn, self.frames_per_second = games.turn, games.frames_per_second
        self._games, self._prob, self.is_compiled = games, prob, games.is_compiled
        self.why_no_search, self.hides = games.why_no_search, games.hides
        self._records = np.zeros(games.count, _RECORD)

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

    def bot(self, name: str, rng: np.random.Generator) -> Bot | None:
        return self._games.bot(name, rng)

    def require_readable_by(self, encoding: str) -> None:
        self._games.require_readable_by(encoding)

    def roots(self, which: Indices) -> list[Roots]:
        return self._games.roots(which)

    def move_microseconds(self, game: int | None = None) -> float:
        return self._games.move_microseconds(game)

    def bot_microseconds(self, name: str, game: int) -> float:
        return self._games.bot_microseconds(name, game)

    def describe(self, game: int, seat: int) -> str:
        return self._games.describe(game, seat)

    def move_name(self, game: int, action: int) -> str:
        return self._games.move_name(game, action)

    def scene(self, game: int, seat: int) -> Scene:
        return self._games.scene(game, seat)

    def announcement(self, game: int, action: int, seat: int) -> str:
        return self._games.announcement(game, action, seat)

    def doubts(self, game: int) -> list[str]:
        return self._games.doubts(game)

    def state(self) -> State:
        return self._games.state() | {"noise": self._records.view(np.uint8).copy()}

    def restore(self, state: State) -> Indices:
        self._records.view(np.uint8)[:] = state["noise"]
        return self._games.restore(state)

    def close(self) -> None:
        self._games.close()


@kernel
def _draw(records: Any, which: Indices) -> None:
    for game in which:
        record = records[game]
        record.whether = random_fraction(record)
        record.which = random_fraction(record)
