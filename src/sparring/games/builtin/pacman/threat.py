"""How soon a ghost could reach the cells around it, worked out once for a layout."""

import numpy as np
from jaxtyping import Int64, UInt8

from sparring.games.builtin.pacman.rules import DX, DY, STOP, WALL, Cells, ThreatTable, onward_moves
from sparring.runtime.kernels import kernel

THREAT_MOVES = 12
_SIDE = 2 * THREAT_MOVES + 1


def threat_table(cells: Cells) -> ThreatTable:
    """Make a patch around each [x, y, heading] of a ghost: 255 one move away, fading to 0."""
    table = np.zeros((*cells.shape, STOP + 1, _SIDE, _SIDE), np.uint8)
    entered_by, queue = np.zeros((_SIDE, _SIDE), np.uint8), np.zeros((4 * _SIDE**2, 4), np.int64)
    for x, y in np.argwhere(cells != WALL):
        for heading in range(STOP + 1):
            _fill_patch(cells, x, y, heading, table[x, y, heading], entered_by, queue)
    return table


@kernel
def _fill_patch(
    cells: Cells,
    ghost_x: int,
    ghost_y: int,
    heading: int,
    patch: UInt8[np.ndarray, "side side"],
    entered_by: UInt8[np.ndarray, "side side"],
    queue: Int64[np.ndarray, "entries 4"],
) -> None:
    """Search cells and headings breadth first, since a ghost cannot turn back at will."""
    entered_by.fill(0)  # a set of moves, as one bit each
    queue[0, 0], queue[0, 1], queue[0, 2], queue[0, 3] = ghost_x, ghost_y, heading, THREAT_MOVES
    visited, queued = 0, 1
    while visited < queued:
        x, y, heading, moves_left = queue[visited]
        visited += 1
        legal = onward_moves(cells, x, y, heading) if moves_left else 0
        for move in range(STOP):
            next_x, next_y = x + DX[move], y + DY[move]
            spot = next_x - ghost_x + THREAT_MOVES, next_y - ghost_y + THREAT_MOVES
            if legal & (1 << move) and not entered_by[spot] & (1 << move):
                entered_by[spot] |= 1 << move
                patch[spot] = max(patch[spot], 255 * moves_left // THREAT_MOVES)
                queue[queued, 0], queue[queued, 1] = next_x, next_y
                queue[queued, 2], queue[queued, 3] = move, moves_left - 1
                queued += 1
