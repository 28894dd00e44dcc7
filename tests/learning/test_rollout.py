"""What an on-policy agent keeps of its moves, on paper."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ints

from sparring.games.protocol import GameSpec, Turn
from sparring.games.spaces import Leaf
from sparring.learning.experience.rollouts import LockstepRollouts
from sparring.learning.experience.streams import ExperienceLayout, ReturnRule
from sparring.learning.schedules import Clock

SPEC = GameSpec(
    (Leaf((), (), "int32"),), 2, reward_components=("gold", "glory", "hint"), unpaid_components=1
)
RULE = ReturnRule(gamma=0.5, weights=np.array([1.0, 1, 0]), low=-4, high=4, scale=2)


def new_rollouts():
    """A state is worth ten times the number that it shows."""
    rollouts = LockstepRollouts(ExperienceLayout(SPEC, 3, 1, [RULE], {}), steps=2)
    rollouts.critics[0] = lambda stacks: 10.0 * stacks[0][:, -1]
    return rollouts


def play(rollouts, actions, rewards):
    turn = Turn.empty(SPEC, 3)
    turn.mask[:] = True
    rollouts.observe(ints(0, 1, 2), turn, Clock(0, 1))
    rollouts.record(turn, ints(*actions), rollouts.labels(None, ints(*actions)))
    rollouts.add_rewards(np.array(rewards, float))


def test_only_paid_rewards_count_and_are_clipped_before_they_are_scaled():
    play(rollouts := new_rollouts(), [0, 1, 0], [[1, 2, 100], [3, 3, 0], [0, 0, -7]])
    play(rollouts, [0, 1, 0], [[0, 0, 0]] * 3)
    assert rollouts.take(0)[0].reward[0].tolist() == [6, 8, 0]


def test_a_cut_adds_the_last_value_and_a_termination_does_not():
    play(rollouts := new_rollouts(), [0, 1, 0], [[1, 0, 0]] * 3)
    rollouts.terminate(ints(0))
    rollouts.truncate(ints(1), (ints(3),), np.ones((1, 2), bool))
    assert not rollouts.is_full and rollouts.take(0) is None
    restored = new_rollouts()
    restored.restore(rollouts.state())
    play(restored, [1, 1, 1], [[0, 0, 0]] * 3)
    rollout, _ = restored.take(0)
    assert rollout.moves.action.tolist() == [[0, 1, 0], [1, 1, 1]]
    assert rollout.reward[0].tolist() == pytest.approx([2, 2 + 0.5 * 30, 2])
    assert rollout.not_done.tolist() == [[False, False, True], [True] * 3]


def test_no_old_label_stays_once_labelling_has_ended():
    answers = iter([np.ones(3), np.ones(3), None, None])
    labeller = SimpleNamespace(dtype=np.dtype("f"), label=lambda *_: next(answers))
    rollouts = LockstepRollouts(
        ExperienceLayout(SPEC, 3, 1, [RULE], {"teacher": labeller}), steps=2
    )
    for expected in (1, 0):
        for _ in range(2):
            play(rollouts, [0, 0, 0], [[0, 0, 0]] * 3)
        assert (rollouts.take(0)[0].labels["teacher"] == expected).all()
