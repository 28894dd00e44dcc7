import numpy as np
import pytest
from scipy import stats

from sparring.experiments.statistics import (
    estimate,
    interquartile_mean,
    interval,
    probability_of_beating,
)


def test_the_interquartile_mean():
    assert interquartile_mean(np.array([100, 1, 2, 3, 4, 5, 6, -50])) == 3.5
    assert estimate(np.array([7.0])) == (7, None, None)
    for runs in range(1, 12):
        scores = np.random.default_rng(runs).normal(size=(runs, 3))
        assert interquartile_mean(scores) == pytest.approx(stats.trim_mean(scores, 0.25))


def test_its_interval_on_paper():
    assert estimate(np.array([2.0, 4, 6])) == pytest.approx((4, -0.9683, 8.9683), abs=1e-4)
    assert estimate(np.array([0.9, 0.95, 1]), "win").high == 1
    value, low, high = estimate(np.full(3, 0.1))
    assert low == value == high
    _, low, high = estimate(np.array([500.0] * 9 + [200]))  # the middle half is all alike
    assert low < 500 < high


def test_with_many_seeds_it_is_scipys_unless_students_is_wider():
    scores = np.random.default_rng(0).random(20)
    expected = stats.mstats.trimmed_mean_ci(scores, (0.25, 0.25))
    assert estimate(scores)[1:] == pytest.approx(expected)


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("skew", [lambda x: x, lambda x: np.exp(x / 2)], ids=["normal", "skewed"])
def test_the_intervals_cover_the_truth(skew, seeds):
    rng = np.random.default_rng(0)
    ours, theirs = skew(rng.normal(size=(2, 10**6)))
    low, high = interval(skew(rng.normal(size=(seeds, 10_000))))
    truth = interquartile_mean(ours)
    assert 0.93 <= np.mean((low <= truth) & (truth <= high)) <= 0.975

    lead = ours.std()
    truth, sweeps = np.mean(ours + lead > theirs), skew(rng.normal(size=(500, 2, seeds)))
    chances = [probability_of_beating(one + lead, other) for one, other in sweeps]
    assert np.mean([low <= truth <= high for _, low, high in chances]) >= 0.93


def test_the_chance_of_beating():
    # Of the six pairs, 3 beats 1 and 2; 5 beats all three; and 3 ties with 3.
    chance = probability_of_beating(np.array([3, 5]), np.array([1, 2, 3]))
    assert chance.value == pytest.approx(5.5 / 6)
    assert chance.low < 0.5 < chance.value < chance.high <= 1
    # Three runs above three others happen by chance once in 20.
    assert 0.4 < probability_of_beating(np.array([4, 5, 6]), np.array([1, 2, 3])).low < 0.5
    assert probability_of_beating(np.array([1]), np.array([1, 2])) == (0.25, None, None)
