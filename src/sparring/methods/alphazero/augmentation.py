"""Showing a learner its positions turned and mirrored, in each way that the rules allow."""

from collections.abc import Sequence

import jax
import numpy as np

from sparring.games.symmetries import Symmetry, turned
from sparring.methods.alphazero.update import Batch


def augment(batch: Batch, symmetries: Sequence[Symmetry]) -> None:
    """Give each symmetry an even share of the rows, in place. They are in random order."""
    moves, targets, labels = batch
    for number, symmetry in enumerate(symmetries, 1):
        rows = np.arange(number, len(moves.mask), len(symmetries) + 1)
        rows = rows[~(moves.mask[rows] & ~symmetry.is_known).any(axis=-1)]
        seen = turned(tuple(leaf[rows] for leaf in moves.observation), symmetry.places)
        for leaf, own in zip(moves.observation, seen, strict=True):
            leaf[rows] = own
        moves.action[rows] = symmetry.actions[moves.action[rows]]
        sources = np.argsort(symmetry.actions)
        for by_action in (moves.mask, targets.policy, targets.q, *jax.tree.leaves(labels)):
            by_action[rows] = by_action[rows].take(sources, axis=1)
