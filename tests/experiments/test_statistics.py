import numpy as np
import pytest
from scipy import stats

from sparring.experiments.statistics import chance_of_beating, estimate, interquartile_mean


def test_the_interquartile_mean():
    assert interquartile_mean(np.array([100, 1, 2, 3, 4, 5, 6, -50])) == 3.5
    assert estimate(np.array([7.0])) == (7, None, None)
    for runs in range(1, 12):
        scores = np.random.default_rng(runs).normal(size=(runs, 3))
        assert interquartile_mean(scores) == pytest.approx(stats.trim_mean(scores, 0.25))


def test_its_interval_is_scipys():
    scores = np.random.default_rng(0).normal(size=20)
    expected = stats.bootstrap([scores], interquartile_mean, method="percentile", rng=1)
    assert estimate(scores)[1:] == pytest.approx(expected.confidence_interval, abs=0.04)


def test_the_chance_of_beating():
    # Of the six pairs, 3 beats 1 and 2; 5 beats all three; and 3 ties with 3.
    chance = chance_of_beating(np.array([3, 5]), np.array([1, 2, 3]))
    assert chance.value == pytest.approx(5.5 / 6)
    assert 0.5 <= chance.low < chance.value < chance.high == pytest.approx(1)
    assert chance_of_beating(np.array([1]), np.array([1, 2])) == (0.25, None, None)
