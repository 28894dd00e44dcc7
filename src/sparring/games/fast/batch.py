"""A batch of a user's compiled game, with what the author got wrong turned into messages."""

import zlib
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numba
import numpy as np
from gymnasium import spaces

from sparring.games import protocol
from sparring.games.driver import COMMON_FIELDS, CompiledGames, Kernel, Record
from sparring.games.fast.compiler import PARAMETERS, batch_kernels, compiled
from sparring.games.fast.game import Game
from sparring.games.protocol import IDLE, Actions, GameSpec, Indices, Picture, Seeds, Turn
from sparring.games.scenes import Scene, grid_of_planes
from sparring.games.settings import why_hidden
from sparring.games.spaces import read_action_space, read_leaves
from sparring.runtime.errors import GameError, brief
from sparring.usercode.code import blamed_on


class FastGames(CompiledGames):
    def __init__(self, own: Game, count: int, time_limit: int | None, hides: bool | None) -> None:
        self._own, record = own, _record_of(own)
        spec = _spec_of(own, record)
        turn = Turn.empty(spec, 1)
        examples = {
            "rules": own.rules,
            "game": np.zeros(1, record)[0],
            "action": 0,
            "seat": 0,
            "reward": turn.reward[0],
            "observation": turn.observation[0][0],
            "mask": turn.mask[0],
            "figures": turn.figures[0, 0],
        }
        try:
            numba.typeof(own.rules)
        except ValueError:
            raise GameError(
                "The game's rules should be a NamedTuple of numbers and arrays."
            ) from None
        functions = {role: getattr(own, role) for role in PARAMETERS}
        functions["report"] = own.report or _report_nothing
        by_role = {role: compiled(role, function, examples) for role, function in functions.items()}
        kernels, self._observe = batch_kernels(*by_role.values()), by_role["observe"]
        self._examples, self.frames_per_second = examples, own.frames_per_second
        space, records, draw = own.observation_space, np.zeros(count, record), partial(_drawn, own)
        time_limit = time_limit or own.time_limit
        super().__init__(spec, space, own.rules, records, kernels, draw, time_limit, own.move_names)
        self.why_no_search = why_hidden(own.hidden_information if hides is None else hides)

    def reset(self, which: Indices, seeds: Seeds) -> None:
        self.records[which] = 0
        with blamed_on("The game's reset or observe"):
            super().reset(which, seeds)

    def _step(self, actions: Actions) -> None:
        with blamed_on("The game's step, observe or report"):
            super()._step(actions)
        turn = self.turn
        if not ((actions == IDLE) | turn.over | turn.mask.any(axis=1)).all():
            raise GameError("The game has no legal action, but its episode has not ended.")
        if not np.isfinite(turn.reward).all():
            raise GameError("The game gave a reward that is NaN or infinite.")
        if not 0 <= turn.player.min() <= turn.player.max() < self.spec.seats:
            raise GameError(f"game.player should be a seat from 0 to {self.spec.seats - 1}.")

    def doubts(self, game: int) -> list[str]:
        """Observe again into a wider array, since compiled code wraps a number that overflows."""
        (leaf,), record = self.spec.leaves, self.records[game : game + 1].copy()[0]
        if leaf.dtype in ("float32", "bool") or not self._observe_widely:
            return []
        wide, mask = np.zeros(leaf.shape, np.int64), np.ones(self.spec.actions, bool)
        self._observe_widely(self._own.rules, record, int(record["player"]), wide, mask)
        if (wide == self.turn.observation[0][game]).all():
            return []
        return [
            f"The game's observe writes numbers that its space's {leaf.dtype} cannot hold, and "
            "they wrap round. Give the space a wider dtype."
        ]

    @cached_property
    def _observe_widely(self) -> Kernel | None:
        wide = self._examples["observation"].astype(np.int64)
        with suppress(GameError):  # it may depend on its own type
            return compiled("observe", self._own.observe, self._examples | {"observation": wide})
        return None

    def describe(self, game: int, seat: int) -> str:
        if not self._own.describe:
            return super().describe(game, seat)
        with blamed_on("The game's describe"):
            return self._own.describe(self._own.rules, _copy_of(self.records[game]), seat)

    def scene(self, game: int, seat: int) -> Scene:
        own, record = self._own, self.records[game : game + 1].copy()[0]
        if own.draw and (own.seats == 1 or not (self.why_no_search or own.describe)):
            return super().scene(game, seat)
        seen, mask = np.zeros_like(self._examples["observation"]), np.ones(own.actions, bool)
        with blamed_on("The game's observe"):
            self._observe(own.rules, record, seat, seen, mask)
        if own.describe:
            return Scene(text=self.describe(game, seat), planes=grid_of_planes(seen))
        return Scene({"observation": seen}, planes=grid_of_planes(seen))


def _report_nothing(rules: Any, game: Any, seat: int, figures: Any) -> None:
    pass


def _record_of(own: Game) -> np.dtype:
    try:
        fields = [(k, *(x if isinstance(x, tuple) else [x])) for k, x in own.state.items()]
        record = np.dtype([*COMMON_FIELDS, *fields], align=True)
    except (AttributeError, TypeError, ValueError) as error:
        raise GameError(f"The game's state should map new names to NumPy types: {error}.") from None
    for name in own.state:
        if record[name].base.kind not in "biuf":
            raise GameError(
                f"The game's state may hold only numbers, but {name} is {record[name]}."
            )
    return record


def _spec_of(own: Game, record: np.dtype) -> GameSpec:
    space = own.observation_space
    if not (isinstance(space, spaces.Box) and space.shape):
        raise GameError(f"The game's observation_space should be a Box with axes: {brief(space)}.")
    for name, most in {"actions": 2**62, "time_limit": 2**62, "seats": protocol.MAX_SEATS}.items():
        if not (isinstance(count := getattr(own, name), int | np.integer) and 1 <= count <= most):
            raise GameError(f"The game's {name} cannot be {brief(count)}.")
    if own.move_names and not len(own.move_names) == len({*own.move_names}) == own.actions:
        raise GameError(f"The game's move_names should be {own.actions} different texts.")
    if bool(own.figures) != bool(own.report) or isinstance(own.figures, str):
        raise GameError("The game's figures are a tuple of names, which its report fills in.")
    if own.seats > 1 and tuple(own.figures[:2]) != ("win", "score"):
        raise GameError('A game with several seats has figures that start ("win", "score").')
    return GameSpec(
        read_leaves(space),
        *read_action_space(spaces.Discrete(own.actions)),
        seats=int(own.seats),
        reward_components=tuple(own.reward_components),
        figures=tuple(own.figures),
        rules_version=zlib.crc32(str(record.descr).encode()),  # saved records must still fit
    )


def _drawn(own: Game, game: Record) -> Picture:
    if not own.draw:
        raise GameError("The game cannot be watched: it has no draw function.")
    with blamed_on("The game's draw"):
        picture = own.draw(own.rules, _copy_of(game))
    if np.shape(picture)[2:] != (3,):
        raise GameError("The game cannot be watched: its draw gives no RGB array.")
    return np.array(picture, np.uint8)


def _copy_of(game: Record) -> Record:
    """Copy a record, with its fields as attributes, as compiled code has them."""
    return np.array([game]).view(np.recarray)[0]
