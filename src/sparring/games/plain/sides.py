"""Finding what belongs to each seat, so that a network sees each position from the mover's side.

Then what one seat learns serves all. A wrong guess costs only that gain: the inputs are merely put
in another order, and the seat is an input too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float32, Int64

from sparring.games.plain.layout import FLIPS, Grid, Turning
from sparring.games.plain.writers import Inputs

_OWN_SHARE, _FEWEST_GAINS = 0.8, 3  # of the moves in which a thing grows, those by its owner
_NOBODY = -1

Seen = Float32[np.ndarray, "moves seats inputs"]


def sides_of(
    inputs: Inputs,
    grid: Grid | None,
    read: set[int],
    before: Seen,
    after: Seen,
    movers: Int64[np.ndarray, " moves"],
) -> dict[str, Any]:
    """Return the things that each seat has one of, and the axes that seat 1 sees mirrored.

    A thing is its inputs as the arguments of a range. Those that moves `read` stay in place.
    """
    seats, has_grown = before.shape[1], after > before

    def owner_of(thing: range) -> int:
        """A game that shows each seat its own things first has done this already."""
        owners = set()
        for observer in range(seats):
            gains = np.bincount(movers[has_grown[:, observer, thing].any(axis=-1)], minlength=seats)
            is_clear = gains.max() >= max(_OWN_SHARE * gains.sum(), _FEWEST_GAINS)
            owners.add(int(gains.argmax()) if is_clear else _NOBODY)
        return owners.pop() if len(owners) == 1 else _NOBODY

    groups: list[Sequence[range]] = []
    taken = set(read)
    for things in _candidates(inputs, seats) if seats > 1 else ():
        free = [thing for thing in things if taken.isdisjoint(thing)]
        owners = list(map(owner_of, free))
        by_seat = [[x for x, o in zip(free, owners, strict=True) if o == s] for s in range(seats)]
        if len(set(map(len, by_seat))) == 1:
            groups += zip(*by_seat, strict=True)
            taken.update(place for own in by_seat for thing in own for place in thing)
    owned = [[[x.start, x.stop, x.step] for x in group] for group in groups]
    flipped = _flip(grid, owned, before[:, 0].mean(axis=0)) if grid and seats == 2 else ()
    return {"owned": owned, "flipped": list(flipped)}


def order_for(seat: int, owned: Sequence[Sequence[Sequence[int]]], size: int) -> np.ndarray:
    """Return the order of the inputs that puts this seat's things where seat 0 has its own."""
    order = np.arange(size)
    for group in owned:
        for number, thing in enumerate(group):
            order[slice(*thing)] = np.arange(*group[(number + seat) % len(group)])
    return order


def _candidates(inputs: Inputs, seats: int) -> list[list[range]]:
    """List families of like things: a list with an item for each seat, or a board's channels."""
    spans = [list(container.items.values()) for container in reversed(inputs.containers)]
    families: list[Any] = [x for x in spans if len(x) == seats and len(set(map(len, x))) == 1]
    families = [x for x in families if isinstance(x[0], range)]
    for board in inputs.boards:
        end, channels = board.first + board.places.size, board.shape[-1]
        families.append([range(board.first + n, end, channels) for n in range(channels)])
    return families


def _flip(grid: Grid, owned: list[Any], usual: Float32[np.ndarray, " inputs"]) -> tuple[int, ...]:
    """Return the mirroring that makes the second seat's usual board look most like the first's."""
    order = order_for(1, owned, len(usual))
    swapped, places = usual[order], order != np.arange(len(usual))
    gaps = {
        axes: abs(swapped[Turning(False, axes).inputs(grid, len(usual))] - usual)[places].sum()
        for axes in FLIPS
    }
    fitting = (axes for axes in FLIPS if gaps[axes] <= 1.25 * min(gaps.values()))
    return best if gaps[best := next(fitting)] < 0.6 * gaps[()] else ()
