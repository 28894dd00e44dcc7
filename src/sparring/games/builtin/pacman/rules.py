"""How Pacman and the ghosts move. docs/reference/pacman.md has the rules in words.

Scared ghosts move half a cell at a time, so ghosts' positions are kept doubled, as whole numbers.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, Int8, Int64, UInt8

from sparring.games.builtin.pacman.layout import MAX_GHOSTS, MAX_SIDE
from sparring.games.driver import COMMON_FIELDS, GOES_ON, TERMINATED, Record, random_fraction
from sparring.runtime.kernels import kernel

NORTH, SOUTH, EAST, WEST, STOP = range(5)
DX = (0, 0, 1, -1, 0)
DY = (1, -1, 0, 0, 0)
REVERSE = (SOUTH, NORTH, WEST, EAST, STOP)

WALL, DOT, CAPSULE, EMPTY = range(4)
CELL_KINDS = dict.fromkeys("PG1234 ", EMPTY) | {"%": WALL, ".": DOT, "o": CAPSULE}
MOVE_POINTS, DOT_POINTS, WIN_POINTS, GHOST_POINTS, CAUGHT_POINTS = -1, 10, 500, 200, -500
SCARED_MOVES = 40
CHASE_CHANCE = 0.8

Cells = UInt8[np.ndarray, "width height"]
ThreatTable = UInt8[np.ndarray, "width height headings side side"]


class Rules(NamedTuple):
    cells: Cells  # at the start
    dots: int
    start_x: int
    start_y: int
    ghost_starts: Int64[np.ndarray, "ghosts 2"]
    directional: bool
    whole_board: bool
    # For the window: see threat.py, and room to search the maze in.
    threat: ThreatTable
    entered_by: Int8[np.ndarray, "width height"]
    queue: Int64[np.ndarray, "cells 2"]


# Sized for the largest layout, so that one compilation serves them all.
RECORD = np.dtype(
    [
        *COMMON_FIELDS,
        ("x", np.int64),
        ("y", np.int64),
        ("heading", np.int64),
        ("score", np.int64),
        ("dots", np.int64),
        ("caught", np.bool),
        ("ghost_x2", np.int16, MAX_GHOSTS),
        ("ghost_y2", np.int16, MAX_GHOSTS),
        ("ghost_heading", np.int8, MAX_GHOSTS),  # STOP when it has none
        ("scared", np.int8, MAX_GHOSTS),  # moves left
        ("scripted", np.int8, MAX_GHOSTS),  # the move to replay, or STOP to choose one
        ("cells", np.uint8, (MAX_SIDE, MAX_SIDE)),
    ],
    align=True,
)


@kernel
def reset(rules: Rules, game: Record) -> None:
    game.x, game.y, game.heading = rules.start_x, rules.start_y, EAST
    game.score, game.dots, game.caught = 0, rules.dots, False
    for x in range(rules.cells.shape[0]):
        for y in range(rules.cells.shape[1]):
            game.cells[x, y] = rules.cells[x, y]
    for ghost in range(len(rules.ghost_starts)):
        _send_home(rules, game, ghost)
        game.scripted[ghost] = STOP


@kernel
def step(rules: Rules, game: Record, action: int, reward: Float64[np.ndarray, "1 1"]) -> int:
    """Play one round: Pacman's move, then each ghost's, for as long as the game lasts."""
    score_before = game.score
    _move_pacman(rules, game, action)
    for ghost in range(len(rules.ghost_starts)):
        if not _is_over(game):
            _move_ghost(rules, game, ghost)
    reward[0, 0] += game.score - score_before
    return TERMINATED if _is_over(game) else GOES_ON


@kernel
def report(rules: Rules, game: Record, seat: int, figures: Float32[np.ndarray, " 2"]) -> None:
    figures[0] = game.dots == 0
    figures[1] = game.score


@kernel
def _is_over(game: Record) -> bool:
    return game.caught or game.dots == 0


@kernel
def _move_pacman(rules: Rules, game: Record, action: int) -> None:
    game.x += DX[action]
    game.y += DY[action]
    if action != STOP:
        game.heading = action
    eaten = game.cells[game.x, game.y]
    game.cells[game.x, game.y] = EMPTY
    game.score += MOVE_POINTS
    if eaten == DOT:
        game.dots -= 1
        game.score += DOT_POINTS + (WIN_POINTS if game.dots == 0 else 0)
    for ghost in range(len(rules.ghost_starts)):
        if eaten == CAPSULE:
            game.scared[ghost] = SCARED_MOVES
        _collide(rules, game, ghost)


@kernel
def _move_ghost(rules: Rules, game: Record, ghost: int) -> None:
    legal = _ghost_moves(rules, game, ghost)
    stride = 1 if game.scared[ghost] else 2
    move = game.scripted[ghost]
    if move == STOP:
        if rules.directional and random_fraction(game) < CHASE_CHANCE:
            legal = _best_moves(game, ghost, legal, stride)
        move = _pick(game, legal)
    elif not legal & (1 << move):
        raise ValueError("ghost_moves holds a move that the ghost may not make")
    game.ghost_x2[ghost] += stride * DX[move]
    game.ghost_y2[ghost] += stride * DY[move]
    game.ghost_heading[ghost] = move
    if game.scared[ghost] == 1:  # back onto the grid, halves upward whatever the heading
        game.ghost_x2[ghost] += game.ghost_x2[ghost] % 2
        game.ghost_y2[ghost] += game.ghost_y2[ghost] % 2
    game.scared[ghost] = max(game.scared[ghost] - 1, 0)
    _collide(rules, game, ghost)


@kernel
def _ghost_moves(rules: Rules, game: Record, ghost: int) -> int:
    """Return a set of moves, as one bit each."""
    x2, y2, heading = game.ghost_x2[ghost], game.ghost_y2[ghost], game.ghost_heading[ghost]
    if x2 % 2 or y2 % 2:
        return 1 << heading
    return onward_moves(rules.cells, x2 // 2, y2 // 2, heading)


@kernel
def onward_moves(cells: Cells, x: int, y: int, heading: int) -> int:
    """Return a ghost's moves from a cell. It turns back only if nothing else is open."""
    open_moves = 0
    for move in range(STOP):
        if cells[x + DX[move], y + DY[move]] != WALL:
            open_moves |= 1 << move
    onward = open_moves & ~(1 << REVERSE[heading])
    return onward if onward else open_moves


