"""Small PettingZoo games whose right answers are known."""

from typing import ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Race(AECEnv):
    """Take 1 or 2 from a pile of 4 or 5, and win by taking the last. Raises on an illegal move."""

    metadata: ClassVar = {"render_modes": ["ansi"]}
    possible_agents = ("first", "second")

    def observation_space(self, agent):
        return spaces.Discrete(6)

    def action_space(self, agent):
        return spaces.Discrete(2, start=1)

    def reset(self, seed=None, options=None):
        self.pile, self.agents = (
            int(np.random.default_rng(seed).integers(4, 6)),
            ["first", "second"],
        )
        self.agent_selection = "first"
        self.rewards = self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {"action_mask": [1, 1]} for agent in self.agents}

    def observe(self, agent):
        return self.pile

    def step(self, action):
        assert 1 <= action <= self.pile
        mover, self.pile = self.agent_selection, self.pile - action
        self.agent_selection = "first" if mover == "second" else "second"
        self.infos = {agent: {"action_mask": [1, self.pile > 1]} for agent in self.agents}
        if not self.pile:
            self.rewards = {mover: 1, self.agent_selection: -1}
            self.terminations = dict.fromkeys(self.agents, True)

    def action_name(self, action):
        return ["take one", "take two"][action - 1]

    def render(self):
        return "|" * self.pile


class Knockout(ParallelEnv):
    """Three choose at once, and see the last round. A 1 pays 1; a 0 puts its player out."""

    metadata: ClassVar = {}
    possible_agents = ("a", "b", "c")
    render_mode = None

    def __init__(self, uneven=False):
        self.uneven = uneven

    def observation_space(self, agent):
        return spaces.MultiBinary(3)

    def action_space(self, agent):
        return spaces.Discrete(2 + (self.uneven and agent == "c"))

    def reset(self, seed=None, options=None):
        self.agents, self.rounds = list(self.possible_agents), 0
        return {agent: np.zeros(3, np.int8) for agent in self.agents}, {a: {} for a in self.agents}

    def step(self, actions):
        playing, self.rounds = self.agents, self.rounds + 1
        seen = np.array([actions.get(agent, 0) for agent in self.possible_agents], np.int8)
        is_out = {agent: not actions[agent] for agent in playing}
        is_cut = {agent: self.rounds == 3 for agent in playing}
        self.agents = [agent for agent in playing if not (is_out[agent] or is_cut[agent])]
        rewards = {agent: float(actions[agent]) for agent in playing}
        return dict.fromkeys(playing, seen), rewards, is_out, is_cut, {a: {} for a in playing}


class OpenRace(Race):
    """The same, but it says that it may be searched."""

    hidden_information = False


class Pennies(ParallelEnv):
    """Each shows heads (0) or tails. The first wins 3 if both are heads and 1 if both are tails,
    and otherwise loses 1. Each sees only its seat."""

    possible_agents = ("matcher", "other")

    def observation_space(self, agent):
        return spaces.Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return {"matcher": 0, "other": 1}, {}

    def step(self, actions):
        won, self.agents = [[3, -1], [-1, 1]][actions["matcher"]][actions["other"]], []
        over = dict.fromkeys(actions, True)
        return {"matcher": 0, "other": 1}, {"matcher": won, "other": -won}, over, {}, {}


class Relay(ParallelEnv):
    """A scout sees a number and leaves. A runner then joins, is shown it, and is paid for naming
    it among 5 to 7. The reserve never plays. Raises on an action outside a seat's own space."""

    possible_agents = ("scout", "runner", "reserve")

    def observation_space(self, agent):
        return spaces.Box(0, 1, (3,)) if agent == "runner" else spaces.Discrete(3, start=1)

    def action_space(self, agent):
        return spaces.Discrete(3, start=5) if agent == "runner" else spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.number = ["scout"], int(np.random.default_rng(seed).integers(3))
        return {"scout": self.number + 1}, {}

    def step(self, actions):
        ((agent, action),) = actions.items()
        assert self.action_space(agent).contains(action)
        seen = {"scout": 1, "runner": np.eye(3, dtype="f")[self.number]}
        self.agents = ["runner"] * (agent == "scout")
        paid = -2 if agent == "scout" else -1 - 2 * (action != 5 + self.number)
        return seen, {agent: paid}, {agent: True}, {}, {}
