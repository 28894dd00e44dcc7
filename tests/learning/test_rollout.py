"""What an on-policy agent keeps of its moves, on paper."""

import numpy as np
import pytest
from helpers import ints

from sparring.games.protocol import GameSpec, Turn
from sparring.games.spaces import Leaf
from sparring.learning.experience.rollouts import Rollout
from sparring.learning.schedules import Clock
from sparring.methods.actor_critic.settings import A2CSettings

SPEC = GameSpec(
    (Leaf((), (), "int32"),), 2, reward_components=("gold", "glory", "hint"), unpaid_components=1
)
SETTINGS = A2CSettings(gamma=0.5, reward_scale=2, reward_clip=(-4, 4), rollout_steps=2)
EVERYONE = ints(0, 1, 2)


def new_rollout():
    """A state is worth ten times the number that it shows."""
    return Rollout(SETTINGS, SPEC, 3, (), lambda stacks: 10.0 * stacks[0][:, -1])


def play(rollout, actions, rewards):
    turn = Turn.empty(SPEC, 3)
    turn.mask[:] = True
    rollout.note(rollout.memory.push(EVERYONE, turn.observation), np.zeros((3, 2)))
    rollout.record(EVERYONE, turn, ints(*actions), Clock(0, 1))
    rollout.add_rewards(np.array(rewards, float))


def test_only_paid_rewards_count_and_are_clipped_before_they_are_scaled():
    play(rollout := new_rollout(), [0, 1, 0], [[1, 2, 100], [3, 3, 0], [0, 0, -7]])
    assert rollout.played.reward[0].tolist() == [6, 8, 0]


def test_a_cut_adds_the_last_value_and_a_termination_does_not():
    play(rollout := new_rollout(), [0, 1, 0], [[1, 0, 0]] * 3)
    rollout.terminate(ints(0))
    rollout.truncate(ints(1), (ints(3),), np.ones((1, 2), bool))
    assert not rollout.is_full
    restored = new_rollout()
    restored.restore(rollout.state())
    play(restored, [1, 1, 1], [[0, 0, 0]] * 3)
    assert restored.is_full and restored.played.moves.action.tolist() == [[0, 1, 0], [1, 1, 1]]
    assert restored.played.reward[0].tolist() == pytest.approx([2, 2 + 0.5 * 30, 2])
    assert restored.played.goes_on.tolist() == [[False, False, True], [True] * 3]
