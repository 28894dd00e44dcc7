"""Pacman's rules, views and drawing, put together for the driver."""

from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.builtin.pacman.drawing import Artist
from sparring.games.builtin.pacman.layout import Layout, load_layout
from sparring.games.builtin.pacman.rules import (
    CELL_KINDS,
    DX,
    RECORD,
    Cells,
    Rules,
    ThreatTable,
    report,
    reset,
    step,
)
from sparring.games.builtin.pacman.settings import PacmanSettings
from sparring.games.builtin.pacman.threat import threat_table
from sparring.games.builtin.pacman.views import BOARD_PLANES, FULL, WINDOW_PLANES, observe
from sparring.games.driver import CompiledGames, reset_batch, step_batch
from sparring.games.protocol import GameSpec
from sparring.games.scenes import Scene
from sparring.games.spaces import read_leaves
from sparring.runtime.kernels import kernel

_MOVES = ("up", "down", "right", "left", "stop")


class _Pacmen(CompiledGames):
    def scene(self, game: int, seat: int) -> Scene:
        record = self.records[game]
        return Scene(
            {"score": record["score"], "dots left": record["dots"]}, picture=self.draw(game)
        )


def pacman(settings: PacmanSettings, count: int, training: bool) -> CompiledGames:
    layout = load_layout(settings.layout)
    cells, threat = _tables_of(layout)
    rules = Rules(
        cells,
        len(layout.cells(".")),
        *layout.cells("P")[0],
        ghost_starts=np.array(layout.ghosts()[: settings.max_ghosts], np.int64).reshape(-1, 2),
        directional=settings.ghosts == "directional",
        whole_board=settings.view == "board",
        threat=threat,
        entered_by=np.zeros(cells.shape, np.int8),
        queue=np.zeros((cells.size, 2), np.int64),
    )
    width, height = layout.size
    side = 2 * settings.radius + 1
    shape = (height, width, BOARD_PLANES) if rules.whole_board else (side, side, WINDOW_PLANES)
    space, records = spaces.Box(0, FULL, shape, np.uint8), np.zeros(count, RECORD)
    spec = GameSpec(read_leaves(space), len(DX), figures=("win", "score"), rules_version=1)
    kernels, draw = (_reset_batch, _step_batch), Artist(rules).draw
    return _Pacmen(spec, space, rules, records, kernels, draw, settings.time_limit, _MOVES)


@lru_cache(maxsize=1)  # through Gymnasium, each of many games is a batch of its own
def _tables_of(layout: Layout) -> tuple[Cells, ThreatTable]:
    rows = [[CELL_KINDS[character] for character in row] for row in layout.rows]
    cells = np.array(rows[::-1], np.uint8).T.copy()  # [x, y]
    return cells, threat_table(cells)


@kernel
def _reset_batch(rules: Rules, games: Any, turn: Any, which: Any, seeds: Any) -> None:
    reset_batch(reset, observe, rules, games, turn, which, seeds)


@kernel
def _step_batch(rules: Rules, games: Any, turn: Any, actions: Any, time_limit: int) -> None:
    step_batch(step, observe, report, rules, games, turn, actions, time_limit)
