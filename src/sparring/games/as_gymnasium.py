"""The compiled one-seat games as standard Gymnasium environments, for other libraries."""

import operator
from collections import deque
from typing import Any

import gymnasium
import numpy as np

from sparring.games.builtin.pacman.rules import STOP
from sparring.games.catalog import BUILT_IN
from sparring.games.driver import CompiledGames
from sparring.games.protocol import IDLE, Picture
from sparring.runtime.errors import GameError, SparringError
from sparring.runtime.seeds import episode_seeds

_GHOST_LETTERS = "NSEW"


class CompiledEnv(gymnasium.Env[np.ndarray, int]):
    """Takes the game's settings as keywords. `training` adds the rules that hold only there."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self, game: str, render_mode: str | None = None, training: bool = False, **keywords: Any
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise SparringError(f"render_mode is 'rgb_array' or None, not {render_mode!r}.")
        settings = BUILT_IN[game].parse({**keywords, "id": game})
        games = settings.make(1, bool(render_mode), training)
        assert isinstance(games, CompiledGames)
        self.compiled, self.games = games, settings.with_noise(games)
        self.observation_space = games.observation_space
        self.action_space = gymnasium.spaces.Discrete(games.spec.actions)  # type: ignore[assignment]
        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": games.frames_per_second}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.games.reset(self.games.everyone, episode_seeds(self.np_random, 1))
        turn = self.games.turn
        return turn.observation[0][0].copy(), {"action_mask": turn.mask[0].astype(np.int8)}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if action == IDLE:
            raise GameError(f"Action {action} is illegal: actions count from 0.")
        self.games.step(np.array([operator.index(action)]))
        turn = self.games.turn
        observation, mask, info = turn.observation[0][0], turn.mask[0], {}
        if turn.over[0]:
            observation, mask = turn.final_observation[0][0, 0], turn.final_mask[0, 0]
            info = dict(zip(self.games.spec.figures, turn.figures[0, 0].tolist(), strict=True))
        info["action_mask"] = mask.astype(np.int8)
        reward = sum(turn.reward[0, 0].tolist())  # NumPy takes longer over so few
        return observation.copy(), reward, turn.terminated.item(), turn.truncated.item(), info

    def action_masks(self) -> np.ndarray:
        """Return the legal actions, where sb3-contrib's MaskablePPO looks for them."""
        return self.games.turn.mask[0].copy()

    def render(self) -> Picture | None:
        return self.games.draw(0) if self.render_mode else None


class PacmanEnv(CompiledEnv):
    """Actions are north, south, east, west and stop.

    `reset(options={"ghost_moves": ["WN", "WE"]})` replays ghosts: a string for each round, with a
    letter for each ghost. Where the letters run out, ghosts choose for themselves.
    """

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__("pacman", render_mode, **settings)
        self._ghost_moves: deque[str] = deque()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        self._ghost_moves = deque((options or {}).get("ghost_moves", ()))
        ghosts = len(self.compiled.rules.ghost_starts)
        for letters in self._ghost_moves:
            if len(letters) > ghosts or not set(letters) <= set(_GHOST_LETTERS):
                raise GameError(
                    f"ghost_moves holds {letters!r}; a round is up to {ghosts} of N, S, E and W."
                )
        return super().reset(seed=seed)

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._ghost_moves:
            return super().step(action)
        letters, scripted = self._ghost_moves[0], self.compiled.records["scripted"][0]
        scripted[: len(letters)] = [_GHOST_LETTERS.index(letter) for letter in letters]
        outcome = super().step(action)
        # Only now, so that a refused action does not use up a round.
        self._ghost_moves.popleft()
        scripted[:] = STOP
        return outcome
