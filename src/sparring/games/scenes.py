"""What a person in one seat may see of a game, in whichever forms the game can give."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Shaped


@dataclass(frozen=True)
class Grid:
    """A board within a scene's data."""

    cells: list[list[Any]]
    origin: tuple[int, int] = (0, 0)  # what the game calls its first row and column
    layout: dict[str, Any] | None = None  # the rest of a board that a view describes


@dataclass(frozen=True)
class Scene:
    data: Any = None  # nested plain data, as a plain game's `view` gives it
    text: str = ""
    picture: np.ndarray | None = None
    planes: Grid | None = None  # a guess at the board, from an observation that is only numbers
    moves: dict[int, Any] = field(default_factory=dict)  # the game's own, if it is this seat's turn
    clicks: dict[int, list[Any]] = field(default_factory=dict)  # as a plain game's `clicks` gives


Narrator = Callable[[int], list[str]]
"""Once a move has been played, it tells a seat what happened, in sentences."""


def ways_in(clicks: list[Any]) -> list[list[Any]]:
    """A move's clicks are one list of names, or a list of such lists."""
    return clicks if isinstance(clicks[0], list) else [clicks]


def grid_of_planes(planes: Shaped[np.ndarray, "rows columns kinds"]) -> Grid | None:
    """Read planes of 0 and 1 as a board whose cells hold their plane's number from 1, or else 0."""
    if planes.ndim != 3 or not np.isin(planes, (0, 1)).all():
        return None
    # A full plane, beside others, says something of the whole game, such as whose turn it is.
    is_full = planes.all(axis=(0, 1))
    planes = planes * ~is_full if planes.sum(axis=-1).max() > 1 else planes
    if planes.sum(axis=-1).max() > 1:
        return None
    return Grid(np.where(planes.any(axis=-1), planes.argmax(axis=-1) + 1, 0).tolist())
