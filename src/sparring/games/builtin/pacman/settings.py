"""Pacman's settings."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from sparring.games.builtin.pacman.layout import BUILT_IN_LAYOUTS, MAX_GHOSTS, load_layout
from sparring.games.settings import MAX_TIME_LIMIT, GameSettings


class PacmanSettings(GameSettings):
    summary = "Pacman with Berkeley's rules, on any .lay file"
    goal = "Eat every dot, and keep away from the ghosts. Each move costs a point."
    compiled, maker = True, "sparring.games.builtin.pacman.game:pacman"
    can_be_searched = True

    layout: str = "classic"
    """`tiny`, `grid`, `small`, `classic`, the path of a `.lay` file, or the rows themselves."""
    ghosts: Literal["random", "directional"] = "random"
    """Directional ghosts chase Pacman, and flee when scared, four moves in five."""
    max_ghosts: int = Field(MAX_GHOSTS, ge=0, le=MAX_GHOSTS)
    """Keep only this many of the layout's ghosts."""
    view: Literal["window", "board"] = "window"
    """A window centred on Pacman, with one shape on every layout, or the whole board."""
    radius: int = Field(3, ge=1, le=32)
    """Cells that the window reaches to each side."""
    time_limit: int = Field(1000, ge=1, le=MAX_TIME_LIMIT)
    """Moves after which an episode is cut."""

    def located(self, folder: Path) -> Self:
        # Runs and policies hold the rows, so they outlive the file and notice edits to it.
        if self.layout in BUILT_IN_LAYOUTS:
            return self
        return self.model_copy(update={"layout": load_layout(self.layout, folder).text})
