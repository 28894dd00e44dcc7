"""Five Rooms' settings."""

from pydantic import Field

from sparring.games.protocol import Games
from sparring.games.settings import MAX_TIME_LIMIT, GameSettings


class FiveRoomsSettings(GameSettings):
    summary = "Cross a grid of five rooms, through narrow doors, to the far corner"
    compiled = True

    time_limit: int = Field(501, ge=1, le=MAX_TIME_LIMIT)
    """The move that gives -50 and ends the episode, unless it reaches the goal."""

    def make(self, count: int, drawing: bool, training: bool) -> Games:
        from sparring.games.builtin.five_rooms.game import five_rooms  # here, as it imports Numba

        return five_rooms(self, count)
