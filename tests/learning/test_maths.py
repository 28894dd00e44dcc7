import jax.numpy as jnp
import numpy as np
import pytest

from sparring.games.protocol import best_legal
from sparring.learning import q_learning
from sparring.learning.exploration import explore, legal_softmax, sample_softmax
from sparring.learning.schedules import Schedule
from sparring.play.matches.evaluation import summarise


@pytest.mark.parametrize(
    ("values", "mask", "preferences", "discount", "expected"),
    [
        ([1, 100], [1, 0], [1, 100], 0.9, 0.9),  # the best next action is illegal
        ([-5, -1], [1, 0], [-5, -1], 0.9, -4.5),  # multiplying by the mask would give 0
        ([1, 100], [1, 1], [7, 3], 0.9, 0.9),  # double Q values the other network's choice
        ([1, 100], [1, 1], [1, 100], 0.0, 0),
        ([1, 100], [0, 0], [1, 100], 0.9, 0),
    ],
)
def test_bootstrapped_target(values, mask, preferences, discount, expected):
    arrays = jnp.array([values], float), jnp.array([mask], bool), jnp.array([preferences], float)
    target = q_learning.bootstrapped_target(jnp.array([2.0]), jnp.array([discount]), *arrays)
    assert target.item() == pytest.approx(2 + expected)


def test_stepped_target():
    assert q_learning.stepped_target(jnp.array([10.0]), jnp.array([2.0]), 0.25).item() == 4


def test_losses():
    errors = jnp.array([-1.0, 4.0])
    assert q_learning.regression_loss(errors, None).tolist() == [0.5, 8]
    assert q_learning.regression_loss(errors, 2.0).tolist() == [0.5, 6]


def test_anchoring_leaves_out_the_taken_and_the_illegal():
    values, mask = jnp.array([[50.0, 3, 70, 0]]), jnp.array([[True, True, False, True]])
    loss = q_learning.anchoring_loss(values, jnp.ones((1, 4)), jnp.array([0]), mask, None)
    assert loss.item() == 2 + 0.5


def shares(actions):
    return np.bincount(actions, minlength=3) / len(actions)


def test_exploring_keeps_to_legal_moves_in_the_right_shares():
    rng, count = np.random.default_rng(0), 40_000
    ratings = np.tile(np.log([1, 1000, 3]) - 20, (count, 1))
    mask = np.tile([True, False, True], (count, 1))
    assert shares(explore(rng, ratings, mask, 0.2, 0)) == pytest.approx([0.1, 0, 0.9], abs=0.01)
    assert shares(sample_softmax(rng, ratings, mask)) == pytest.approx([0.25, 0, 0.75], abs=0.01)
    # 1/4 + u beats 3/4 + v in a corner of the unit square whose area is 1/8.
    assert shares(explore(rng, ratings, mask, 0, 1)) == pytest.approx([1 / 8, 0, 7 / 8], abs=0.01)


def test_illegal_probability_is_exactly_zero():
    mask = np.arange(5000) % 2500 == 7
    probabilities = legal_softmax(np.where(mask, -1e30, 1e30), mask)
    assert not probabilities[~mask].any() and probabilities[mask].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("rating", [-np.inf, np.nan])
def test_the_best_move_is_legal_whatever_the_ratings(rating):
    assert best_legal(np.array([0, rating]), np.array([False, True])) == 1


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (0.3, [0.3, 0.3, 0.3, 0.3]),
        ({"start": 1, "end": 0}, [1, 0.75, 0, 0]),
        ({"start": 1, "end": 0, "over": 0.5}, [1, 0.5, 0, 0]),
        ({"start": 1, "end": 0, "over": 200}, [1, 0.875, 0.5, 0]),
        ({"start": 16, "end": 1, "shape": "exponential"}, [16, 8, 1, 1]),
        ({"start": 1, "end": 0, "over": 75, "shape": "cosine"}, [1, 0.75, 0, 0]),
    ],
)
def test_schedules(given, expected):
    schedule = Schedule.model_validate(given)
    assert [schedule.at(step, 100) for step in (0, 25, 100, 500)] == pytest.approx(expected)


def test_summaries():
    expected = {"mean": 4, "std": 2, "p10": 2.4, "p90": 5.6, "low": -0.9683, "high": 8.9683}
    assert summarise(np.array([2.0, 4, 6])) == pytest.approx(expected, abs=1e-4)  # t = 4.3027
    wins = summarise(np.ones(10))
    assert (wins["low"], wins["high"]) == pytest.approx((10 / (10 + 1.96**2), 1), abs=1e-4)
    assert summarise(np.array([3.0]))["low"] is None
