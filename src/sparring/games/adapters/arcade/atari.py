"""Atari, with the frames of Mnih et al. (2015) and the rules of Machado et al. (2018).

Seeding the emulator means loading its cartridge again, which takes a fifth of a second. So it is
kept free of chance, each episode starts from one saved state, and the sticky actions are ours.
"""

from typing import Any

import gymnasium
import numpy as np
from PIL import Image

from sparring.games.protocol import Picture
from sparring.runtime.errors import GameError, did_you_mean, require_extra

_SIDE, _MOST_FRAMES = 84, 108_000


class AtariEnv(gymnasium.Env[np.ndarray, int]):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 15}  # noqa: RUF012

    def __init__(
        self, name: str, sticky: float = 0.25, frame_skip: int = 4, all_actions: bool = False
    ) -> None:
        require_extra("atari", "Atari", "ale_py")
        from ale_py import ALEInterface, LoggerMode, roms

        if name not in (names := roms.get_all_rom_ids()):
            raise GameError(f"ale-py has no game {name!r}.{did_you_mean(name, names)}")
        if not (0 <= sticky <= 1 and isinstance(frame_skip, int) and frame_skip >= 1):
            raise GameError("sticky should be from 0 to 1, and frame_skip at least 1.")
        ALEInterface.setLoggerMode(LoggerMode.Error)
        if not ALEInterface.isSupportedROM(str(roms.get_rom_path(name))):  # or it would exit
            raise GameError(f"Atari's {name} is for two players only, and ale-py runs one.")
        self._ale = ale = ALEInterface()
        ale.setInt("random_seed", 1)
        ale.setFloat("repeat_action_probability", 0)
        ale.loadROM(str(roms.get_rom_path(name)))
        ale.reset_game()
        self._start, self._first_screen = ale.cloneState(include_rng=True), ale.getScreenGrayscale()
        self._first_picture = ale.getScreenRGB()
        self._buttons = ale.getLegalActionSet() if all_actions else ale.getMinimalActionSet()
        self._sticky, self._frame_skip = sticky, frame_skip
        self._screens = np.stack([self._first_screen] * 2)
        self._held: int | None = None
        self.observation_space = gymnasium.spaces.Box(0, 255, (_SIDE, _SIDE), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(len(self._buttons))  # type: ignore[assignment]
        self.spec = gymnasium.envs.registration.EnvSpec(
            "Atari-v0", max_episode_steps=_MOST_FRAMES // frame_skip
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._ale.restoreState(self._start)
        self._screens[:], self._held = self._first_screen, None
        return self._observation(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward = 0
        for frame, draw in enumerate(self.np_random.random(self._frame_skip).tolist()):
            self._held = action if draw >= self._sticky else self._held or 0
            reward += self._ale.act(self._buttons[self._held])
            if frame >= self._frame_skip - 2:
                self._ale.getScreenGrayscale(self._screens[frame % 2])
        if self._frame_skip == 1:
            self._screens[1] = self._screens[0]
        return self._observation(), reward, self._ale.game_over(with_truncation=False), False, {}

    def _observation(self) -> np.ndarray:
        # The brighter of two frames, since some sprites are drawn only in every other one.
        screen = Image.fromarray(np.maximum(*self._screens))
        return np.asarray(screen.resize((_SIDE, _SIDE), Image.Resampling.BOX))

    def render(self) -> Picture:
        return self._first_picture if self._held is None else self._ale.getScreenRGB()
