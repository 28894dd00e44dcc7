"""Table's settings."""

from typing import Literal

from pydantic import Field

from sparring.games.protocol import Games
from sparring.games.settings import MAX_TIME_LIMIT, GameSettings


class TableSettings(GameSettings):
    summary = "Dock a robot in the middle of a table, with no reward on the way"
    compiled = True

    start: Literal["fixed", "random"] = "fixed"
    """Near a corner, or at a uniform place and heading."""
    time_limit: int = Field(2000, ge=1, le=MAX_TIME_LIMIT)
    """Moves after which an episode is cut."""

    def make(self, count: int, drawing: bool, training: bool) -> Games:
        from sparring.games.builtin.table.game import tables  # here, as it imports Numba

        return tables(self, count)
