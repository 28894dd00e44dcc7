"""What the agent sees: planes of bytes, top row first, as in the layout file."""

import numpy as np
from jaxtyping import Bool, UInt8

from sparring.base.kernels import kernel
from sparring.games.driver import Record
from sparring.games.pacman.rules import CAPSULE, DOT, DX, DY, REVERSE, SCARED_MOVES, STOP, Rules

Planes = UInt8[np.ndarray, "rows columns planes"]

WALLS, DOTS, CAPSULES, DANGER, SCARED = range(5)
PACMAN, BOARD_PLANES = 5, 6
GHOST_TRAIL, ROUTE, WINDOW_PLANES = 5, 6, 7
FULL, FAINT = 255, 96


@kernel
def observe(
    rules: Rules, game: Record, seat: int, planes: Planes, mask: Bool[np.ndarray, " 5"]
) -> None:
    for move in range(len(mask)):
        mask[move] = not rules.walls[game.x + DX[move], game.y + DY[move]]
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
        _show_route(rules, game, planes, left, top)


@kernel
def _show_cells(rules: Rules, game: Record, planes: Planes, left: int, top: int) -> None:
    width, height = rules.walls.shape
    for row in range(planes.shape[0]):
        for column in range(planes.shape[1]):
            x, y = left + column, top - row
            if 0 <= x < width and 0 <= y < height:
                planes[row, column, WALLS] = FULL * rules.walls[x, y]
                planes[row, column, DOTS] = FULL * (game.food[x, y] == DOT)
                planes[row, column, CAPSULES] = FULL * (game.food[x, y] == CAPSULE)
            else:
                planes[row, column, WALLS] = FULL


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
            _brighten(planes, row, column, SCARED, FAINT + (FULL - FAINT) * scared // SCARED_MOVES)
        else:
            _brighten(planes, row, column, DANGER, FULL)
        if heading != STOP and not rules.whole_board:
            _brighten(planes, row + DY[heading], column - DX[heading], GHOST_TRAIL, FULL)


@kernel
def _show_route(rules: Rules, game: Record, planes: Planes, left: int, top: int) -> None:
    """Mark a shortest walk to the nearest dot, which may lie far outside the window."""
    width, height = rules.walls.shape
    entered_by = np.full((width, height), -1, np.int8)
    queue = np.empty((width * height, 2), np.int16)
    entered_by[game.x, game.y] = STOP
    queue[0, 0], queue[0, 1] = game.x, game.y
    visited, queued = 0, 1
    while visited < queued:
        x, y = queue[visited, 0], queue[visited, 1]
        visited += 1
        if game.food[x, y] == DOT:
            while entered_by[x, y] != STOP:
                _brighten(planes, top - y, x - left, ROUTE, FULL)
                back = REVERSE[entered_by[x, y]]
                x, y = x + DX[back], y + DY[back]
            return
        for move in range(STOP):
            next_x, next_y = x + DX[move], y + DY[move]
            if not rules.walls[next_x, next_y] and entered_by[next_x, next_y] < 0:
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
