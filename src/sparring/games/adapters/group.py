"""Several outside games stepped one after another, with everything that they return checked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from sparring.games.adapters.sources import game_error
from sparring.games.compound import compound_of
from sparring.games.protocol import IDLE, Actions, Games, GameSpec, Indices, Picture, Seeds, Turn
from sparring.games.scenes import Narrator, Scene
from sparring.games.spaces import MASK_KEY, read_action_space, read_leaves
from sparring.runtime.errors import GameError
from sparring.usercode.code import USER_FAULTS

DEFAULT_TIME_LIMIT = 10_000  # so that no episode lasts for ever


class Description(NamedTuple):
    spec: GameSpec
    time_limit: int
    frames_per_second: float
    observation_space: gymnasium.Space
    why_no_search: str = Games.why_no_search
    hides: bool = False


class Group(ABC):
    def __init__(self, description: Description, count: int, made: ExitStack) -> None:
        """It takes over closing what is in `made`."""
        self.description, self._spec = description, description.spec
        self.turn = Turn.empty(self._spec, count)
        self._moves = [0] * count
        self._made = made.pop_all()

    def reset(self, which: Indices, seeds: Seeds) -> Turn:
        try:
            self._for_each(self._reset_one, list(zip(which.tolist(), seeds.tolist(), strict=True)))
        except USER_FAULTS as error:
            raise game_error(error, "in reset()") from error
        self._require_finite()
        return self.turn

    def step(self, actions: Actions) -> Turn:
        turn = self.turn
        for array in (turn.reward, turn.terminated, turn.truncated, turn.over):
            array.fill(0)
        try:
            moves = [(i, action) for i, action in enumerate(actions.tolist()) if action != IDLE]
            self._for_each(self._step_one, moves)
        except USER_FAULTS as error:
            raise game_error(error, "in step()") from error
        self._require_finite()
        return turn

    def ask(self, game: int, method: str, *arguments: Any) -> Any:
        """Call a method that is about one game, in a way that a worker can pass on."""
        try:
            return getattr(self, method)(game, *arguments)
        except USER_FAULTS as error:
            raise game_error(error, f"when asked to {method.replace('_', ' ')}") from error

    @abstractmethod
    def draw(self, game: int) -> Picture: ...

    @abstractmethod
    def doubts(self, game: int) -> list[str]: ...

    @abstractmethod
    def name_a_move(self, game: int, action: int) -> str: ...

    @abstractmethod
    def show_a_seat(self, game: int, seat: int) -> Scene: ...

    def announce_a_move(self, game: int, action: int, seat: int) -> str:
        return ""

    def prepare_to_narrate(self, game: int, action: int) -> Narrator | None:
        return None

    def narrate_a_move(self, game: int, narrator: Narrator, seat: int) -> list[str]:
        return narrator(seat)

    def describe(self, game: int, seat: int) -> str:
        raise GameError("Only games for several players can be shown as text.")

    def estimate_its_cost(self, game: int, of_all: bool) -> float | None:
        """Return the microseconds of a move, if anything is known of them."""
        return None

    def close(self) -> None:
        self._made.close()

    def _for_each(self, work: Callable[[int, int], None], jobs: Iterable[tuple[int, int]]) -> None:
        """Do each job, which is a game's number with its seed or action."""
        for job in jobs:
            work(*job)

    @abstractmethod
    def _reset_one(self, i: int, seed: int) -> None: ...

    @abstractmethod
    def _step_one(self, i: int, action: int) -> None: ...

    def _require_finite(self) -> None:
        turn = self.turn
        if not np.isfinite(turn.reward).all():
            raise GameError("The game gave a reward that is NaN or infinite.")
        leaves = zip(self._spec.leaves, turn.observation, turn.final_observation, strict=True)
        for leaf, *arrays in leaves:
            if leaf.dtype == "float32" and not all(np.isfinite(x).all() for x in arrays):
                raise GameError(f"The game's {leaf.name} holds NaN or infinity.")


def spec_of(space: gymnasium.Space, action_space: gymnasium.Space, seats: int = 1) -> GameSpec:
    compound = compound_of(action_space)
    actions, first_action = (compound.actions, 0) if compound else read_action_space(action_space)
    has_mask = isinstance(space, gymnasium.spaces.Dict) and MASK_KEY in space.spaces
    leaves = read_leaves(compound.observation_space(space) if compound else space)
    more: dict[str, Any] = {"figures": ("win", "score"), "parts": compound.text if compound else ""}
    return GameSpec(leaves, actions, first_action, has_mask, seats, **more)
