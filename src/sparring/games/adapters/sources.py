"""From a game id or a callable to a Gymnasium or PettingZoo environment."""

import inspect
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import gymnasium

from sparring.games.adapters.arcade.atari import AtariEnv
from sparring.games.adapters.arcade.minatar import MinAtarEnv
from sparring.games.adapters.selection import ALL, Selection
from sparring.games.adapters.wrappers import WrapperSettings
from sparring.games.fast.game import Game
from sparring.runtime.errors import (
    GameError,
    SparringError,
    brief,
    did_you_mean,
    how_to_install,
    require_extra,
)
from sparring.schema.literals import from_literals
from sparring.usercode.code import CALLABLE, USER_FAULTS, find_in_file, names_a_file
from sparring.usercode.importing import is_library_file
from sparring.usercode.watchdog import watched

GYM, PETTING_ZOO, OPEN_SPIEL = "gym:", "pettingzoo:", "openspiel:"
NEW_GYM_API = (
    "Gymnasium's is needed: `import gymnasium as gym`, a subclass of gym.Env, a "
    "reset(self, *, seed=None, options=None) that returns (observation, info), and a step() that "
    "returns (observation, reward, terminated, truncated, info)."
)
_ARCADES = {"atari": AtariEnv, "minatar": MinAtarEnv}
_LIBRARIES = GYM, PETTING_ZOO, OPEN_SPIEL, *(f"{name}:" for name in _ARCADES)


def is_outside_id(name: str) -> bool:
    return name.startswith((*_LIBRARIES, CALLABLE)) or is_file_id(name)


def is_file_id(name: str) -> bool:
    return not name.startswith(_LIBRARIES) and names_a_file(name)


def is_scenario_id(name: str) -> bool:
    return name.lower().endswith(".cfg") and not name.startswith(_LIBRARIES)


def is_code_id(name: str) -> bool:
    """Return whether opening this game runs code that the id picks.

    `gym:module:ID` imports `module`, and a ViZDoom scenario passes any commands to its engine.
    """
    own = name.partition(":")[2] if name.startswith(_LIBRARIES) else name
    return ":" in own or (is_scenario_id(name) and "/" in name)


def gym_ids() -> list[str]:
    return [GYM + name for name in gymnasium.registry]


def game_error(error: BaseException, during: str) -> SparringError:
    """Return a short account of what a game raised, with the line that raised it."""
    if isinstance(error, SparringError):
        return error
    if isinstance(error, gymnasium.error.DependencyNotInstalled):
        for package, extra in (("box2d", "box2d"), ("pygame", "render")):
            if package in str(error).lower():
                return GameError(f"The game needs {how_to_install(extra)}")
    if isinstance(error, TypeError) and "reset() got an unexpected keyword" in str(error):
        return GameError(f"The game's reset() takes no seed, as in the old gym API. {NEW_GYM_API}")
    if isinstance(error, ModuleNotFoundError) and error.name == "gym":
        return GameError(f"The game imports the old gym package. {NEW_GYM_API}")
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((x for x in reversed(frames) if not is_library_file(x.filename)), frames[-1])
    place = "" if isinstance(error, SyntaxError) else f" ({frame.filename}, line {frame.lineno})"
    if isinstance(error, SystemExit):
        return GameError(f"The game called sys.exit({brief(error.code)}) {during}{place}.")
    return GameError(f"The game raised {type(error).__name__} {during}: {error}{place}")


def _atari_hint(name: str) -> str:
    found = re.fullmatch(r"ALE/(\w+?)(-v\d)?|(\w+?)(NoFrameskip|Deterministic)-v\d", name)
    if not found:
        return ""
    rom = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", found[1] or found[3]).lower()
    return f" Did you mean atari:{rom}?"


