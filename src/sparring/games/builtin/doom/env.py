"""ViZDoom games as Gymnasium environments."""

from itertools import combinations
from math import ceil, comb
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from PIL import Image

from sparring.games.builtin.doom import maps
from sparring.games.builtin.doom.engine import Engine, import_vizdoom
from sparring.games.builtin.doom.screen import shrunk
from sparring.games.builtin.doom.settings import CRLMazeSettings, DoomSettings, ScenarioSettings
from sparring.games.protocol import Picture
from sparring.games.spaces import MAX_ACTIONS
from sparring.runtime.errors import SparringError, brief, did_you_mean
from sparring.storage.files import read_text

Observation = dict[str, np.ndarray]

_TICS_PER_SECOND = 35


class DoomEnv(gymnasium.Env[Any, int]):
    """The engine starts at the first reset, so that reading the spaces costs nothing."""

    def __init__(
        self, settings: DoomSettings, engine: Engine, moves: list[list[bool]], wad: bytes = b""
    ) -> None:
        self._settings, self._engine, self._moves, self._wad = settings, engine, moves, wad
        self._has_started = False
        self._game = game = engine.game
        _set_view(game, settings)
        # Counted here, since the engine shows no last frame after a timeout of its own.
        own_limit = ceil(game.get_episode_timeout() / settings.frame_skip)
        game.set_episode_timeout(0)
        self._limit = settings.time_limit or own_limit or None
        self.spec = gymnasium.envs.registration.EnvSpec("ViZDoom", max_episode_steps=self._limit)
        fps = _TICS_PER_SECOND / settings.frame_skip
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": fps}
        self._played = 0

        width, height = game.get_screen_width(), game.get_screen_height()
        self._picture: Picture = np.zeros((height, width, 3), np.uint8)
        top, bottom = (round(share * height) for share in settings.crop)
        self._rows = slice(min(top, height - 1), max(bottom, top + 1))
        self._variables = np.zeros(game.get_available_game_variables_size())
        self.action_space = spaces.Discrete(len(moves))  # type: ignore[assignment]
        parts: Any = {k: spaces.Box(-np.inf, np.inf, x.shape) for k, x in self._observe().items()}
        if "screen" in parts:
            parts["screen"] = spaces.Box(0, 255, parts["screen"].shape, np.uint8)
        self.observation_space = spaces.Dict(parts)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        with self._engine.at_work():
            if not self._has_started:
                self._engine.start(self._wad)
                self._has_started = True
            self._game.set_seed(int(self.np_random.integers(2**31)))
            self._game.new_episode()
        self._played = 0
        self._look()
        return self._observe(), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        with self._engine.at_work():
            reward = self._game.make_action(self._moves[action], self._settings.frame_skip)
        self._played += 1
        terminated = self._game.is_episode_finished()
        if not terminated:  # or else the engine shows nothing, and the last frame stands
            self._look()
        return self._observe(), reward, terminated, self._played == self._limit, {}

    def render(self) -> Any:
        return self._picture

    def close(self) -> None:
        self._engine.close()

    def _look(self) -> None:
        state = self._game.get_state()
        self._picture = state.screen_buffer
        if self._variables.size:
            self._variables = state.game_variables

    def _observe(self) -> Observation:
        settings, seen = self._settings, {}
        if settings.screen != "none":
            seen["screen"] = screen = shrunk(self._picture[self._rows], settings.shrink)
            if settings.screen == "gray":
                seen["screen"] = np.atleast_3d(np.array(Image.fromarray(screen).convert("L")))
        if self._variables.size:
            seen["variables"] = self._variables.astype(np.float32)
        return seen


class ScenarioEnv(DoomEnv):
    def __init__(self, settings: ScenarioSettings) -> None:
        engine = Engine()
        _load_config(engine.game, settings.id)
        super().__init__(settings, engine, _button_presses(engine.game, settings))


