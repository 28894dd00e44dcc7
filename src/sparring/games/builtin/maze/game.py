"""The maze's rules, bot and drawing, put together for the driver and for Gymnasium."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.base.archive import State
from sparring.base.kernels import kernel
from sparring.base.memory import require_memory
from sparring.games.as_gymnasium import CompiledEnv
from sparring.games.builtin.maze.drawing import draw
from sparring.games.builtin.maze.explorer import Explorer
from sparring.games.builtin.maze.rules import (
    RECORD,
    ROW_STEP,
    Boards,
    Rules,
    observe,
    report,
    reset,
    step,
)
from sparring.games.builtin.maze.settings import MazeSettings
from sparring.games.driver import CompiledGame, CompiledGames, reset_batch, step_batch
from sparring.games.protocol import Bot, GameSpec, Indices
from sparring.games.spaces import Leaf

_BOARD_TYPES = (np.int8, np.int8, np.int32)


class Mazes(CompiledGames):
    def __init__(self, settings: MazeSettings, count: int, training: bool) -> None:
        side = settings.size + 2 * settings.field_of_view
        require_memory(
            count * side**2 * sum(np.dtype(kind).itemsize for kind in _BOARD_TYPES),
            f"Playing {count:,} mazes at once",
            "Lower game.size or parallel_games.",
        )
        self.boards = Boards(*(np.zeros((count, side, side), kind) for kind in _BOARD_TYPES))
        rules = Rules(
            self.boards,
            settings.walls,
            settings.field_of_view,
            settings.loop_window if settings.loop_rule and training else 0,
            settings.loop_share,
            settings.loop_moves,
        )
        shape = (2 * settings.minimap + 1, 2 * settings.minimap + 1, 2)
        leaf = Leaf((), shape, "float32")
        game = CompiledGame(
            spec=GameSpec((leaf,), len(ROW_STEP), figures=("score",), rules_version=1),
            observation_space=spaces.Box(-1, 1, shape, np.float32),
            rules=rules,
            record=RECORD,
            reset_batch=_reset_batch,
            step_batch=_step_batch,
            draw=partial(draw, rules),
            time_limit=settings.time_limit,
            frames_per_second=30,
        )
        super().__init__(game, count)
        self.records["board"] = self.everyone

    def bot(self, name: str, rng: np.random.Generator) -> Bot:
        explorer = Explorer(self.game.rules, self.records)
        return lambda which: explorer()[which]

    def state(self) -> State:
        return super().state() | {"boards": [board.copy() for board in self.boards]}

    def restore(self, state: State) -> Indices:
        for board, saved in zip(self.boards, state["boards"], strict=True):
            board[...] = saved
        return super().restore(state)


class MazeEnv(CompiledEnv):
    """`sparring/Maze-v0`. Takes the maze's settings as keywords; `training` adds the loop rule."""

    def __init__(self, render_mode: str | None = None, training: bool = False, **settings: Any):
        super().__init__(MazeSettings.parse({**settings, "id": "maze"}), render_mode, training)


@kernel
def _reset_batch(rules: Rules, games: Any, turn: Any, which: Any, seeds: Any) -> None:
    reset_batch(reset, observe, rules, games, turn, which, seeds)


@kernel
def _step_batch(rules: Rules, games: Any, turn: Any, actions: Any, time_limit: int) -> None:
    step_batch(step, observe, report, rules, games, turn, actions, time_limit)