@kernel
def _best_moves(game: Record, ghost: int, moves: int, stride: int) -> int:
    """Keep the moves that end nearest to Pacman, or farthest if scared. Walls are ignored."""
    best, lowest_cost = 0, 0
    for move in range(STOP):
        if moves & (1 << move):
            x2 = game.ghost_x2[ghost] + stride * DX[move]
            y2 = game.ghost_y2[ghost] + stride * DY[move]
            distance = abs(x2 - 2 * game.x) + abs(y2 - 2 * game.y)
            cost = -distance if game.scared[ghost] else distance
            if best == 0 or cost < lowest_cost:
                best, lowest_cost = 0, cost
            if cost == lowest_cost:
                best |= 1 << move
    return best


@kernel
def _pick(game: Record, moves: int) -> int:
    """Draw uniformly from a set: the k-th member replaces the choice with probability 1/k."""
    choice, members = STOP, 0
    for move in range(STOP):
        if moves & (1 << move):
            members += 1
            if random_fraction(game) * members < 1:
                choice = move
    return choice


@kernel
def _collide(rules: Rules, game: Record, ghost: int) -> None:
    if abs(game.ghost_x2[ghost] - 2 * game.x) + abs(game.ghost_y2[ghost] - 2 * game.y) > 1:
        return
    if game.scared[ghost]:
        game.score += GHOST_POINTS
        _send_home(rules, game, ghost)
    elif game.dots > 0:  # the last dot wins even under a ghost
        game.score += CAUGHT_POINTS
        game.caught = True


@kernel
def _send_home(rules: Rules, game: Record, ghost: int) -> None:
    game.ghost_x2[ghost] = 2 * rules.ghost_starts[ghost, 0]
    game.ghost_y2[ghost] = 2 * rules.ghost_starts[ghost, 1]
    game.ghost_heading[ghost] = STOP
    game.scared[ghost] = 0
