"""Five Rooms' settings."""

from pydantic import Field

from sparring.games.settings import MAX_TIME_LIMIT, GameSettings


class FiveRoomsSettings(GameSettings):
    summary = "Cross a grid of five rooms, through narrow doors, to the far corner"
    goal = "Find your way through the doors to the far corner."
    compiled, maker = True, "sparring.games.builtin.five_rooms.game:FiveRooms"
    can_be_searched = True

    time_limit: int = Field(501, ge=1, le=MAX_TIME_LIMIT)
    """The move that gives -50 and ends the episode, unless it reaches the goal."""
