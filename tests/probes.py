"""Small games whose right answers are known, and games that misbehave in one way each."""

import os
import time
from copy import deepcopy
from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence


class Steady(gym.Env):
    """Reward 1 at each step, for as long as it is let."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, length=5, terminates=False, truncates=True, reward=1.0):
        self.length, self.ending, self.reward = length, (terminates, truncates), reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.moves = 0
        return self.observe(), {}

    def step(self, action):
        self.moves += 1
        ending = self.ending if self.moves == self.length else (False, False)
        return self.observe(), self.reward, *ending, {}

    def observe(self):
        return np.ones(1, np.float32)


class Clock(Steady):
    """Shows how many moves were made, and terminates after three."""

    observation_space = spaces.Discrete(4)

    def __init__(self):
        super().__init__(length=3, terminates=True)

    def observe(self):
        return self.moves


class Gate(gym.Env):
    """Two moves. The second pays 1 or 100, but after the first move 0, only the 1 is legal."""

    observation_space = spaces.Discrete(2)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.second = False
        return 0, {"action_mask": [1, 1]}

    def step(self, action):
        if self.second:
            return 1, [1, 100][action], True, False, {"action_mask": [0, 0]}
        self.second = True
        return 1, 0, False, False, {"action_mask": [1, action]}


class Strict(gym.Env):
    """Raises on an illegal move. Lower actions pay more, and every reward is negative."""

    def __init__(self, convention="info", actions=4, start=0):
        self.convention = convention
        self.action_space = spaces.Discrete(actions, start=start)
        self.observation_space = spaces.Box(0, 1, (2,))
        if convention == "observation":
            parts = {"board": self.observation_space, "action_mask": spaces.MultiBinary(actions)}
            self.observation_space = spaces.Dict(parts)
        if convention == "method":
            self.action_masks = lambda: self.mask

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.moves = 0
        return self.deal(2)

    def step(self, action):
        slot = action - self.action_space.start
        assert self.action_space.contains(action) and self.mask[slot], "an illegal move"
        self.moves += 1
        observation, info = self.deal(2 if self.moves < 4 else 0)
        return observation, -1 - slot / len(self.mask), self.moves == 4, False, info

    def deal(self, legal):
        self.mask = np.zeros(self.action_space.n, np.int8)
        self.mask[self.np_random.choice(len(self.mask), legal, replace=False)] = 1
        board = self.np_random.random(2, np.float32)
        if self.convention == "observation":
            return {"board": board, "action_mask": self.mask}, {}
        return board, {"action_mask": self.mask} if self.convention == "info" else {}


class Signal(gym.Env):
    """Shows one of two observations from any space, and pays 1 for telling which."""

    action_space = spaces.Discrete(2)

    def __init__(self, space):
        self.observation_space = deepcopy(space)
        self.observation_space.seed(0)
        self.signals = [self.observation_space.sample()] * 2
        while data_equivalence(*self.signals):
            self.signals[1] = self.observation_space.sample()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer = self.np_random.integers(2)
        return self.signals[self.answer], {}

    def step(self, action):
        return self.signals[0], float(action == self.answer), True, False, {}


class Recall(gym.Env):
    """Shows 1 or 2, then a blank, and pays for remembering which."""

    observation_space = spaces.Discrete(3)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answer, self.asked = int(self.np_random.integers(2)), False
        return self.answer + 1, {}

    def step(self, action):
        asked, self.asked = self.asked, True
        return 0, float(asked and action == self.answer), asked, False, {}


class Catch(gym.Env):
    """A ball falls through a picture of 3 by 3 cells. Move the bat left or right to be under it."""

    observation_space = spaces.Box(0, 255, (36, 48, 3), np.uint8)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, (self.ball, self.bat) = 0, self.np_random.integers(3, size=2)
        return self.observe(), {}

    def step(self, action):
        self.row, self.bat = self.row + 1, np.clip(self.bat + action - 1, 0, 2)
        over = self.row == 2
        return self.observe(), float(over and self.ball == self.bat), over, False, {}

    def observe(self):
        cells = np.zeros((3, 3, 3), np.uint8)
        cells[self.row, self.ball, 0] = cells[2, self.bat, 1] = 255
        return cells.repeat(12, axis=0).repeat(16, axis=1)


class Drift(gym.Env):
    """A random walk, which can hand out the same array every time, or ignore its seed."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(2)

    def __init__(self, reuse=False, seeded=True):
        self.reuse, self.seeded, self.place = reuse, seeded, np.zeros(2, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed if self.seeded else None)
        self.place[:], self.moves = self.np_random.normal(size=2), 0
        return self.place if self.reuse else self.place.copy(), {}

    def step(self, action):
        self.place += self.np_random.normal(size=2) + action - 0.5
        self.moves += 1
        shown = self.place if self.reuse else self.place.copy()
        return shown, -abs(float(self.place[0])), abs(self.place[0]) > 4, self.moves == 17, {}


