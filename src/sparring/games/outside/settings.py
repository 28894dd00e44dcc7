"""The settings of an outside game."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import Field, PrivateAttr, field_validator

from sparring.base.settings import AUTO, Free
from sparring.games.outside.games import OutsideGames
from sparring.games.outside.sources import EnvSource, is_file_id
from sparring.games.protocol import Games
from sparring.games.settings import MAX_TIME_LIMIT, GameSettings


class OutsideSettings(GameSettings):
    summary = "Any Gymnasium environment with discrete actions"

    options: dict[str, Any] = Field(default_factory=dict)
    """Keywords for the environment, as in `game.options.is_slippery=false`."""
    time_limit: int = Field(AUTO, ge=1, le=MAX_TIME_LIMIT)
    """Moves after which an episode is cut: the registered limit, or else 10,000."""
    workers: Annotated[int, Free] = Field(0, ge=0, le=256)
    """Processes that share the games. Worth it from about a millisecond a move. 0 uses none."""
    timeout: Annotated[float, Free] = Field(120.0, gt=0, le=86_400)
    """Seconds to wait for a worker's answer."""

    _make: Callable[..., Any] | None = PrivateAttr(None)

    @field_validator("options")
    @classmethod
    def _fit_in_toml(cls, options: dict[str, Any]) -> dict[str, Any]:
        try:
            tomli_w.dumps(options)
        except TypeError:
            raise ValueError("options are numbers, text, booleans, lists and tables") from None
        return options

    def made_by(self, make: Callable[..., Any]) -> Self:
        self._make = make
        return self

    def located(self, folder: Path) -> Self:
        if not is_file_id(self.id):
            return self
        file, _, name = self.id.rpartition(":")
        path = (folder / Path(file).expanduser()).resolve()
        return self.changed(id=f"{path}:{name}")

    def open(self, count: int, drawing: bool = False) -> Games:
        source = EnvSource(self.id, self.options, self._make, self.time_limit, drawing)
        return OutsideGames(source, count, self.workers, self.timeout)
