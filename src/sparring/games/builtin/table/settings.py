"""Table's settings."""

from typing import Literal

from pydantic import Field

from sparring.games.settings import MAX_TIME_LIMIT, GameSettings


class TableSettings(GameSettings):
    summary = "Dock a robot in the middle of a table, with no reward on the way"
    goal = "Drive the robot to the middle of the table, and turn it until it docks."
    compiled, maker = True, "sparring.games.builtin.table.game:TableGames"
    can_be_searched = True

    start: Literal["fixed", "random"] = "fixed"
    """Near a corner, or at a uniform place and heading."""
    time_limit: int = Field(2000, ge=1, le=MAX_TIME_LIMIT)
    """Moves after which an episode is cut."""
