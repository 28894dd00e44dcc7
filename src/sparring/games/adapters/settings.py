"""The settings of an outside game."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr

from sparring.base.code import CALLABLE, blamed_on, find_in_file, located
from sparring.base.settings import AUTO, Free, Keywords
from sparring.games.adapters.games import OutsideGames
from sparring.games.adapters.group_factory import open_group
from sparring.games.adapters.open_spiel import can_be_searched, declared_cooperation, load_game
from sparring.games.adapters.sources import OPEN_SPIEL, EnvSource, is_file_id
from sparring.games.adapters.workers import WorkerPool
from sparring.games.fast.game import Game
from sparring.games.protocol import Games
from sparring.games.settings import MAX_TIME_LIMIT, GameSettings


class OutsideSettings(GameSettings):
    summary = "Any Gymnasium, PettingZoo or OpenSpiel game with discrete actions"

    options: Keywords = Field(default_factory=dict)
    """Keywords for the environment, as in `game.options.is_slippery=false`."""
    time_limit: int = Field(AUTO, ge=1, le=MAX_TIME_LIMIT)
    """Moves after which an episode is cut: the registered limit, or else 10,000."""
    cooperative: bool = AUTO
    """Whether its players share one goal, so that none of them wins. Chosen by whether their returns in random play go together."""  # noqa: E501
    workers: Annotated[int, Free] = Field(0, ge=0, le=256)
    """Processes that share the games. Worth it from about a millisecond a move. 0 uses none."""
    timeout: Annotated[float, Free] = Field(120.0, gt=0, le=86_400)
    """Seconds to wait for the game's answer."""

    _make: Callable[..., Any] | None = PrivateAttr(None)

    def made_by(self, make: Callable[..., Any]) -> Self:
        self._make = make
        return self

    def located(self, folder: Path) -> Self:
        return self.changed(id=located(self.id, folder)) if is_file_id(self.id) else self

    def has_bot(self, name: str) -> bool:
        return bool(re.fullmatch(r"mcts(-[1-9]\d{1,5})?", name) and self.bot_names())

    def bot_names(self) -> list[str]:
        game = self._open_spiel_game()
        return ["mcts", "mcts-N"] if game and can_be_searched(game) else []

    def declares_cooperation(self) -> bool | None:
        if self.cooperative is AUTO and (game := self._open_spiel_game()):
            return declared_cooperation(game)
        return self.cooperative

    def own_code(self) -> Callable[..., Any] | None:
        if self._make or not (self.id.startswith(CALLABLE) or is_file_id(self.id)):
            return self._make
        with blamed_on("The game's file"):
            return find_in_file(self.id, "game", "game.id")

    def channels(self) -> Literal["first", "last"] | None:
        game = self._open_spiel_game()
        return game and ("first" if game.observation_tensor_layout().name == "CHW" else "last")

    def _open_spiel_game(self) -> Any:
        name = self.id.removeprefix(OPEN_SPIEL)
        return load_game(name) if self.id.startswith(OPEN_SPIEL) else None

    def make(self, count: int, drawing: bool, training: bool) -> Games:
        source = EnvSource(
            self.id, self.options, self._make, self.time_limit, drawing, self.is_cooperative
        )
        if self.workers:
            return OutsideGames(WorkerPool(source, count, self.workers, self.timeout))
        if not isinstance(opened := open_group(source, count), Game):
            return OutsideGames(opened, self.timeout)
        from sparring.games.fast.batch import FastGames  # here, as it imports Numba

        return FastGames(opened, count, self.time_limit)
