"""Five Rooms' rules and drawing."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from jaxtyping import Float32, Float64, UInt8
from PIL import Image

from sparring.games import driver
from sparring.games.builtin.five_rooms.settings import FiveRoomsSettings
from sparring.games.driver import GOES_ON, TERMINATED, Record
from sparring.games.pictures import captioned
from sparring.games.protocol import GameSpec, Mask, Picture
from sparring.games.spaces import read_leaves
from sparring.runtime.kernels import kernel

ROWS, COLUMNS = 29, 27
WALLS = np.zeros((ROWS, COLUMNS), bool)
WALLS[[9, 19], :] = WALLS[10:19, [8, 18]] = True
WALLS[[9, 19], 13] = WALLS[14, [8, 18]] = False  # the doors

# Up, down, left, right.
_MOVES = ("up", "down", "left", "right")
_ROW_STEP = (-1, 1, 0, 0)
_COLUMN_STEP = (0, 0, -1, 1)
_MOVE_REWARD, _GOAL_REWARD, _LATE_REWARD = -1, 100, -50

_RECORD = np.dtype([*driver.COMMON_FIELDS, ("row", np.int64), ("column", np.int64)])
_SPACE = spaces.Box(0, 1, (ROWS * COLUMNS,), np.uint8)
_FLOOR, _WALL, _GOAL, _AGENT = (236, 232, 220), (84, 96, 128), (63, 166, 106), (216, 27, 60)
_CELL_PIXELS = 12


class Rules(NamedTuple):
    last_move: int


class FiveRooms(driver.CompiledGames):
    def __init__(self, settings: FiveRoomsSettings, count: int, training: bool) -> None:
        spec = GameSpec(read_leaves(_SPACE), len(_ROW_STEP), figures=("win",), rules_version=1)
        rules, records = Rules(settings.time_limit), np.zeros(count, _RECORD)
        kernels = _reset_batch, _step_batch
        super().__init__(spec, _SPACE, rules, records, kernels, draw, settings.time_limit, _MOVES)


@kernel
def reset(rules: Rules, game: Record) -> None:
    game.row = game.column = 0


@kernel
def step(rules: Rules, game: Record, action: int, reward: Float64[np.ndarray, "1 1"]) -> int:
    row, column = game.row + _ROW_STEP[action], game.column + _COLUMN_STEP[action]
    if 0 <= row < ROWS and 0 <= column < COLUMNS and not WALLS[row, column]:
        game.row, game.column = row, column
    if _is_at_goal(game):
        reward[0, 0] += _GOAL_REWARD
    elif game.moves + 1 == rules.last_move:
        reward[0, 0] += _LATE_REWARD
    else:
        reward[0, 0] += _MOVE_REWARD
        return GOES_ON
    return TERMINATED


@kernel
def _is_at_goal(game: Record) -> bool:
    return game.row == ROWS - 1 and game.column == COLUMNS - 1


@kernel
def observe(
    rules: Rules, game: Record, seat: int, cells: UInt8[np.ndarray, " cells"], mask: Mask
) -> None:
    cells.fill(0)
    cells[game.row * COLUMNS + game.column] = 1
    mask.fill(True)


@kernel
def report(rules: Rules, game: Record, seat: int, figures: Float32[np.ndarray, " 1"]) -> None:
    figures[0] = _is_at_goal(game)


def draw(game: Record) -> Picture:
    colours = np.where(WALLS[..., None], _WALL, _FLOOR).astype(np.uint8)
    colours[-1, -1] = _GOAL
    colours[game["row"], game["column"]] = _AGENT
    image = Image.fromarray(colours.repeat(_CELL_PIXELS, axis=0).repeat(_CELL_PIXELS, axis=1))
    return captioned(image, f"MOVE {game['moves']}")


@kernel
def _reset_batch(rules: Rules, games: Any, turn: Any, which: Any, seeds: Any) -> None:
    driver.reset_batch(reset, observe, rules, games, turn, which, seeds)


@kernel
def _step_batch(rules: Rules, games: Any, turn: Any, actions: Any, time_limit: int) -> None:
    driver.step_batch(step, observe, report, rules, games, turn, actions, time_limit)
