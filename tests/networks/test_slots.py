"""Scoring only the slots that are taken, against the twin that scores them all."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sparring.networks.slots import over_all_slots, over_taken_slots


def squared(weights, summed):
    return jnp.square(summed) @ weights


def test_scores_on_paper():
    table, rows = np.float32([[[9], [1], [2], [4]]]), np.int32([[0, 1, 3, 2]])
    slots = np.uint8([[[1, 2], [0, 0], [3, 0]]])
    scores = over_taken_slots(squared, np.float32([[10]]), table, rows, slots)
    assert scores.ravel().tolist() == [250, 0, 40]


def test_values_and_gradients_are_the_twins():
    rng = np.random.default_rng(0)
    weights, table = rng.normal(size=(3, 2)).astype("f"), rng.normal(size=(9, 7, 3)).astype("f")
    rows = np.int32([[0, *rng.permutation(6) + 1] for _ in range(9)])
    slots = rng.integers(7, size=(9, 130, 4), dtype=np.uint8)
    # From a position with no move to one with every slot taken, in several chunks.
    slots[rng.random((9, 130)) >= np.linspace(0, 1, 9)[:, None] ** 3] = 0
    factors = rng.normal(size=(9, 130, 2))

    def results(function):
        def total(weights, table):
            return (
                factors * (scores := function(squared, weights, table, rows, slots))
            ).sum(), scores

        return jax.tree.leaves(jax.jit(jax.grad(total, (0, 1), has_aux=True))(weights, table))

    for ours, twins in zip(results(over_taken_slots), results(over_all_slots), strict=True):
        assert np.asarray(ours) == pytest.approx(np.asarray(twins), rel=1e-4, abs=1e-3)
