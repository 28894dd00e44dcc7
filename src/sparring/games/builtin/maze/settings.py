"""The maze's settings."""

from typing import ClassVar

from pydantic import Field

from sparring.games.settings import MAX_TIME_LIMIT, GameSettings

MAX_LOOP_WINDOW = 256


class MazeSettings(GameSettings):
    summary = "Uncover as much as possible of a foggy maze, new in each episode"
    goal = "Walk through the fog, and uncover as much of the maze as your moves allow."
    compiled, maker = True, "sparring.games.builtin.maze.game:Mazes"
    compass = (0, -1), (0, 1), (-1, 0), (1, 0)  # left, right, up, down
    bots: ClassVar[dict[str, str]] = {
        "explorer": "Walks to the nearest place from which it would see something new"
    }

    size: int = Field(40, ge=2, le=1024)
    """The side of the square, without its border."""
    walls: float = Field(0.2, ge=0, le=0.8)
    """The probability that a cell is a wall."""
    field_of_view: int = Field(3, ge=1, le=32)
    """Cells that are revealed to each side of the agent. The border is as wide."""
    minimap: int = Field(8, ge=1, le=64)
    """Cells that the observation reaches to each side."""
    overview: int = Field(0, ge=0, le=1024)
    """If not 0, a third channel recalls where the fog begins, in blocks of this side."""
    time_limit: int = Field(1000, ge=1, le=MAX_TIME_LIMIT)
    """Moves after which an episode is cut."""
    training_moves: int = Field(MAX_TIME_LIMIT, ge=1, le=MAX_TIME_LIMIT)
    """In training only: a lower `time_limit`, so that less play goes on the last few cells."""
    loop_rule: bool = False
    """In training only: an agent that goes in circles explores more, and its episode is cut."""
    loop_window: int = Field(32, ge=2, le=MAX_LOOP_WINDOW)
    """How many of the latest positions the loop rule looks at."""
    loop_share: float = Field(0.3, gt=0, le=1)
    """It is a loop when under this share of them are distinct cells."""
    loop_moves: int = Field(16, ge=0, le=MAX_TIME_LIMIT)
    """Moves from a loop to the cut."""
