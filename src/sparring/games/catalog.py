"""From what a user calls a game to its settings."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sparring.games.adapters import sources
from sparring.games.builtin.doom.settings import CRLMazeSettings, ScenarioSettings
from sparring.games.builtin.five_rooms.settings import FiveRoomsSettings
from sparring.games.builtin.maze.settings import MazeSettings
from sparring.games.builtin.pacman.settings import PacmanSettings
from sparring.games.builtin.table.settings import TableSettings
from sparring.games.builtin.wonders.settings import WondersSettings
from sparring.games.outside.settings import OutsideSettings
from sparring.games.settings import GameSettings
from sparring.runtime.errors import SparringError, brief, did_you_mean
from sparring.schema.settings import RawSettings, flatten, merge
from sparring.usercode.code import id_of_callable

GameName = str | Callable[..., Any]
"""A game id, or a callable that returns a Gymnasium or PettingZoo environment."""

BUILT_IN: dict[str, type[GameSettings]] = {
    "pacman": PacmanSettings,
    "maze": MazeSettings,
    "table": TableSettings,
    "five-rooms": FiveRoomsSettings,
    "crlmaze": CRLMazeSettings,
    "wonders": WondersSettings,
}
BOTS = {bot: name for name, game in BUILT_IN.items() for bot in game.bots}
"""The game that each bot plays."""


def is_game_id(name: str) -> bool:
    return name in BUILT_IN or sources.is_outside_id(name) or sources.is_scenario_id(name)


def game_settings(table: Mapping[str, Any], folder: Path = Path()) -> GameSettings:
    """Check the `game` table. Its `id` may be a callable; its paths are relative to `folder`."""
    name = table.get("id")
    if name is None:
        for key in (key for key in table if key.lower() in ("id", "name")):
            raise SparringError(f"Unknown setting game.{key}. Did you mean game.id?")
        raise SparringError("No game is named. Set game.id, for example to pacman.")
    if callable(name):
        table = {**table, "id": id_of_callable(name)}
        return OutsideSettings.parse(table, "game.").made_by(name)
    if hasattr(name, "step") and hasattr(name, "reset"):
        registered = getattr(getattr(name, "spec", None), "id", None)
        instead = f'"gym:{registered}", or ' if registered else ""
        raise SparringError(
            f"This is one ready-made environment, {brief(name)}. Sparring plays several at once, "
            f"and makes them again to resume. Pass {instead}a class or function that returns a "
            "new one at each call, as in sparring.train(lambda: MyWrapper(MyGame()))."
        )
    if not isinstance(name, str):
        raise SparringError(
            f"A game is named by an id, or by a class or function that returns a new "
            f"environment at each call, but this is {brief(name)}."
        )
    if not is_game_id(name):
        raise SparringError(
            f"Unknown game {name!r}.{did_you_mean(name, [*BUILT_IN, *sources.gym_ids()])} "
            f"A game is one of {', '.join(BUILT_IN)}, gym:ID, pettingzoo:ID, "
            "openspiel:NAME, minatar:NAME, atari:NAME, FILE.py:NAME or FILE.cfg."
        )
    outside = ScenarioSettings if sources.is_scenario_id(name) else OutsideSettings
    return BUILT_IN.get(name, outside).parse(table, "game.").located(folder)


def game_table(game: object) -> RawSettings:
    """Read the `game` argument of the Python API, which is a table of settings or only the name."""
    if game is None:
        return {}
    return dict(game) if isinstance(game, Mapping) else {"id": game}


def only_game_settings(settings: Mapping[str, Any]) -> RawSettings:
    table = merge({**settings, "game": game_table(settings.get("game"))})
    changes = table.pop("game")
    if table:
        raise SparringError(
            f"Only game settings apply here, such as game.id, not {next(iter(flatten(table)))}."
        )
    return changes
