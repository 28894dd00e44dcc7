"""Noticing a change from the observations that episodes begin with."""

import numpy as np
import pytest

from sparring.learning.novelty import EpisodeStarts, unlikeness


def changes(*batches):
    starts, found = EpisodeStarts(), []
    for batch in batches:
        starts.add(batch)
        found.append(starts.have_changed())
    return found


def test_unlikeness_on_paper():
    # Of the 6 splits of 0, 0, 1, 1 into pairs, 2 part them fully and 4 not at all. So the mean is
    # a third of the full distance, the spread root 2 thirds of it, and the score root 2.
    apart, mixed = np.array([[[0], [0]], [[1], [1]]]), np.array([[[0], [1]], [[0], [1]]])
    assert unlikeness(*apart) == pytest.approx(2**0.5, abs=0.15)
    assert unlikeness(*mixed) == pytest.approx(-(2**-0.5), abs=0.1)
    assert unlikeness(np.ones((8, 3)), np.ones((8, 3))) == 0


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(8, 3)),
        lambda rng: rng.lognormal(0, 2, (8, 1)),
        lambda rng: rng.random((8, 2)) < 0.05,
        lambda rng: rng.integers(20, size=8),
    ],
    ids=["normal", "outliers", "rare", "categories"],
)
def test_a_steady_game_is_left_alone(draw):
    rng = np.random.default_rng(0)
    assert not any(changes(*((draw(rng),) for _ in range(100))))


def test_a_small_input_counts_as_much_as_a_large_one():
    rng = np.random.default_rng(0)
    batches = [(rng.normal(0, 1e4, (16, 3)), np.full(16, dial)) for dial in [0] * 4 + [1e-3]]
    assert changes(*batches) == [False] * 4 + [True]


def test_a_speck_of_a_new_colour_is_noticed_wherever_it_is():
    rng = np.random.default_rng(0)

    def pictures(colour):
        seen = rng.integers(64, size=(16, 40, 40, 3), dtype=np.uint8)
        seen[np.arange(16), *rng.integers(40, size=(2, 16))] = colour
        return (seen,)

    green, red = (0, 255, 0), (255, 0, 0)
    assert changes(*map(pictures, [green] * 4 + [red])) == [False] * 4 + [True]


def test_it_waits_for_enough_episodes_and_keeps_few():
    before, after = (np.zeros((1000, 100_000), np.uint8),), (np.ones((4, 100_000), np.uint8),)
    assert changes(before, after, after) == [False, False, True]
    (starts := EpisodeStarts()).add(before)
    assert sum(view.nbytes for view in starts.state()["new"]) < 200_000
