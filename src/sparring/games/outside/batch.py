"""Outside games as a batch. Their insides cannot be saved, so a restore plays the episode again."""

from contextlib import closing
from functools import cached_property
from typing import Any

import numpy as np

from sparring.games.adapters.group import Group
from sparring.games.outside.pool import WorkerPool
from sparring.games.protocol import (
    IDLE,
    Actions,
    Bot,
    Games,
    Indices,
    Picture,
    Roots,
    Seeds,
    Simulator,
)
from sparring.games.scenes import Narrator, Scene
from sparring.storage.archive import State
from sparring.usercode.watchdog import Watchdog


class OutsideGames(Games):
    def __init__(self, envs: Group | WorkerPool, timeout: float | None = None) -> None:
        """`timeout` is for games that run in the caller's thread. The others have their own."""
        self._envs, count = envs, len(envs.turn.player)
        spec, time_limit, self.frames_per_second, space, *_ = description = envs.description
        self.why_no_search, self.hides = description.why_no_search, description.hides
        super().__init__(spec, count, time_limit, space)
        self.turn = self._envs.turn
        # Each game's episode so far.
        self._seeds = np.zeros(count, np.int64)
        self._actions: list[list[int]] = [[] for _ in range(count)]
        self._returns = np.zeros(count)
        self._watchdog = Watchdog(timeout)

    def reset(self, which: Indices, seeds: Seeds) -> None:
        with self._watchdog:
            self._envs.reset(which, seeds)
        self._seeds[which], self._returns[which] = seeds, 0
        for game in which:
            self._actions[game] = []

    def _step(self, actions: Actions) -> None:
        self._play(actions)
        self._returns += self.turn.reward[:, 0, 0]
        for played, action in zip(self._actions, actions.tolist(), strict=True):
            if action != IDLE:
                played.append(action)

    def _play(self, actions: Actions) -> None:
        with self._watchdog:
            self._envs.step(actions)

    def draw(self, game: int) -> Picture:
        return self._ask(game, "draw")

    def describe(self, game: int, seat: int) -> str:
        return self._ask(game, "describe", seat)

    def move_name(self, game: int, action: int) -> str:
        return self._ask(game, "name_a_move", action)

    def scene(self, game: int, seat: int) -> Scene:
        return self._ask(game, "show_a_seat", seat)

    def announcement(self, game: int, action: int, seat: int) -> str:
        return self._ask(game, "announce_a_move", action, seat)

    def narrator(self, game: int, action: int) -> Narrator | None:
        if not isinstance(self._envs, Group):  # it has to see the game move
            return None
        narrator = self._ask(game, "prepare_to_narrate", action)
        return narrator and (lambda seat: self._ask(game, "narrate_a_move", narrator, seat))

    def doubts(self, game: int) -> list[str]:
        return self._envs.ask(game, "doubts")

    def bot(self, name: str, rng: np.random.Generator) -> Bot | None:
        def move(game: int) -> int:
            return self._ask(game, "move_by_bot", name, int(rng.integers(2**31)))

        return lambda which: np.array([move(game) for game in which.tolist()], np.int64)

    def move_microseconds(self, game: int | None = None) -> float:
        estimate = self._ask(game or 0, "estimate_its_cost", game is None)
        return estimate or super().move_microseconds()

    def bot_microseconds(self, name: str, game: int) -> float:
        is_counted = self.spec.encoding and self.turn.mask[game].any()
        counted = self._ask(game, "estimate_a_bots_cost", name) if is_counted else 0
        # A bot's work may be in another program, where it cannot be counted.
        return max(counted, super().bot_microseconds(name, game))

    def require_readable_by(self, encoding: str) -> None:
        self._ask(0, "be_read_by", encoding)

    def roots(self, which: Indices) -> list[Roots]:
        positions = [self._ask(game, "give_position") for game in which.tolist()]
        return [Roots(self._simulator, positions, self.turn.player[which], self.turn.mask[which])]

    @cached_property
    def _simulator(self) -> Simulator:
        """It runs in this process, even if the games are in workers."""
        simulator = self._ask(0, "give_simulator")
        simulator.guard = self._watchdog
        return simulator

    def state(self) -> State:
        return super().state() | {
            "seeds": self._seeds.copy(),
            "actions": [np.array(played, np.int32) for played in self._actions],
            "returns": self._returns.copy(),
        }

    def restore(self, state: State) -> Indices:
        self.reset(self.everyone, state["seeds"])
        exact = np.ones(self.count, bool)
        for move in range(max(map(len, state["actions"]))):
            actions = np.array([a[move] if move < len(a) else IDLE for a in state["actions"]])
            exact &= (actions == IDLE) | self.turn.mask[self.everyone, actions]
            self.step(np.where(exact, actions, IDLE))
        exact &= self._returns == state["returns"]
        for array, saved in zip(self.turn.next_move(), state["next_move"], strict=True):
            exact &= (array == saved).reshape(self.count, -1).all(axis=1)
        super().restore(state)
        return np.flatnonzero(~exact)

    def close(self) -> None:
        with closing(self._watchdog), self._watchdog:
            self._envs.close()

    def _ask(self, game: int, method: str, *arguments: Any) -> Any:
        with self._watchdog:
            return self._envs.ask(game, method, *arguments)
