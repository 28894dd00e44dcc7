"""Outside games for several players, stepped one after another."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import gymnasium
import numpy as np
from jaxtyping import Bool, Float64

from sparring.games.adapters.group import DEFAULT_TIME_LIMIT, Description, Group, spec_of
from sparring.games.protocol import MAX_SEATS, Games, Picture, Simulator
from sparring.games.scenes import Narrator, Scene
from sparring.games.settings import MAX_TIME_LIMIT
from sparring.games.spaces import read_mask
from sparring.runtime.errors import GameError, SparringError

_MICROSECONDS_OF_CHECKS = 70

Flags = Bool[np.ndarray, " seats"]


class Outcome(NamedTuple):
    rewards: Float64[np.ndarray, " seats"]
    terminated: Flags  # in this move
    truncated: Flags
    scores: Sequence[float] | None = None  # at the end, if they are not the returns
    absent: Flags | None = None  # the seats that have not joined so far


class SeatedGame(Protocol):
    """One game, in which one seat moves at a time."""

    seats: int
    most_moves: int  # in an episode, if it declares that, and otherwise 0
    observation_space: gymnasium.Space
    action_space: gymnasium.Space
    why_no_search: str = Games.why_no_search
    hides: bool = False
    rules_version: int = 0
    encoding: str = ""
    roles: str = ""
    parts: str = ""

    @property
    def player(self) -> int: ...

    def reset(self, seed: int) -> None: ...

    def step(self, action: int) -> Outcome: ...

    def observe(self, seat: int) -> tuple[Any, Any]:
        """Return the observation, and the mask: None if all is legal, and empty if not known.

        It works until the next step, also at an end.
        """

    def doubts(self) -> list[str]:
        return []

    def describe(self, seat: int) -> str: ...

    def move_name(self, action: int) -> str: ...

    def scene(self, seat: int) -> Scene: ...

    def announcement(self, action: int, seat: int) -> str:
        return ""

    def narrator(self, action: int) -> Narrator | None:
        return None

    def draw(self) -> Picture: ...

    def position(self) -> Any:
        """Return what its simulator loads. It may be the game itself, and must be picklable."""
        return self

    def microseconds(self) -> float | None:
        """Estimate what a move and its observation cost, without a clock."""
        return None

    def simulator(self) -> Simulator:
        raise GameError(f"This game has no simulator: {self.why_no_search}.")

    def bot_move(self, name: str, seed: int) -> int:
        raise GameError(f"This game has no bot {name}.")


class SeatedGroup(Group):
    """Among rivals the highest return wins, and equal ones share the win."""

    def __init__(
        self, games: list[SeatedGame], time_limit: int | None, made: ExitStack, is_cooperative: bool
    ) -> None:
        self._games, first = games, games[0]
        self._has_rivals = first.seats > 1 and not is_cooperative
        if not 1 <= first.seats <= MAX_SEATS:
            raise SparringError(f"The game has {first.seats} players; the limit is {MAX_SEATS}.")
        spec = spec_of(first.observation_space, first.action_space, first.seats)
        spec = replace(spec, encoding=first.encoding, roles=first.roles, parts=first.parts)
        spec = replace(spec, rules_version=first.rules_version)
        # A larger number only says that the game sets no limit.
        own_limit = first.most_moves if first.most_moves <= MAX_TIME_LIMIT else 0
        time_limit = time_limit or max(own_limit, DEFAULT_TIME_LIMIT)
        of_search = first.why_no_search, first.hides
        description = Description(spec, time_limit, 2, first.observation_space, *of_search)
        super().__init__(description, len(games), made)
        self._returns = np.zeros((len(games), spec.seats))
        self._has_left = np.zeros((len(games), spec.seats), bool)

    def draw(self, game: int) -> Picture:
        return self._games[game].draw()

    def describe(self, game: int, seat: int) -> str:
        return self._games[game].describe(seat)

    def doubts(self, game: int) -> list[str]:
        return self._games[game].doubts()

    def name_a_move(self, game: int, action: int) -> str:
        return self._games[game].move_name(action + self._spec.first_action)

    def show_a_seat(self, game: int, seat: int) -> Scene:
        return self._games[game].scene(seat)

    def announce_a_move(self, game: int, action: int, seat: int) -> str:
        return self._games[game].announcement(action + self._spec.first_action, seat)

    def prepare_to_narrate(self, game: int, action: int) -> Narrator | None:
        return self._games[game].narrator(action + self._spec.first_action)

    def move_by_bot(self, game: int, name: str, seed: int) -> int:
        return self._games[game].bot_move(name, seed)

    def estimate_its_cost(self, game: int, of_all: bool) -> float | None:
        own = self._games[game].microseconds()
        return own and own + _MICROSECONDS_OF_CHECKS

    def give_position(self, game: int) -> Any:
        return self._games[game].position()

    def give_simulator(self, game: int) -> Simulator:
        simulator = self._games[game].simulator()
        simulator.spec, simulator.has_rivals = self._spec, self._has_rivals
        return simulator

    def _reset_one(self, i: int, seed: int) -> None:
        self._games[i].reset(seed)
        self._moves[i], self._returns[i], self._has_left[i] = 0, 0, False
        self._show(i)

    def _step_one(self, i: int, action: int) -> None:
        self._record(i, self._games[i].step(action + self._spec.first_action))

    def _record(self, i: int, outcome: Outcome) -> None:
        turn, has_left = self.turn, self._has_left[i]
        rewards, terminated, truncated, scores, absent = outcome
        turn.reward[i, :, 0] = rewards
        self._returns[i] += rewards
        self._moves[i] += 1
        is_late = self._moves[i] >= self.description.time_limit
        if is_late and absent is not None:
            terminated = terminated | absent  # they have seen nothing to go on from
        if (ending := (terminated | truncated | is_late) & ~has_left).any():
            self._show_endings(i, ending, terminated, absent)
        if scores is not None:
            turn.figures[i, :, 1] = scores
        if not turn.over[i]:
            self._show(i)

    def _show(self, i: int) -> None:
        turn, seat = self.turn, self._games[i].player
        turn.player[i] = seat
        turn.mask[i] = mask = self._look(i, seat, [leaf[i : i + 1] for leaf in turn.observation])
        if not mask.any():
            raise GameError("The game has no legal action, but its episode has not ended.")

    def _show_endings(self, i: int, ending: Flags, terminated: Flags, absent: Flags | None) -> None:
        turn, returns = self.turn, self._returns[i]
        self._has_left[i] |= ending
        turn.terminated[i], turn.truncated[i] = ending & terminated, ending & ~terminated
        for seat in np.flatnonzero(turn.truncated[i]).tolist():
            into = [leaf[i, seat : seat + 1] for leaf in turn.final_observation]
            turn.final_mask[i, seat] = self._look(i, seat, into)
        turn.figures[i] = np.nan
        if self._has_left[i].all():
            turn.over[i], turn.mask[i] = True, False
            ranked = returns if absent is None else np.where(absent, -np.inf, returns)
            is_best = ranked == ranked.max()
            turn.figures[i, :, 0] = is_best / is_best.sum() if self._has_rivals else np.nan
        turn.figures[i, :, 1] = returns

    def _look(self, i: int, seat: int, into: list[np.ndarray]) -> Bool[np.ndarray, " actions"]:
        observation, mask = self._games[i].observe(seat)
        for leaf, array in zip(self._spec.leaves, into, strict=True):
            array[0] = leaf.take_from(observation)
        actions = self._spec.actions
        return np.ones(actions, bool) if mask is None else read_mask(mask, actions)
