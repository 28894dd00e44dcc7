"""Table's rules and drawing."""

from math import cos, pi, sin, tau
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from jaxtyping import Float32, Float64
from PIL import Image, ImageDraw

from sparring.games import driver
from sparring.games.builtin.table.settings import TableSettings
from sparring.games.driver import GOES_ON, TERMINATED, Record, random_fraction
from sparring.games.pictures import captioned
from sparring.games.protocol import GameSpec, Mask, Picture
from sparring.games.spaces import read_leaves
from sparring.runtime.kernels import kernel

TURN_LEFT, TURN_RIGHT, FORWARD = range(3)
_MOVES = ("turn left", "turn right", "forward")

_TURN, _STRIDE = 0.1, 0.005
_START = 0.1  # x, y and heading alike
_DOCK, _DOCK_REACH = 0.5, 0.05
_DOCK_HEADING, _HEADING_REACH = pi / 4, 0.3
_DOCKING_REWARD, _FALLING_REWARD = 100, -50

_RECORD = np.dtype([*driver.COMMON_FIELDS, ("x", float), ("y", float), ("heading", float)])
_SPACE = spaces.Box(np.zeros(3, np.float32), np.array([1, 1, tau], np.float32))
_PIXELS, _OVERSAMPLING = 320, 3  # Pillow does not smooth edges, so draw large and shrink


class Rules(NamedTuple):
    random_start: bool


class TableGames(driver.CompiledGames):
    frames_per_second = 50

    def __init__(self, settings: TableSettings, count: int, training: bool) -> None:
        spec = GameSpec(read_leaves(_SPACE), actions=3, figures=("win",), rules_version=1)
        rules, records = Rules(settings.start == "random"), np.zeros(count, _RECORD)
        kernels = _reset_batch, _step_batch
        super().__init__(spec, _SPACE, rules, records, kernels, draw, settings.time_limit, _MOVES)


@kernel
def reset(rules: Rules, game: Record) -> None:
    game.x = game.y = game.heading = _START
    if rules.random_start:
        game.x = random_fraction(game)
        game.y = random_fraction(game)
        game.heading = tau * random_fraction(game)


@kernel
def step(rules: Rules, game: Record, action: int, reward: Float64[np.ndarray, "1 1"]) -> int:
    if action == FORWARD:
        game.x += _STRIDE * cos(game.heading)
        game.y += _STRIDE * sin(game.heading)
    else:
        game.heading += _TURN if action == TURN_LEFT else -_TURN
        game.heading %= tau
        if np.float32(game.heading) >= tau:  # rounding has left it a hair below a full turn
            game.heading = 0
    if _is_docked(game):
        reward[0, 0] += _DOCKING_REWARD
    elif not (0 <= game.x <= 1 and 0 <= game.y <= 1):
        reward[0, 0] += _FALLING_REWARD
    else:
        return GOES_ON
    return TERMINATED


@kernel
def _is_docked(game: Record) -> bool:
    is_near = max(abs(game.x - _DOCK), abs(game.y - _DOCK)) < _DOCK_REACH
    return is_near and abs(game.heading - _DOCK_HEADING) < _HEADING_REACH


@kernel
def observe(
    rules: Rules, game: Record, seat: int, pose: Float32[np.ndarray, " 3"], mask: Mask
) -> None:
    # A fall ends a little past the edge, and the observation stays within its space.
    pose[0], pose[1], pose[2] = min(max(game.x, 0), 1), min(max(game.y, 0), 1), game.heading
    mask.fill(True)


@kernel
def report(rules: Rules, game: Record, seat: int, figures: Float32[np.ndarray, " 1"]) -> None:
    figures[0] = _is_docked(game)


def draw(game: Record) -> Picture:
    side = _PIXELS * _OVERSAMPLING
    image = Image.new("RGB", (side, side), "#e9dcc3")
    pen = ImageDraw.Draw(image)

    def pixel(x: float, y: float) -> tuple[float, float]:
        return x * side, (1 - y) * side

    def arrow(x: float, y: float, heading: float, colour: str) -> None:
        corners = [(0.04, heading), (0.03, heading + 2.5), (0.03, heading - 2.5)]
        pen.polygon([pixel(x + r * cos(a), y + r * sin(a)) for r, a in corners], colour)

    low, high = _DOCK - _DOCK_REACH, _DOCK + _DOCK_REACH
    pen.rectangle([pixel(low, high), pixel(high, low)], "#3fa66a")
    arrow(_DOCK, _DOCK, _DOCK_HEADING, "#c9ecd6")
    arrow(game["x"], game["y"], game["heading"], "#d81b3c")
    return captioned(image.reduce(_OVERSAMPLING), f"MOVE {game['moves']}")


@kernel
def _reset_batch(rules: Rules, games: Any, turn: Any, which: Any, seeds: Any) -> None:
    driver.reset_batch(reset, observe, rules, games, turn, which, seeds)


@kernel
def _step_batch(rules: Rules, games: Any, turn: Any, actions: Any, time_limit: int) -> None:
    driver.step_batch(step, observe, report, rules, games, turn, actions, time_limit)
