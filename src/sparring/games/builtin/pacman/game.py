"""Pacman's rules, views and drawing, put together for the driver."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.base.kernels import kernel
from sparring.games.builtin.pacman.drawing import Artist
from sparring.games.builtin.pacman.layout import load_layout
from sparring.games.builtin.pacman.rules import (
    CAPSULE,
    DOT,
    DX,
    EMPTY,
    RECORD,
    WALL,
    Rules,
    report,
    reset,
    step,
)
from sparring.games.builtin.pacman.settings import PacmanSettings
from sparring.games.builtin.pacman.threat import threat_table
from sparring.games.builtin.pacman.views import BOARD_PLANES, FULL, WINDOW_PLANES, observe
from sparring.games.driver import CompiledGame, CompiledGames, reset_batch, step_batch
from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf

_CELL_KINDS = {"%": WALL, ".": DOT, "o": CAPSULE}


def pacman(settings: PacmanSettings, count: int, training: bool) -> CompiledGames:
    return CompiledGames(_game_of(settings), count)


def _game_of(settings: PacmanSettings) -> CompiledGame:
    layout = load_layout(settings.layout)
    rows = [[_CELL_KINDS.get(character, EMPTY) for character in row] for row in layout.rows]
    cells = np.array(rows[::-1], np.uint8).T.copy()  # [x, y]
    rules = Rules(
        cells,
        len(layout.cells(".")),
        *layout.cells("P")[0],
        ghost_starts=np.array(layout.ghosts()[: settings.max_ghosts], np.int64).reshape(-1, 2),
        directional=settings.ghosts == "directional",
        whole_board=settings.view == "board",
        threat=threat_table(cells),
        entered_by=np.zeros(cells.shape, np.int8),
        queue=np.zeros((cells.size, 2), np.int64),
    )
    width, height = layout.size
    side = 2 * settings.radius + 1
    shape = (height, width, BOARD_PLANES) if rules.whole_board else (side, side, WINDOW_PLANES)
    leaf = Leaf((), shape, "uint8")
    return CompiledGame(
        spec=GameSpec((leaf,), len(DX), figures=("win", "score"), rules_version=1),
        observation_space=spaces.Box(0, FULL, shape, np.uint8),
        rules=rules,
        record=RECORD,
        reset_batch=_reset_batch,
        step_batch=_step_batch,
        draw=Artist(rules).draw,
        time_limit=settings.time_limit,
    )


@kernel
def _reset_batch(rules: Rules, games: Any, turn: Any, which: Any, seeds: Any) -> None:
    reset_batch(reset, observe, rules, games, turn, which, seeds)


@kernel
def _step_batch(rules: Rules, games: Any, turn: Any, actions: Any, time_limit: int) -> None:
    step_batch(step, observe, report, rules, games, turn, actions, time_limit)
