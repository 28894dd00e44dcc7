"""A PettingZoo environment as a seated game. A parallel one's moves wait until all have chosen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from sparring.base.errors import GameError
from sparring.games.outside.seated import Outcome
from sparring.games.pictures import text_picture
from sparring.games.protocol import Picture
from sparring.games.spaces import MASK_KEY


class PettingZooGame:
    def __init__(self, env: Any) -> None:
        self._own = env.unwrapped
        self._env = env = parallel_to_aec_wrapper(env) if isinstance(env, ParallelEnv) else env
        self._agents = first, *others = list(env.possible_agents)
        self._seat_of = {agent: seat for seat, agent in enumerate(self._agents)}
        self.seats = len(self._agents)
        self.observation_space, self.action_space = own = self._spaces_of(first)
        for other in others:
            if self._spaces_of(other) != own:
                raise GameError(
                    f"{first} and {other} have different spaces, and one policy must be able to "
                    "play any seat. Pad the spaces, and mask the actions that a seat lacks."
                )

    @property
    def player(self) -> int:
        return self._seat_of[self._env.agent_selection]

    def reset(self, seed: int) -> None:
        self._env.reset(seed=seed)
        if len(self._env.agents) < self.seats:
            raise GameError("Every one of the game's possible_agents must play from the start.")
        self._last_seen: dict[int, tuple[Any, Any]] = {}

    def step(self, action: int) -> Outcome:
        env = self._env
        env.step(action)
        rewards = np.array([env.rewards.get(agent, 0) for agent in self._agents], float)
        terminated, truncated = (
            np.array([flags.get(agent, False) for agent in self._agents], bool)
            for flags in (env.terminations, env.truncations)
        )
        self._last_seen = {}
        self._last_seen = {seat: self.observe(seat) for seat in np.flatnonzero(truncated).tolist()}
        # Agents that have ended each take one empty step, unless that would clear the table.
        while self._has_ended(env.agent_selection) and not all(map(self._has_ended, env.agents)):
            env.step(None)
        return Outcome(rewards, terminated, truncated)

    def observe(self, seat: int) -> tuple[Any, Any]:
        if seat in self._last_seen:
            return self._last_seen[seat]
        agent = self._agents[seat]
        observation = self._env.observe(agent)
        has_mask = isinstance(observation, Mapping) and MASK_KEY in observation
        return observation, (observation if has_mask else self._env.infos[agent]).get(MASK_KEY)

    def describe(self, seat: int) -> str:
        """The game's own text, or else the seat's observation as numbers."""
        if (text := self._rendered("ansi")) is not None:
            return str(text)
        observation = self.observe(seat)[0]
        parts = observation if isinstance(observation, Mapping) else {"observation": observation}
        # Planes first, since boards keep theirs last.
        shown = {k: np.moveaxis(x, -1, 0) if np.ndim(x) == 3 else x for k, x in parts.items()}
        return "\n".join(f"{key}:\n{x}" for key, x in shown.items() if key != MASK_KEY)

    def move_name(self, action: int) -> str:
        return str(getattr(self._own, "action_name", str)(action))

    def draw(self) -> Picture:
        picture = self._rendered("rgb_array")
        return text_picture(self.describe(self.player)) if picture is None else np.array(picture)

    def bot_move(self, name: str, seed: int) -> int:
        raise NotImplementedError(name)

    def close(self) -> None:
        self._env.close()

    def _rendered(self, mode: str) -> Any:
        if mode not in self._own.metadata.get("render_modes", ()):
            return None
        # Only for this call, as many games draw at every step once they have a mode.
        usual, self._own.render_mode = getattr(self._own, "render_mode", None), mode
        try:
            return self._own.render()
        finally:
            self._own.render_mode = usual

    def _has_ended(self, agent: Any) -> bool:
        return bool(self._env.terminations[agent] or self._env.truncations[agent])

    def _spaces_of(self, agent: Any) -> tuple[Any, Any]:
        return self._env.observation_space(agent), self._env.action_space(agent)
