"""The driver that turns a compiled game's plain functions into a batch.

One game's state is a NumPy record that starts with `COMMON_FIELDS`, and `rules` is whatever all
games of a batch share. A game supplies these kernels:

    reset(rules, game)                               set up an episode
    step(rules, game, action, reward) -> status      play a move, and add to reward
    observe(rules, game, seat, observation, mask)    write what a seat sees and may do
    report(rules, game, seat, figures)               write the figures of an ended episode

It binds them to `reset_batch` and `step_batch` in two kernels of its own, which Numba can cache.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.protocol import (
    IDLE,
    Actions,
    Games,
    GameSpec,
    Indices,
    Masks,
    Picture,
    Roots,
    Seeds,
    Simulator,
    Steps,
    Turn,
)
from sparring.runtime.kernels import inlined_kernel, kernel
from sparring.storage.archive import State
from sparring.usercode.code import blamed_on

Record = Any  # one element of a structured array; Numba reads its fields as attributes
Kernel = Callable[..., Any]

COMMON_FIELDS = [("rng", np.uint64), ("moves", np.int64), ("player", np.int64)]

# A game's status after a move. A STUCK game goes on, and asks for more exploration.
GOES_ON, TERMINATED, CUT, STUCK = range(4)

_NO_TIME_LIMIT = 2**62


@kernel
def random_fraction(game: Record) -> float:
    """Return a uniform draw in [0, 1) from a record's stream (SplitMix64, Steele et al. 2014)."""
    game.rng += np.uint64(0x9E3779B97F4A7C15)
    bits = game.rng
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@inlined_kernel
def reset_batch(
    reset: Kernel, observe: Kernel, rules: Any, games: Any, turn: Any, which: Any, seeds: Any
) -> None:
    for position in range(len(which)):
        i = which[position]
        game = games[i]
        game.rng = np.uint64(seeds[position])
        game.moves = 0
        game.player = 0
        reset(rules, game)
        turn.player[i], turn.stuck[i] = game.player, False
        observe(rules, game, game.player, turn.observation[i], turn.mask[i])


@inlined_kernel
def step_batch(
    step: Kernel,
    observe: Kernel,
    report: Kernel,
    rules: Any,
    games: Any,
    turn: Any,
    actions: Actions,
    time_limit: int,
) -> None:
    turn.reward.fill(0)
    turn.terminated.fill(False)
    turn.truncated.fill(False)
    turn.over.fill(False)
    for i in range(len(games)):
        if actions[i] == IDLE:
            continue
        game = games[i]
        status = step(rules, game, actions[i], turn.reward[i])
        game.moves += 1
        if status in (GOES_ON, STUCK) and game.moves < time_limit:
            turn.player[i], turn.stuck[i] = game.player, status == STUCK
            observe(rules, game, game.player, turn.observation[i], turn.mask[i])
            continue
        turn.over[i] = True
        turn.mask[i].fill(False)
        for seat in range(turn.seats[i]):
            turn.terminated[i, seat] = status == TERMINATED
            turn.truncated[i, seat] = status != TERMINATED
            observe(rules, game, seat, turn.final_observation[i, seat], turn.final_mask[i, seat])
            report(rules, game, seat, turn.figures[i, seat])


@kernel
def _find_illegal(masks: Masks, actions: Actions) -> int | None:
    for i in range(len(masks)):
        if actions[i] != IDLE and not (0 <= actions[i] < masks.shape[1] and masks[i, actions[i]]):
            return i
    return None


class CompiledGames(Games):
    """`kernels` are a game's own `reset_batch` and `step_batch`."""

    is_compiled, why_no_search = True, ""

    def __init__(
        self,
        spec: GameSpec,
        space: spaces.Box,
        rules: Any,
        records: np.ndarray,
        kernels: tuple[Kernel, Kernel],
        draw: Callable[[Record], Picture],
        time_limit: int,
        move_names: Sequence[str] = (),
    ) -> None:
        super().__init__(spec, len(records), time_limit, space)
        self.move_names = move_names
        self.rules, self.records, self._draw = rules, records, draw
        self._reset_batch, self._step_batch = kernels
        self._turn = _for_kernels(self.turn)
        self.simulator = CompiledSimulator(spec, rules, records.dtype, self._step_batch)

    def reset(self, which: Indices, seeds: Seeds) -> None:
        self._reset_batch(self.rules, self.records, self._turn, which, seeds)

    def _first_illegal(self, actions: Actions) -> int | None:
        """In a small batch, NumPy's calls would cost several times as much as the moves."""
        if len(actions) != self.count:
            raise ValueError(f"{self.count} games cannot take {len(actions)} actions.")
        return _find_illegal(self.turn.mask, actions)

    def _step(self, actions: Actions) -> None:
        self._step_batch(self.rules, self.records, self._turn, actions, self.time_limit)

    def draw(self, game: int) -> Picture:
        return self._draw(self.records[game])

    def roots(self, which: Indices) -> list[Roots]:
        turn = self.turn
        return [Roots(self.simulator, self.records[which], turn.player[which], turn.mask[which])]

    def state(self) -> State:
        return super().state() | {"records": self.records.view(np.uint8).copy()}

    def restore(self, state: State) -> Indices:
        self.records.view(np.uint8)[:] = state["records"]
        return super().restore(state)


class CompiledSimulator(Simulator):
    """All of a game's state is in its record, so a copy is a row of bytes."""

    def __init__(self, spec: GameSpec, rules: Any, record: np.dtype, step: Kernel) -> None:
        self.spec, self.has_rivals, self.slot_bytes = spec, spec.seats > 1, record.itemsize
        self._rules, self._record, self._step_batch = rules, record, step
        self._turn = Turn.empty(spec, 0)

    def load(self, positions: Any, slots: Indices, capacity: int, seed: int) -> None:
        self._slots = np.empty((capacity, self.slot_bytes), np.uint8)
        self._slots[slots] = positions.view(np.uint8).reshape(len(slots), -1)
        self._rng = np.random.default_rng(seed)

    def step(self, parents: Indices, actions: Actions, children: Indices) -> Steps:
        if not (count := len(parents)) <= len(self._turn.over) <= 4 * count:
            self._turn = Turn.empty(self.spec, count)
        rows, turn = self._slots[parents], self._turn
        games = rows.ravel().view(self._record)
        games["rng"] = seeds = self._rng.bit_generator.random_raw(count)
        with blamed_on("In a search, the game"):
            self._step_batch(self._rules, games, _for_kernels(turn), actions, _NO_TIME_LIMIT)
        self._slots[children] = rows
        seen, reward = (turn.observation[0][:count],), self._paid(turn.reward[:count])
        return Steps(turn.player[:count], seen, turn.mask[:count], reward, games["rng"] != seeds)

    def _paid(self, rewards: np.ndarray) -> np.ndarray:
        return self.spec.paid(rewards)


def _for_kernels(turn: Turn) -> Any:
    """A compiled game has one leaf, and its kernels get that array without the tuple."""
    leaves: Any = turn.observation[0], turn.final_observation[0]
    return turn._replace(observation=leaves[0], final_observation=leaves[1])
