"""Sampling frequencies match their weights."""

import numpy as np
import probes
import pytest
from helpers import ints, last_policy, train
from scipy.stats import chisquare

from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.experience.replay import Replay
from sparring.learning.experience.replay_sampling import ErrorSampler, RewardSampler
from sparring.learning.experience.streams import ReturnRule

SPEC = GameSpec((Leaf((), (), "int32"),), actions=1)
RULE = ReturnRule(0.9, np.ones(1), -np.inf, np.inf, 1.0)
SEEN = (ints(0),), np.ones((1, 1), bool)


def play(replay, rewards, stream=0, ending="terminate", streams=1):
    for reward in rewards:
        replay.add(ints(stream), *SEEN, ints(0))
        replay.add_rewards(reward * np.eye(streams)[:, [stream]])
    if ending == "terminate":
        replay.terminate(ints(stream))
    elif ending == "truncate":
        replay.truncate(ints(stream), *SEEN)


def shares(replay, draws=400_000):
    rows = replay.sample(np.random.default_rng(0), draws)
    return np.bincount(rows, minlength=replay.state()["written"][0]) / draws


def assert_follows(replay, weights):
    found, expected = shares(replay), np.divide(weights, np.sum(weights))
    assert np.array_equal(found > 0, expected > 0)
    np.testing.assert_allclose(found, expected, rtol=0.06)


@pytest.mark.parametrize("capacity", [5, 8, 37])
def test_by_error_after_the_ring_has_wrapped(capacity):
    sampler, rng = ErrorSampler(0.5), np.random.default_rng(1)
    replay = Replay(SPEC, 1, capacity, samplers=[sampler])
    play(replay, np.zeros(50))
    errors = rng.normal(size=50)
    sampler.set_errors(np.arange(50)[::-1], errors[::-1])  # rows that are gone come last
    weights = (abs(errors[-capacity:]) + 1e-3) ** 0.5
    found = shares(replay)
    assert not found[:-capacity].any()
    assert chisquare(400_000 * found[-capacity:], 400_000 * weights / weights.sum()).pvalue > 0.001


def test_new_rows_get_the_highest_priority_and_unfinished_ones_are_not_drawn():
    sampler = ErrorSampler(1)
    replay = Replay(SPEC, 1, 10, samplers=[sampler])
    play(replay, [0, 0], ending="truncate")
    sampler.set_errors(ints(0, 1), np.array([-3.999, 0.999]))
    play(replay, [0, 0], ending=None)
    assert_follows(replay, [4, 1, 0, 4, 0])
    assert sampler.importance(ints(0, 1), 1) == pytest.approx([1 / 4, 1])
    assert sampler.importance(ints(0, 1), 0.5) == pytest.approx([1 / 2, 1])


def test_by_reward_on_paper():
    """Returns -4 and 6 shift to 1 and 11. Each step's floor is a tenth of the mean |reward|."""
    replay = Replay(SPEC, 1, 20, samplers=[RewardSampler(RULE)])
    play(replay, [-4, 0])
    play(replay, [8, -2], ending="truncate")
    play(replay, [100, 100], ending=None)
    first, second = np.array([4.2, 0.2]) / 4.4, np.array([8.5, 2.5]) / 11
    assert_follows(replay, [*first, *11 * second, 0, 0, 0])


@pytest.mark.long
def test_by_reward_takes_at_most_16_steps_of_an_episode():
    replay = Replay(SPEC, 1, 100, samplers=[RewardSampler(RULE)])
    play(replay, np.zeros(64))
    play(replay, np.zeros(4))
    assert_follows(replay, [16 / 64] * 64 + [1] * 4)


def test_by_reward_forgets_what_replay_overwrites():
    replay = Replay(SPEC, 1, 5, samplers=[RewardSampler(RULE)])
    play(replay, [1000, 1000])
    play(replay, [1, 1, 1, 1])
    play(replay, [2, 1, 1])
    assert_follows(
        replay, [0, 0, 0, 0, 1, 1, *3 * np.array([2 + 0.4 / 3, *[1 + 0.4 / 3] * 2]) / 4.4]
    )


def test_by_reward_reaches_every_kept_step_of_uneven_streams():
    rng, replay = np.random.default_rng(0), Replay(SPEC, 3, 23, samplers=[RewardSampler(RULE)])
    under_way, ended, row = [[], [], []], set(), 0
    for _ in range(300):
        stream = rng.choice(3, p=[0.7, 0.2, 0.1])
        ending = rng.choice(["terminate", "truncate", "none"], p=[0.15, 0.1, 0.75])
        play(replay, [rng.normal()], stream, ending, streams=3)
        under_way[stream].append(row)
        row += 1 + (ending == "truncate")
        if ending != "none":
            ended |= set(under_way[stream])
            under_way[stream] = []
        if kept := {number for number in ended if number >= row - 23}:
            assert set(replay.sample(rng, 50_000).tolist()) == kept


@pytest.mark.parametrize("sampling", ["td-error", "reward"])
def test_values_are_learnt(sampling):
    agent = {"sampling": sampling, "gamma": 0.5, "n_steps": 1}
    policy = last_policy(train(probes.Clock, "run", steps=3000, agent=agent))
    assert [policy.values(t).max() for t in range(3)] == pytest.approx([1.75, 1.5, 1], abs=0.05)


class Lottery(probes.Steady):
    def step(self, action):
        return self.observe(), 10.0 * (self.np_random.random() < 0.1), True, False, {}


def test_importance_weights_undo_the_bias():
    def value(importance):
        agent = {"sampling": "td-error", "priority": 1, "importance": importance, "epsilon": 1}
        run = train(Lottery, f"run{importance}", steps=6000, agent=agent)
        return last_policy(run).values([1]).mean()

    assert value(1) == pytest.approx(1, abs=0.3) and value(0) > 2
