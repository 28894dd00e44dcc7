"""What a person in one seat may see of a game, in whichever forms the game can give."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jaxtyping import Shaped


@dataclass(frozen=True)
class Grid:
    """A board within a scene's data."""

    cells: list[list[Any]]
    origin: tuple[int, int] = (0, 0)  # what the game calls its first row and column


@dataclass(frozen=True)
class Scene:
    data: Any = None  # nested plain data, as a plain game's `view` gives it
    text: str = ""
    picture: np.ndarray | None = None
    planes: Grid | None = None  # a guess at the board, from an observation that is only numbers
    moves: dict[int, Any] = field(default_factory=dict)  # the game's own, if it is this seat's turn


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