class MazeEnv(DoomEnv):
    """The actions are turn left, turn right and go forward."""

    _FORWARD, _FORWARD_REWARD = 2, 0.7  # for each tic

    def __init__(self, settings: CRLMazeSettings) -> None:
        engine = Engine()
        engine.game.set_config(
            {
                "available_buttons": ["TURN_LEFT", "TURN_RIGHT", "MOVE_FORWARD"],
                "available_game_variables": ["HEALTH"],
                "episode_start_time": 4,  # until the objects are in place
                "episode_timeout": 1000,
                "item_reward": 100,
                "secret_reward": -200,
                "living_reward": -1,
                "render_hud": False,
                "render_weapon": False,
                "render_screen_flashes": False,
                "game_args": "+cl_showsecretmessage 0",
            }
        )
        wad = maps.wad(maps.look_of(settings.scenario, settings.map))
        super().__init__(settings, engine, np.eye(3, dtype=bool).tolist(), wad)

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        observation, reward, *rest = super().step(action)
        bonus = self._FORWARD_REWARD * self._settings.frame_skip * (action == self._FORWARD)
        return observation, reward + bonus, *rest  # type: ignore[return-value]


def registered_maze(render_mode: str | None = None, **settings: Any) -> MazeEnv:
    """Make the maze for `gymnasium.make`."""
    env = MazeEnv(CRLMazeSettings.parse({"id": "crlmaze", **settings}, "game."))
    env.render_mode = render_mode
    return env


def _load_config(game: Any, name: str) -> None:
    shipped = import_vizdoom().configs
    path = Path(import_vizdoom().scenarios_path, name)  # a user's own file has an absolute path
    if not path.exists():
        raise SparringError(f"There is no scenario file {name}.{did_you_mean(name, shipped)}")
    # As text, since ViZDoom's own reader stumbles over a byte-order mark.
    if not game.set_config(read_text(path)):
        raise SparringError(f"ViZDoom could not read all of {path}. Its warning names the line.")
    for kind in ("scenario", "game"):
        if named := getattr(game, f"get_doom_{kind}_path")():
            getattr(game, f"set_doom_{kind}_path")(str(path.parent / named))
    if (wad := game.get_doom_scenario_path()) and not Path(wad).is_file():
        raise SparringError(f"{path} names the file {wad}, which does not exist.")


def _button_presses(game: Any, settings: ScenarioSettings) -> list[list[bool]]:
    """List the moves. Buttons that take an amount, such as a mouse movement, are never pressed."""
    buttons = game.get_available_buttons()
    usable = [i for i, button in enumerate(buttons) if import_vizdoom().is_binary_button(button)]
    if not usable:
        raise SparringError(f"{settings.id} has no available_buttons that are on or off.")
    sizes = range(settings.max_buttons + 1)
    if sum(comb(len(usable), size) for size in sizes) > MAX_ACTIONS:
        raise SparringError(f"game.max_buttons gives more than {MAX_ACTIONS:,} actions.")
    pressed = (chosen for size in sizes for chosen in combinations(usable, size))
    return [[i in chosen for i in range(len(buttons))] for chosen in pressed]


def _set_view(game: Any, settings: DoomSettings) -> None:
    vizdoom = import_vizdoom()
    sizes = {
        name.removeprefix("RES_").lower(): size
        for name, size in vizdoom.ScreenResolution.__members__.items()
    }
    game.set_screen_resolution(_member(sizes, settings.resolution.lower(), "game.resolution"))
    game.set_screen_format(vizdoom.ScreenFormat.RGB24)
    if settings.variables is not None:
        known = vizdoom.GameVariable.__members__
        names = (name.strip().upper() for name in settings.variables)
        game.set_available_game_variables([_member(known, n, "game.variables") for n in names])
    if settings.screen == "none" and not game.get_available_game_variables_size():
        raise SparringError("With game.screen = none, the agent needs some game.variables to see.")


def _member(known: dict[str, Any], name: str, key: str) -> Any:
    if name not in known:
        raise SparringError(f"{key}: ViZDoom has no {brief(name)}.{did_you_mean(name, known)}")
    return known[name]
