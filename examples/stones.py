"""A tiny compiled game for two, whose only luck is the number of stones at the start."""

from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box

from sparring import fast

FEWEST, MOST = 4, 23


class Rules(NamedTuple):
    opening: int


def reset(rules, game):
    game.stones = rules.opening or FEWEST + int(fast.random_fraction(game) * (MOST - FEWEST + 1))
    game.last_loses = game.stones % 4 == 0


def step(rules, game, action, reward):
    game.stones -= action + 1
    if game.stones == 0:
        game.player ^= game.last_loses
        reward[:, 0] = -1
        reward[game.player, 0] = 1
        return fast.TERMINATED
    game.player = 1 - game.player
    return fast.GOES_ON


def observe(rules, game, seat, observation, mask):
    observation[game.stones] = 1
    mask[game.stones :] = False


def report(rules, game, seat, figures):
    figures[:] = seat == game.player


def describe(rules, game, seat):
    return f"Stones left: {game.stones}\nThe last one {'loses' if game.last_loses else 'wins'}."


def stones(opening: int = 0) -> fast.Game:
    """Take one to three. The last stone wins, but in every fourth opening it loses."""
    # So an opening often favours one player from both seats. With an `opening`, there is no luck.
    return fast.Game(
        state={"stones": np.int8, "last_loses": np.int8},
        observation_space=Box(0, 1, (MOST + 1,), np.uint8),
        actions=3,
        seats=2,
        rules=Rules(opening),
        reset=reset,
        step=step,
        observe=observe,
        report=report,
        figures=("win", "score"),
        describe=describe,
        move_names=("take 1", "take 2", "take 3"),
    )