@dataclass(frozen=True)
class EnvSource:
    """How to make one environment, here or in a worker."""

    id: str
    options: dict[str, Any]  # as settings hold them
    make: Callable[..., Any] | None
    time_limit: int | None
    drawing: bool
    is_cooperative: bool = False
    hidden_information: bool | None = None  # the user's word, for a game that does not say
    encoding: str = ""  # of a plain game, if it is not to be inferred
    timeout: float | None = None
    wrappers: tuple[WrapperSettings, ...] = ()
    selection: Selection = ALL
    figures: tuple[str, ...] = ()  # keys of its info

    def code(self) -> Callable[..., Any] | None:
        """Return the user's class or function, if the game is their own."""
        if self.make or not (self.id.startswith(CALLABLE) or is_file_id(self.id)):
            return self.make
        try:
            with watched(self.timeout):
                return find_in_file(self.id, "game", "game.id")
        except USER_FAULTS as error:
            raise game_error(error, "while being made") from error

    def __call__(self) -> Any:
        env = self._unwrapped()
        for wrapper in () if isinstance(env, Game) else self.wrappers:
            if not hasattr(env := wrapper.around(env), "unwrapped"):
                raise GameError(
                    f"The wrapper {wrapper.name} gave {brief(env)}, not an environment."
                )
        return env

    def refuse_unless(self, *usable: str) -> None:
        """Refuse the settings that this kind of game would ignore."""
        given = {"wrappers": self.wrappers, "figures": self.figures, **self.selection._asdict()}
        for key in (key for key, value in given.items() if value and key not in usable):
            kinds = "Gymnasium" if key == "figures" else "Gymnasium and PettingZoo"
            raise GameError(f"game.{key} is only for {kinds} games, and {self.id} is not one.")

    def _unwrapped(self) -> Any:
        try:
            if self.id.startswith(PETTING_ZOO):
                return self._from_petting_zoo()
            library, _, name = self.id.partition(":")
            if library in _ARCADES:
                return _ARCADES[library](name, **self.keywords)
            env = self._from_registry() if self.id.startswith(GYM) else self._from_code()
        except USER_FAULTS as error:
            raise game_error(error, "while being made") from error
        zoo = sys.modules.get("pettingzoo")  # only code that has imported it can give one
        if isinstance(env, Game) or (zoo and isinstance(env, zoo.AECEnv | zoo.ParallelEnv)):
            return env
        if isinstance(env, gymnasium.vector.VectorEnv):
            raise GameError(f"{self.id} is a vector environment. Give a single one instead.")
        if any(kind.__module__.startswith("gym.") for kind in type(env).__mro__):
            raise GameError(f"{self.id} is written for the old gym package. {NEW_GYM_API}")
        if not isinstance(env, gymnasium.Env):
            raise GameError(
                f"{self.id} gave {brief(env)}, which is not a gymnasium.Env, a PettingZoo one or "
                "a sparring.fast.Game. A game in plain Python is a class that takes `rng`."
            )
        for space in ("observation_space", "action_space"):
            if not hasattr(env, space):
                raise GameError(f"{self.id} has no {space}.")
        if self.drawing:
            env.unwrapped.render_mode = "rgb_array"
        return env

    @property
    def keywords(self) -> dict[str, Any]:
        """A copy for each environment, which may change what it is given."""
        return from_literals(self.options)

    def _from_registry(self) -> gymnasium.Env:
        name = self.id.removeprefix(GYM)
        options: dict[str, Any] = {"max_episode_steps": self.time_limit, **self.keywords}
        if self.drawing:
            options["render_mode"] = "rgb_array"
        try:
            return gymnasium.make(name, disable_env_checker=True, **options)
        except gymnasium.error.UnregisteredEnv as error:
            hint = _atari_hint(name) or did_you_mean(self.id, gym_ids())
            raise GameError(f"Unknown game {self.id!r}.{hint or f' {error}'}") from None
        except gymnasium.error.DeprecatedEnv as error:
            raise GameError(str(error)) from None

    def _from_petting_zoo(self) -> Any:
        require_extra("boards", "PettingZoo", "pettingzoo")
        import pettingzoo

        module, _, name = self.id.removeprefix(PETTING_ZOO).rpartition(":")
        if module:
            import_module(module)  # which registers its games
        if name.startswith(("mpe/", "simple")):
            require_extra("boards", "The multi-particle games", "mpe2")
            import_module("mpe2")  # which registers them
        for kind in ("aec", "parallel"):
            for known in getattr(pettingzoo, f"{kind}_registry"):
                if name in (known, known.rpartition("/")[2]):
                    return pettingzoo.make(kind, known, **self.keywords)
        short_names = [known.rpartition("/")[2] for known in pettingzoo.aec_registry]
        hint = did_you_mean(name.rpartition("/")[2], short_names)
        raise GameError(f"PettingZoo has no game {name!r}.{hint}")

    def _from_code(self) -> Any:
        make = self.make or find_in_file(self.id, "game", "game.id")
        if self.drawing and "render_mode" in inspect.signature(make).parameters:
            return make(**self.keywords | {"render_mode": "rgb_array"})
        return make(**self.keywords)
