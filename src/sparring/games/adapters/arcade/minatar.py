"""MinAtar (Young and Tian 2019), with all six actions, as its published scores have them."""

from typing import Any

import gymnasium
import numpy as np

from sparring.games.protocol import Picture
from sparring.runtime.errors import GameError, did_you_mean, require_extra

NAMES = ("asterix", "breakout", "freeway", "seaquest", "space_invaders")
_CELL_PIXELS = 24


class MinAtarEnv(gymnasium.Env[np.ndarray, int]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 12}  # noqa: RUF012

    def __init__(self, name: str, sticky: float = 0.1, ramping: bool = True) -> None:
        if name not in NAMES:
            raise GameError(f"MinAtar has {', '.join(NAMES)}.{did_you_mean(name, NAMES)}")
        require_extra("minatar", "MinAtar")
        from minatar import Environment

        self._game = Environment(name, sticky_action_prob=sticky, difficulty_ramping=ramping)
        self._game.seed(0)  # so that it and its game share one generator, to seed in place
        self.observation_space = gymnasium.spaces.Box(0, 1, self._game.state_shape(), bool)
        self.action_space = gymnasium.spaces.Discrete(self._game.num_actions())  # type: ignore[assignment]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if seed is not None:
            self._game.random.seed(seed)
        self._game.last_action = 0  # or the sticky action would outlive its episode
        self._game.reset()
        return self._game.state(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward, terminated = self._game.act(action)
        return self._game.state(), reward, terminated, False, {}

    def render(self) -> Picture:
        from matplotlib import colormaps

        state = self._game.state()
        colours = colormaps["tab10"](np.arange(state.shape[-1]), bytes=True)[:, :3]
        picture = np.where(state.any(-1, keepdims=True), colours[state.argmax(-1)], np.uint8(16))
        return picture.repeat(_CELL_PIXELS, axis=0).repeat(_CELL_PIXELS, axis=1)
