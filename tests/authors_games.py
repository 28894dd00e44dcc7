"""Games as people really write them. Each has one habit, and a right value that is known."""

from typing import ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Minefield(gym.Env):
    """Six paces. Left and right pay 1 by turns, and the middle always costs `mine`."""

    observation_space, action_space = spaces.Discrete(7), spaces.Discrete(3)

    def __init__(self, mine=500.0, is_fatal=False):
        self.mine, self.is_fatal = mine, is_fatal

    def reset(self, *, seed=None, options=None):
        self.paces = 0
        return 0, {}

    def step(self, action):
        reward = -self.mine if action == 1 else float(action == 2 * (self.paces % 2))
        self.paces += 1
        return self.paces, reward, self.paces == 6 or (self.is_fatal and action == 1), False, {}


class OneShot(gym.Env):
    """One move, which pays 1 if it is `answer`. It shows `shown`, in any `space`."""

    action_space = spaces.Discrete(4)

    def __init__(self, answer=0, space=None, shown=0):
        self.answer, self.shown = answer, shown
        self.observation_space = space or spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.shown(self.np_random) if callable(self.shown) else self.shown, {}

    def step(self, action):
        return self.reset()[0], float(self.is_right(action)), True, False, {}

    def is_right(self, action):
        return action == self.answer


class Target(OneShot):
    """Its answer is a cell, and a list is not equal to a tuple."""

    def is_right(self, action):
        return divmod(action, 2) == self.answer


class Cards(AECEnv):
    """Take 1 to 3 of 7 cards. Each pays 1, and the last 10 more. It raises on an illegal move."""

    possible_agents = ("north", "south")

    def __init__(self, pays="both", mask="info", cut_at=None):
        self.pays, self.mask, self.cut_at = pays, mask, cut_at
        if mask == "method":
            self.action_masks = self.legal
        if mask == "method by agent":
            self.action_masks = lambda agent: self.legal()

    def observation_space(self, agent):
        return spaces.Discrete(8)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def legal(self):
        return np.arange(3) < self.left

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.left = list(self.possible_agents), "north", 7
        self.rewards, self._cumulative_rewards = self.each(0), self.each(0)
        self.terminations, self.truncations = self.each(False), self.each(False)
        self.show()

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def show(self):
        self.infos = {agent: {} for agent in self.agents}
        if self.mask in ("info", "mask"):
            key = "action_mask" if self.mask == "info" else "mask"
            self.infos[self.agent_selection][key] = self.legal()
        if self.mask == "array":
            self.action_masks = self.legal()

    def observe(self, agent):
        return self.left

    def step(self, action):
        assert action < self.left, "an illegal move"
        mover, self.left = self.agent_selection, self.left - action - 1
        self.agent_selection = "south" if mover == "north" else "north"
        self.terminations = self.each(self.left == 0)
        self.truncations = self.each(self.left == self.cut_at)
        self.pay(mover, self.each(0) | {mover: action + 1 + 10 * (self.left == 0)})
        self.show()

    def pay(self, mover, rewards):
        if self.pays != "never zeroed":
            self._cumulative_rewards[mover] = 0
        if self.pays != "last":
            self.rewards = rewards
        if self.pays == "overwritten":
            self._cumulative_rewards = dict(rewards)
        elif self.pays != "rewards":
            for agent, reward in rewards.items():
                self._cumulative_rewards[agent] += reward


class Bonus(Cards):
    """Only the first move pays, 5 to the other seat, and `rewards` is never cleared."""

    def pay(self, mover, rewards):
        self._cumulative_rewards[mover] = 0
        if not any(self.rewards.values()):
            self.rewards = {"north": 0, "south": 5}
            self._accumulate_rewards()


class Heats(ParallelEnv):
    """No metadata or infos. A heat pays 1, but seat 0 gets 9 and leaves after the first of 3."""

    possible_agents = ("fast", "mid", "slow")

    def __init__(self, leaving="unobserved"):
        self.leaving = leaving

    def observation_space(self, agent):
        return spaces.Discrete(4)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.heat = list(self.possible_agents), 0
        self.racing = set(self.agents)
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        assert actions.keys() == self.racing, "somebody who is out has moved"
        self.heat += 1
        ended = {agent: agent == "fast" or self.heat == 3 for agent in actions}
        rewards = {agent: 9 if agent == "fast" else 1 for agent in actions}
        self.racing = {agent for agent in actions if not ended[agent]}
        if self.leaving != "still listed":
            self.agents = sorted(self.racing)
        flags = {} if self.leaving == "unflagged" else ended
        return dict.fromkeys(self.racing, self.heat), rewards, flags, {}, {}


class Rowing(ParallelEnv):
    """Both get 1 if each pulls the oar of the side that is called. Any other pair pays nothing."""

    metadata: ClassVar = {}
    possible_agents = ("bow", "stern")

    def observation_space(self, agent):
        return spaces.Discrete(2)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.side = list(self.possible_agents), seed % 2
        return dict.fromkeys(self.agents, self.side), {}

    def step(self, actions):
        self.agents, together = [], set(actions.values()) == {self.side}
        each = [0, float(together), True, False, {}]
        return tuple(dict.fromkeys(actions, value) for value in each)
