"""Connect Four as a compiled game, for the speed that plain Python cannot reach."""

import numpy as np
from gymnasium import spaces

from sparring import fast

ROWS, COLUMNS = 6, 7


def reset(rules, game):
    pass


@fast.kernel
def run_of(game, row, column, down, across):
    """Count the mover's discs beyond this one, in one direction."""
    count, row, column = 0, row + down, column + across
    while 0 <= row < ROWS and 0 <= column < COLUMNS and game.board[row, column] == game.player + 1:
        count, row, column = count + 1, row + down, column + across
    return count


def step(rules, game, column, reward):
    row = game.heights[column]
    game.board[row, column] = game.player + 1
    game.heights[column] += 1
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        if run_of(game, row, column, down, across) + run_of(game, row, column, -down, -across) >= 3:
            game.winner = game.player + 1
            reward[game.player, 0], reward[1 - game.player, 0] = 1, -1
            return fast.TERMINATED
    game.player = 1 - game.player
    return fast.TERMINATED if game.moves + 1 == ROWS * COLUMNS else fast.GOES_ON


def observe(rules, game, seat, planes, mask):
    for column in range(COLUMNS):
        mask[column] = game.heights[column] < ROWS
        for row in range(game.heights[column]):
            planes[row, column, int(game.board[row, column] != seat + 1)] = 1


def report(rules, game, seat, figures):
    figures[0] = figures[1] = (game.winner == seat + 1) if game.winner else 0.5


def ConnectFour():
    """Drop a disc into a column. Four of yours in a line, in any direction, win."""
    return fast.Game(
        state={
            "board": (np.int8, (ROWS, COLUMNS)),
            "heights": (np.int8, COLUMNS),
            "winner": np.int8,
        },
        observation_space=spaces.Box(0, 1, (ROWS, COLUMNS, 2), np.uint8),
        actions=COLUMNS,
        seats=2,
        hidden_information=False,
        figures=("win", "score"),
        reset=reset,
        step=step,
        observe=observe,
        report=report,
    )
