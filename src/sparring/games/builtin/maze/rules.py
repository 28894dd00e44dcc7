"""One maze: making it, moving in it, and what the agent sees."""

from math import log10
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, Int8, Int32

from sparring.games import driver
from sparring.games.builtin.maze.settings import MAX_LOOP_WINDOW, MazeSettings
from sparring.games.driver import CUT, GOES_ON, STUCK, TERMINATED, Record, random_fraction
from sparring.games.protocol import Mask
from sparring.runtime.kernels import kernel

ROW_STEP, COLUMN_STEP = zip(*MazeSettings.compass, strict=True)

WALL, FREE, UNSEEN = 1, 0, -1
NEVER = -(2**30)

# How bright the trail is, by its age in moves. Past the table's end it is below 1e-8, and shows 0.
TRAIL = np.append(0.98 ** np.arange(1000), 0).astype(np.float32)

_FINISHING_SCORE = 0.99
_FINDING_REWARD, _IDLING_REWARD = 1.3, -0.7

RECORD = np.dtype(
    [
        *driver.COMMON_FIELDS,
        ("board", np.int64),  # its place in the arrays of `Boards`
        ("row", np.int64),
        ("column", np.int64),
        ("clock", np.int64),  # moves made, counting the one under way
        ("revealed", np.int64),
        ("cut_at", np.int64),  # the clock at which the loop rule cuts, or NEVER
        ("latest", np.int16, (MAX_LOOP_WINDOW, 2)),  # a ring of positions, by clock
    ],
    align=True,
)


Minimap = Float32[np.ndarray, "width width channels"]


class Boards(NamedTuple):
    """The part of each game's state whose size is a setting, so that no size compiles anew."""

    truth: Int8[np.ndarray, "games side side"]  # WALL or FREE
    known: Int8[np.ndarray, "games side side"]  # WALL, FREE or UNSEEN
    visited_at: Int32[np.ndarray, "games side side"]  # the clock of the latest visit, or NEVER


class Rules(NamedTuple):
    boards: Boards
    walls: float
    sight: int
    overview: int  # 0 leaves it out
    loop_window: int  # 0 turns the loop rule off
    loop_share: float
    loop_moves: int


@kernel
def reset(rules: Rules, game: Record) -> None:
    truth = rules.boards.truth[game.board]
    while not _draw_maze(rules, game, truth):
        pass
    rules.boards.known[game.board].fill(UNSEEN)
    rules.boards.visited_at[game.board].fill(NEVER)
    game.clock, game.revealed, game.cut_at = 0, 0, NEVER
    _arrive(rules, game)


@kernel
def _draw_maze(rules: Rules, game: Record, truth: Int8[np.ndarray, "side side"]) -> bool:
    """Draw walls and a start. Return False in the rare maze where no cell has a legal move."""
    inside = range(rules.sight, len(truth) - rules.sight)
    truth.fill(WALL)
    for row in inside:
        for column in inside:
            truth[row, column] = WALL if random_fraction(game) < rules.walls else FREE
    starts = 0
    for row in inside:
        for column in inside:
            if truth[row, column] == FREE and _has_a_move(truth, row, column):
                starts += 1
                if random_fraction(game) * starts < 1:  # each start ends up equally likely
                    game.row, game.column = row, column
    return starts > 0


@kernel
def _has_a_move(truth: Int8[np.ndarray, "side side"], row: int, column: int) -> bool:
    free = 0
    for action in range(len(ROW_STEP)):
        free += truth[row + ROW_STEP[action], column + COLUMN_STEP[action]] == FREE
    return free > 0


@kernel
def step(rules: Rules, game: Record, action: int, reward: Float64[np.ndarray, "1 1"]) -> int:
    game.row += ROW_STEP[action]
    game.column += COLUMN_STEP[action]
    game.clock += 1
    found = _arrive(rules, game)
    reward[0, 0] += _FINDING_REWARD + log10(found) if found else _IDLING_REWARD
    if _score(rules, game) >= _FINISHING_SCORE:
        return TERMINATED
    if game.cut_at == NEVER and _is_looping(rules, game):
        game.cut_at = game.clock + rules.loop_moves
    if game.cut_at == NEVER:
        return GOES_ON
    return CUT if game.clock == game.cut_at else STUCK


