"""What the agent sees: planes of bytes, top row first, as in the layout file."""

import numpy as np
from jaxtyping import UInt8

from sparring.games.builtin.pacman import rules as pacman
from sparring.games.builtin.pacman.rules import CAPSULE, DOT, DX, DY, EMPTY, STOP, WALL, Rules
from sparring.games.builtin.pacman.threat import THREAT_MOVES
from sparring.games.driver import Record
from sparring.games.protocol import Mask
from sparring.runtime.kernels import kernel

Planes = UInt8[np.ndarray, "rows columns planes"]

WALLS, DOTS, CAPSULES, DANGER, SCARED = WALL, DOT, CAPSULE, 3, 4
PACMAN, BOARD_PLANES = 5, 6
THREAT, ROUTE, WINDOW_PLANES = 5, 6, 7
FULL, FAINT = 255, 96


@kernel
def observe(rules: Rules, game: Record, seat: int, planes: Planes, mask: Mask) -> None:
    for move in range(len(mask)):
        mask[move] = rules.cells[game.x + DX[move], game.y + DY[move]] != WALL
    planes.fill(0)
    if rules.whole_board:
        top = len(planes) - 1
        _show_cells(rules, game, planes, 0, top)
        _show_ghosts(rules, game, planes, 0, top)
        planes[top - game.y, game.x, PACMAN] = FULL
    else:
        radius = len(planes) // 2
        left, top = game.x - radius, game.y + radius
        _show_cells(rules, game, planes, left, top)
        _show_ghosts(rules, game, planes, left, top)
        _show_threat(rules, game, planes, left, top)
        _show_route(rules, game, planes, left, top)


@kernel
def _show_cells(rules: Rules, game: Record, planes: Planes, left: int, top: int) -> None:
    """Show each kind of cell in the plane of its number. An empty one writes a harmless 0."""
    width, height = rules.cells.shape
    for column in range(planes.shape[1]):
        for row in range(planes.shape[0]):
            # The border is all wall, so whatever lies beyond it looks like the nearest cell on it.
            x, y = min(max(left + column, 0), width - 1), min(max(top - row, 0), height - 1)
            kind = game.cells[x, y]
            planes[row, column, kind] = FULL * (kind != EMPTY)


@kernel
def _show_ghosts(rules: Rules, game: Record, planes: Planes, left: int, top: int) -> None:
    for ghost in range(len(rules.ghost_starts)):
        heading, scared = game.ghost_heading[ghost], game.scared[ghost]
        # A ghost between two cells shows in the one that it is heading for.
        x = (game.ghost_x2[ghost] + (DX[heading] > 0)) // 2
        y = (game.ghost_y2[ghost] + (DY[heading] > 0)) // 2
        row, column = top - y, x - left
        if not _inside(planes, row, column):
            row = min(max(row, 0), planes.shape[0] - 1)
            column = min(max(column, 0), planes.shape[1] - 1)
            if not scared:
                _brighten(planes, row, column, DANGER, FAINT)
            continue
        if scared:
            level = FAINT + (FULL - FAINT) * scared // pacman.SCARED_MOVES
            _brighten(planes, row, column, SCARED, level)
        else:
            _brighten(planes, row, column, DANGER, FULL)


@kernel
def _show_threat(rules: Rules, game: Record, planes: Planes, left: int, top: int) -> None:
    """Light the cells that a dangerous ghost could soon reach: the sooner, the brighter."""
    for ghost in range(len(rules.ghost_starts)):
        if game.scared[ghost]:
            continue
        x, y = game.ghost_x2[ghost] // 2, game.ghost_y2[ghost] // 2
        patch = rules.threat[x, y, game.ghost_heading[ghost]]
        # Where the window's top left corner lies in the patch.
        first_x, top_y = left - x + THREAT_MOVES, top - y + THREAT_MOVES
        for column in range(max(-first_x, 0), min(len(patch) - first_x, planes.shape[1])):
            for row in range(max(top_y + 1 - len(patch), 0), min(top_y + 1, planes.shape[0])):
                level = patch[first_x + column, top_y - row]
                planes[row, column, THREAT] = max(planes[row, column, THREAT], level)


@kernel
def _show_route(rules: Rules, game: Record, planes: Planes, left: int, top: int) -> None:
    """Mark a shortest walk to the nearest dot, which may lie far outside the window."""
    entered_by, queue = rules.entered_by, rules.queue
    entered_by.fill(-1)
    entered_by[game.x, game.y] = STOP
    queue[0, 0], queue[0, 1] = game.x, game.y
    visited, queued = 0, 1
    while visited < queued:
        x, y = queue[visited, 0], queue[visited, 1]
        visited += 1
        if game.cells[x, y] == DOT:
            while entered_by[x, y] != STOP:
                _brighten(planes, top - y, x - left, ROUTE, FULL)
                back = pacman.REVERSE[entered_by[x, y]]
                x, y = x + DX[back], y + DY[back]
            return
        for move in range(STOP):
            next_x, next_y = x + DX[move], y + DY[move]
            if rules.cells[next_x, next_y] != WALL and entered_by[next_x, next_y] < 0:
                entered_by[next_x, next_y] = move
                queue[queued, 0], queue[queued, 1] = next_x, next_y
                queued += 1


@kernel
def _inside(planes: Planes, row: int, column: int) -> bool:
    return 0 <= row < planes.shape[0] and 0 <= column < planes.shape[1]


@kernel
def _brighten(planes: Planes, row: int, column: int, plane: int, level: int) -> None:
    if _inside(planes, row, column):
        planes[row, column, plane] = max(planes[row, column, plane], level)