class SelfResetting(Steady):
    """Starts its next episode within the step that ends one."""

    observation_space = spaces.Discrete(6)

    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        if truncated:
            info, observation = {"final_obs": observation}, self.reset()[0]
        return observation, reward, terminated, truncated, info

    def observe(self):
        return self.moves


class Faulty(Drift):
    """Goes wrong once it has made `after` moves in all."""

    def __init__(self, fault, after=0):
        super().__init__()
        self.fault, self.moves_left = fault, after

    def step(self, action):
        result = list(super().step(action))
        self.moves_left -= 1
        match self.fault if self.moves_left < 0 else None:
            case "nan reward":
                result[1] = np.nan
            case "no reward":
                result[1] = "much"
            case "nan observation":
                result[0] = np.full(2, np.nan)
            case "shape":
                result[0] = np.zeros(1)
            case "empty mask":
                result[2:] = False, False, {"action_mask": [0, 0]}
            case "long mask":
                result[2:] = False, False, {"action_mask": [1, 1, 1]}
            case "mask of indices":
                result[2:] = False, False, {"action_mask": [0, 3]}
            case "old api":
                del result[3]
            case "raises":
                raise KeyError("sword")
            case "dies":
                os._exit(7)
            case "stalls":
                time.sleep(600)
        return tuple(result)


class Quiz(gym.Env):
    """Shows which task this is and one of four questions, and pays 1 for the task's own answer."""

    observation_space = spaces.Box(0, 1, (7,))
    action_space = spaces.Discrete(4)

    def __init__(self, task=0, looks=None):
        self.task, self.looks = task, task if looks is None else looks

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.moves = 0
        return self.ask(), {}

    def step(self, action):
        reward = float(action == (self.question + self.task) % 4)
        self.moves += 1
        return self.ask(), reward, self.moves == 3, False, {}

    def ask(self):
        self.question = self.np_random.integers(4)
        return np.r_[np.eye(3)[self.looks], np.eye(4)[self.question]].astype(np.float32)


class Lock(gym.Env):
    """Each dial pays if it is set to the cue. Its last position is illegal. There are two tries."""

    observation_space = spaces.Discrete(2)

    def __init__(self, dials=2, positions=4):
        self.action_space = spaces.MultiDiscrete([positions] * dials, start=[1] * dials)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.tries = int(self.np_random.integers(2)), 0
        return self.cue, {}

    def step(self, action):
        assert action in self.action_space and (action < self.action_space.nvec).all()
        reward, self.tries = (action == self.cue + 1).mean(), self.tries + 1
        self.cue = int(self.np_random.integers(2))
        return self.cue, reward, self.tries == 2, False, {}

    def action_masks(self):
        return np.concatenate([np.arange(n) < n - 1 for n in self.action_space.nvec])


LongLock = partial(Lock, 5, 6)  # 7,776 combinations