@kernel
def _arrive(rules: Rules, game: Record) -> int:
    """Mark the agent's cell, and look around. Returns how many cells that revealed."""
    truth, known = rules.boards.truth[game.board], rules.boards.known[game.board]
    rules.boards.visited_at[game.board, game.row, game.column] = game.clock
    game.latest[game.clock % MAX_LOOP_WINDOW, 0] = game.row
    game.latest[game.clock % MAX_LOOP_WINDOW, 1] = game.column
    found = 0
    for row in range(game.row - rules.sight, game.row + rules.sight + 1):
        for column in range(game.column - rules.sight, game.column + rules.sight + 1):
            found += known[row, column] == UNSEEN
            known[row, column] = truth[row, column]
    game.revealed += found
    return found


@kernel
def _is_looping(rules: Rules, game: Record) -> bool:
    if not 0 < rules.loop_window <= game.clock + 1:
        return False
    distinct = 0  # each cell counts at its latest visit
    for clock in range(game.clock + 1 - rules.loop_window, game.clock + 1):
        place = game.latest[clock % MAX_LOOP_WINDOW]
        distinct += rules.boards.visited_at[game.board, place[0], place[1]] == clock
    return distinct < rules.loop_share * rules.loop_window


@kernel
def _score(rules: Rules, game: Record) -> float:
    return game.revealed / rules.boards.known[game.board].size


@kernel
def observe(rules: Rules, game: Record, seat: int, minimap: Minimap, mask: Mask) -> None:
    known, visited_at = rules.boards.known[game.board], rules.boards.visited_at[game.board]
    width, side = len(minimap), len(known)
    top, left = game.row - width // 2, game.column - width // 2
    for down in range(width):
        for across in range(width):
            row, column = top + down, left + across
            if 0 <= row < side and 0 <= column < side:
                age = min(game.clock - visited_at[row, column], len(TRAIL) - 1)
                minimap[down, across, 0], minimap[down, across, 1] = known[row, column], TRAIL[age]
            else:
                minimap[down, across, 0], minimap[down, across, 1] = UNSEEN, 0
    if rules.overview:
        _draw_overview(rules, game, minimap)
    for action in range(len(mask)):
        mask[action] = known[game.row + ROW_STEP[action], game.column + COLUMN_STEP[action]] == FREE


@kernel
def _draw_overview(rules: Rules, game: Record, minimap: Minimap) -> None:
    """Show how much of each block of cells is frontier: free, and next to the fog."""
    known, radius = rules.boards.known[game.board], len(minimap) // 2
    reach = radius * rules.overview + (rules.overview - 1) // 2
    rows = range(max(game.row - reach, 1), min(game.row + reach + 1, len(known) - 1))
    columns = range(max(game.column - reach, 1), min(game.column + reach + 1, len(known) - 1))
    minimap[:, :, 2] = 0
    for row in rows:
        above, level, below = known[row - 1], known[row], known[row + 1]
        down = radius + _blocks_away(row - game.row, rules.overview)
        for column in columns:
            least = min(above[column], below[column], level[column - 1], level[column + 1])
            if (least == UNSEEN) & (level[column] == FREE):
                across = radius + _blocks_away(column - game.column, rules.overview)
                minimap[down, across, 2] = min(minimap[down, across, 2] + 1 / rules.overview, 1)


@kernel
def _blocks_away(cells: int, side: int) -> int:
    """Round alike in both directions, so that a mirrored maze has the mirrored overview."""
    blocks = (abs(cells) + side // 2) // side
    return blocks if cells > 0 else -blocks


@kernel
def report(rules: Rules, game: Record, seat: int, figures: Float32[np.ndarray, " 1"]) -> None:
    figures[0] = _score(rules, game)
