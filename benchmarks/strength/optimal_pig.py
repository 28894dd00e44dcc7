"""The exact best strategy for examples/pig.py (Neller and Presser 2004), as a bot."""

from functools import cache

import numpy as np


@cache
def gain_by_rolling(goal: int) -> np.ndarray:
    """Return it for each [mine, theirs, pot], by value iteration on the mover's chance to win."""
    mine, theirs, pot = np.ogrid[:goal, :goal, : goal + 6]
    has_won = np.broadcast_to(mine + pot >= goal, (goal, goal, goal + 6))
    wins, change = np.where(has_won, 1.0, 0.5), 1.0
    while change > 1e-10:
        at_start, before = wins[:, :, 0].copy(), wins.copy()
        hold, roll = 1 - at_start[theirs, np.minimum(mine + pot, goal - 1)], np.zeros_like(wins)
        for held in reversed(range(goal)):
            roll[..., held] = (1 - at_start.T + wins[..., held + 2 : held + 7].sum(axis=-1)) / 6
            best = np.maximum(roll[..., held], hold[..., held] * (held > 0))
            wins[..., held] = np.where(has_won[..., held], 1, best)
        change = abs(wins - before).max()
    return roll - hold


def gain_in(game) -> float:
    mine, theirs = game.banked[game.player], game.banked[1 - game.player]
    return gain_by_rolling(game.goal)[mine, theirs, game.pot]


def optimal(game):
    return "roll" if not game.pot or gain_in(game) >= 0 else "hold"
