"""CartPole with its two velocities hidden, so that only an agent with memory can balance it.

sparring train examples/no_velocities.py:cartpole agent.network.memory=gru
"""

import gymnasium as gym
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation


def cartpole():
    game = gym.make("CartPole-v1")
    positions = Box(game.observation_space.low[::2], game.observation_space.high[::2])
    return TransformObservation(game, lambda observation: observation[::2], positions)
