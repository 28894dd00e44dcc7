"""Showing a learner its positions turned and mirrored, in each way that the rules allow."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from sparring.games.symmetries import Symmetry
from sparring.learning.experience.streams import Moves


def augment(moves: Moves, by_action: Any, symmetries: Sequence[Symmetry]) -> None:
    """Give each symmetry an even share of the rows, in place. They are in random order.

    `by_action` is a tree of further arrays that have a column for each action.
    """
    for number, symmetry in enumerate(symmetries, 1):
        rows = np.arange(number, len(moves.mask), len(symmetries) + 1)
        if symmetry.parts is None:
            rows = rows[~(moves.mask[rows] & ~symmetry.is_known).any(axis=-1)]
            moves.action[rows] = symmetry.actions[moves.action[rows]]
            sources = np.argsort(symmetry.actions)
            for array in (moves.mask, *jax.tree.leaves(by_action)):
                array[rows] = array[rows].take(sources, axis=1)
        seen = symmetry.seen(tuple(leaf[rows] for leaf in moves.observation))
        for leaf, own in zip(moves.observation, seen, strict=True):
            leaf[rows] = own
