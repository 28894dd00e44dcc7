"""The settings of an outside game."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr

from sparring.base.code import located
from sparring.base.settings import AUTO, Free, PlainTable
from sparring.games.fast.game import Game
from sparring.games.outside.games import OutsideGames
from sparring.games.outside.opening import open_group
from sparring.games.outside.sources import OPEN_SPIEL, EnvSource, is_file_id
from sparring.games.outside.workers import WorkerPool
from sparring.games.protocol import Games
from sparring.games.settings import MAX_TIME_LIMIT, GameSettings


class OutsideSettings(GameSettings):
    summary = "Any Gymnasium, PettingZoo or OpenSpiel game with discrete actions"

    options: PlainTable = Field(default_factory=dict)
    """Keywords for the environment, as in `game.options.is_slippery=false`."""
    time_limit: int = Field(AUTO, ge=1, le=MAX_TIME_LIMIT)
    """Moves after which an episode is cut: the registered limit, or else 10,000."""
    workers: Annotated[int, Free] = Field(0, ge=0, le=256)
    """Processes that share the games. Worth it from about a millisecond a move. 0 uses none."""
    timeout: Annotated[float, Free] = Field(120.0, gt=0, le=86_400)
    """Seconds to wait for a worker's answer."""

    _make: Callable[..., Any] | None = PrivateAttr(None)

    def made_by(self, make: Callable[..., Any]) -> Self:
        self._make = make
        return self

    def located(self, folder: Path) -> Self:
        return self.changed(id=located(self.id, folder)) if is_file_id(self.id) else self

    def has_bot(self, name: str) -> bool:
        return bool(self.bot_names() and re.fullmatch(r"mcts(-[1-9]\d{1,5})?", name))

    def bot_names(self) -> list[str]:
        return ["mcts", "mcts-N"] if self.id.startswith(OPEN_SPIEL) else []

    def make(self, count: int, drawing: bool, training: bool) -> Games:
        source = EnvSource(self.id, self.options, self._make, self.time_limit, drawing)
        if self.workers:
            return OutsideGames(WorkerPool(source, count, self.workers, self.timeout))
        if not isinstance(opened := open_group(source, count), Game):
            return OutsideGames(opened)
        from sparring.games.fast.batch import FastGames  # here, as it imports Numba

        return FastGames(opened, count, self.time_limit)
