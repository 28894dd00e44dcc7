"""The code that some stored runs were trained with. It stays as it is, as they do."""

import equinox as eqx
import gymnasium as gym
import numpy as np


class Traffic(gym.Env):
    """Five cars by five features. Pays for choosing the lane that the first feature points to."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (5, 5))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, lanes=(0, 1)):
        self.lanes = lanes

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.moves = 0
        return self.look(), {}

    def step(self, action):
        self.moves += 1
        reward = float(action == self.lanes[int(self.cars[0, 0] > 0)])
        return self.look(), reward, self.moves == 3, False, {}

    def look(self):
        self.cars = self.np_random.normal(size=(5, 5)).astype(np.float32)
        return self.cars


class Linear(eqx.Module):
    layer: eqx.nn.Linear

    def __init__(self, shape, actions, key):
        self.layer = eqx.nn.Linear(shape[0] * shape[1], actions, key=key)

    def __call__(self, observation):
        return self.layer(observation.ravel())


class Stairs:
    """A game in plain Python: step up one or two, and a die may push you back. The top wins."""

    players, hidden_information = 2, False

    def __init__(self, rng):
        self.rng, self.player, self.steps = rng, 0, [0, 0]

    def legal_moves(self):
        return ["one", "two"]

    def play(self, move):
        self.steps[self.player] += 1 if move == "one" else self.rng.choice([0, 2, 2])
        self.player = 1 - self.player

    def scores(self):
        return self.steps if max(self.steps) > 3 else None

    def observe(self, player):
        return {"steps": self.steps}


class Auction:
    """Now and then its bids are new ones, which a table of moves has to hash."""

    players, hidden_information = 2, False

    def __init__(self, rng):
        self.rng, self.player, self.won, self.left = rng, 0, [0, 0], 4
        self.deal()

    def deal(self):
        self.bids = sorted(self.rng.sample(range(10**6 if self.rng.random() < 0.08 else 6), 3))

    def legal_moves(self):
        return [("bid", bid) for bid in self.bids]

    def play(self, move):
        self.won[self.player] += self.bids.index(move[1])
        self.player, self.left = 1 - self.player, self.left - 1
        self.deal()

    def scores(self):
        return None if self.left else self.won

    def observe(self, player):
        return {"won": self.won, "left": self.left}


def step_twice(game):
    return "two"


class Switches(gym.Env):
    """An action of two parts."""

    observation_space = gym.spaces.Box(0, 1, (2,))
    action_space = gym.spaces.MultiDiscrete([2, 3])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.wanted = self.np_random.random(2).astype(np.float32)
        return self.wanted, {}

    def step(self, action):
        return self.wanted, float(np.dot(action, self.wanted - 0.5)), True, False, {}
