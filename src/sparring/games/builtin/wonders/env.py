"""7 Wonders as a PettingZoo environment, for other libraries."""

import operator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from sparring.games.builtin.wonders.game import Wonders
from sparring.games.builtin.wonders.settings import WondersSettings
from sparring.games.protocol import IDLE
from sparring.games.spaces import MASK_KEY
from sparring.runtime.errors import GameError, SparringError
from sparring.runtime.seeds import episode_seeds


class WondersEnv(AECEnv):
    """Rewards are points as they are gained, so an agent's add up to its score."""

    metadata = {"name": "wonders_v0", "render_modes": ["ansi", "rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, players: int = 4, render_mode: str | None = None) -> None:
        super().__init__()
        if render_mode not in (None, *self.metadata["render_modes"]):  # type: ignore[misc]
            raise SparringError(f"render_mode is 'ansi', 'rgb_array' or None, not {render_mode!r}.")
        self._games = Wonders(WondersSettings.parse({"id": "wonders", "players": players}), 1)
        self._rng, self.render_mode = np.random.default_rng(), render_mode
        self.possible_agents = [f"player_{seat}" for seat in range(players)]
        actions, row = self._games.spec.actions, self._games.observation_space
        parts = {"observation": row, MASK_KEY: spaces.MultiBinary(actions)}
        self.observation_spaces = {agent: spaces.Dict(parts) for agent in self.possible_agents}
        self.action_spaces = {agent: spaces.Discrete(actions) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._games.reset(self._games.everyone, episode_seeds(self._rng, 1))
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos: dict[str, dict[str, float]] = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        row, mask = self._games.seen_from(0, self.possible_agents.index(agent))
        return {"observation": row, MASK_KEY: mask.astype(np.int8)}

    def step(self, action: int | None) -> None:
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        if action is None or action == IDLE:
            raise GameError(f"Action {action} is illegal: actions count from 0.")
        games, turn = self._games, self._games.turn
        games.step(np.array([operator.index(action)]))
        self._cumulative_rewards[self.agent_selection] = 0
        paid = games.spec.paid(turn.reward[0]).tolist()
        self.rewards = dict(zip(self.agents, paid, strict=False))
        self._accumulate_rewards()
        self.agent_selection = self.agents[turn.player[0]]
        if turn.over[0]:
            self.terminations = dict.fromkeys(self.agents, True)
            for agent, figures in zip(self.agents, turn.figures[0].tolist(), strict=False):
                self.infos[agent] = dict(zip(games.spec.figures, figures, strict=True))

    def action_name(self, action: int) -> str:
        return self._games.move_name(0, action)

    def render(self) -> Any:
        if self.render_mode == "ansi":
            return self._games.describe(0, int(self._games.turn.player[0]))
        return self._games.draw(0) if self.render_mode else None

    def close(self) -> None:
        pass
