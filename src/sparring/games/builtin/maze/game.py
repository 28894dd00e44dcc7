"""The maze's rules, bot and drawing, put together for the driver and for Gymnasium."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.builtin.maze import rules as maze
from sparring.games.builtin.maze.drawing import draw
from sparring.games.builtin.maze.explorer import Explorer
from sparring.games.builtin.maze.settings import MazeSettings
from sparring.games.driver import CompiledGames, reset_batch, step_batch
from sparring.games.protocol import Bot, GameSpec, Indices
from sparring.games.scenes import Scene
from sparring.games.settings import MAX_TIME_LIMIT
from sparring.games.spaces import read_leaves
from sparring.runtime.kernels import kernel
from sparring.runtime.memory import require_memory
from sparring.storage.archive import State

_MOVES = ("left", "right", "up", "down")
_BOARD_TYPES = (np.int8, np.int8, np.int32)


class Mazes(CompiledGames):
    frames_per_second, why_no_search = 30, "a search would see through the fog"

    def __init__(self, settings: MazeSettings, count: int, training: bool) -> None:
        side = settings.size + 2 * settings.field_of_view
        require_memory(
            count * side**2 * sum(np.dtype(kind).itemsize for kind in _BOARD_TYPES),
            f"Playing {count:,} mazes at once",
            "Lower game.size or parallel_games.",
        )
        self.boards = maze.Boards(*(np.zeros((count, side, side), kind) for kind in _BOARD_TYPES))
        rules = maze.Rules(
            self.boards,
            settings.walls,
            settings.field_of_view,
            settings.overview,
            settings.loop_window if settings.loop_rule and training else 0,
            settings.loop_share,
            settings.loop_moves,
        )
        width = 2 * settings.minimap + 1
        space = spaces.Box(-1, 1, (width, width, 3 if settings.overview else 2))
        spec = GameSpec(read_leaves(space), len(maze.ROW_STEP), figures=("score",), rules_version=1)
        records, kernels = np.zeros(count, maze.RECORD), (_reset_batch, _step_batch)
        drawing = partial(draw, rules)
        limit = min(settings.time_limit, settings.training_moves if training else MAX_TIME_LIMIT)
        super().__init__(spec, space, rules, records, kernels, drawing, limit, _MOVES)
        self.records["board"] = self.everyone

    def bot(self, name: str, rng: np.random.Generator) -> Bot:
        explorer = Explorer(self.rules, self.records)
        return lambda which: explorer()[which]

    def scene(self, game: int, seat: int) -> Scene:
        record = self.records[game]
        seen = record["revealed"] / self.boards.known[game].size
        counters = {"uncovered": f"{seen:.0%}", "moves left": self.time_limit - record["moves"]}
        return Scene(counters, picture=self.draw(game))

    def state(self) -> State:
        return super().state() | {"boards": [board.copy() for board in self.boards]}

    def restore(self, state: State) -> Indices:
        for board, saved in zip(self.boards, state["boards"], strict=True):
            board[...] = saved
        return super().restore(state)


@kernel
def _reset_batch(rules: maze.Rules, games: Any, turn: Any, which: Any, seeds: Any) -> None:
    reset_batch(maze.reset, maze.observe, rules, games, turn, which, seeds)


@kernel
def _step_batch(rules: maze.Rules, games: Any, turn: Any, actions: Any, time_limit: int) -> None:
    step_batch(maze.step, maze.observe, maze.report, rules, games, turn, actions, time_limit)
