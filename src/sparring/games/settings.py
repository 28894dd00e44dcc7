"""What the settings of every game have in common."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar, Self

from sparring.base.settings import Settings
from sparring.games.protocol import Games

MAX_TIME_LIMIT = 10_000_000


class GameSettings(Settings):
    summary: ClassVar[str]
    compiled: ClassVar[bool] = False

    id: str
    """A built-in game's name, `gym:ID`, or `FILE.py:NAME`."""

    def located(self, folder: Path) -> Self:
        """The same game wherever it is later opened from. Relative paths start at `folder`."""
        return self

    @abstractmethod
    def open(self, count: int, drawing: bool = False) -> Games:
        """A batch of `count` games, not yet reset."""
