"""What a network is told of a plain game's encoding, as arrays of places."""

from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Int64

from sparring.games.plain.encoding import Encoding, encoding_from
from sparring.games.plain.layout import Box, Turning
from sparring.games.plain.parts import Parts, Role, size_of
from sparring.games.plain.roles import NOTHING
from sparring.games.plain.sides import order_for
from sparring.games.protocol import GameSpec


class Reader(NamedTuple):
    """Some parts in a row, each of which reads something of the position."""

    first: int
    places: Int64[np.ndarray, "parts some"]  # inputs, or cells of the grid
    reads_cells: bool


class DeckWiring(NamedTuple):
    planes: Int64[np.ndarray, "suits planes ranks"]
    by_suit: Int64[np.ndarray, "suits some"]
    rest: Int64[np.ndarray, " some"]  # the inputs that are on no plane of cards
    named: Int64[np.ndarray, " parts"]  # a card, then the suits, or -1
    uses: list[int]  # the parts that say what is done with a card


class Wiring(NamedTuple):
    """Inputs are numbered as `Encoding.split` takes them. One more is always 0."""

    encoding: Encoding
    parts: int  # how many there are
    first_letter: int  # those before it are the kinds of move
    order: Int64[np.ndarray, "seats inputs"]  # makes a seat's view of the leaves, joined end to end
    renamed: Int64[np.ndarray, "seats parts"]  # what each part is in that view
    planes: Int64[np.ndarray, "rows columns channels"] | None
    off_board: Int64[np.ndarray, " some"]  # the inputs that are not among those
    readers: list[Reader]
    deck: DeckWiring | None


def wiring_of(spec: GameSpec) -> Wiring | None:
    """Return it, if the game's moves come with their parts."""
    return _wiring(spec.encoding) if spec.has_slots else None


def deck_of(spec: GameSpec) -> DeckWiring | None:
    return wiring.deck if (wiring := wiring_of(spec)) else None


def board_cells(spec: GameSpec) -> int:
    """Return the size of a plain game's main board, or 0."""
    wiring = wiring_of(spec)
    return 0 if not wiring or wiring.planes is None else wiring.planes[..., 0].size


def has_endless_moves(spec: GameSpec) -> bool:
    """Return whether a plain game's moves are lists of steps, too many to give each a slot."""
    stored = encoding_from(spec.encoding).stored if spec.has_slots else None
    return bool(stored and stored["parts"]["repeated"] and not stored["moves"])


@cache
def _wiring(text: str) -> Wiring | None:
    encoding = encoding_from(text)
    if not (parts := encoding.parts):
        return None
    size, grid, sides = encoding.size, encoding.grid, encoding.stored["sides"]
    in_leaves = np.argsort(np.hstack([x.ravel() for x in encoding.split(np.arange(size)[None])]))
    orders, renamed = [], []
    for seat in range(encoding.seats):
        turning = Turning(False, tuple(sides["flipped"]) if seat else ())
        turned = turning.inputs(grid, size) if grid else np.arange(size)
        orders.append(in_leaves[order_for(seat, sides["owned"], size)[turned]])
        renamed.append(turning.parts(parts))
    readers = []
    for role, first in zip(parts.roles, parts.firsts, strict=True):
        if "reads" in role:
            places = np.array(role["reads"])
            readers.append(Reader(first, np.where(places == NOTHING, size, places), False))
        elif grid and role["type"] in ("cell", "line"):
            readers.append(Reader(first, _cells_of(role, grid.box), True))
    planes = grid.planes(size) if grid else None
    off_board = np.setdiff1d(np.arange(size), [] if planes is None else planes)
    views, deck = (np.stack(orders), np.stack(renamed)), _deck_wiring(encoding, parts)
    sizes = parts.count, parts.first_letter
    return Wiring(encoding, *sizes, *views, planes, off_board, readers, deck)


def _deck_wiring(encoding: Encoding, parts: Parts) -> DeckWiring | None:
    if not parts.deck:
        return None
    suits, ranks, stored = len(parts.deck.suits), len(parts.deck.ranks), encoding.stored
    planes = np.reshape(encoding.cards, (-1, suits, ranks)).swapaxes(0, 1)
    # A rank that is shown apart from its suit marks that rank in every suit.
    by_rank = np.array(stored["by_rank"], int).T[None].repeat(suits, axis=0)
    return DeckWiring(
        np.concatenate([planes, by_rank], axis=1),
        np.array(stored["by_suit"], int),
        np.setdiff1d(np.arange(encoding.size), encoding.cards),
        np.maximum(np.arange(parts.count) - parts.first_card, -1),
        stored["uses"],
    )


def _cells_of(role: Role, grid: Box) -> Int64[np.ndarray, "parts some"]:
    cells, box = np.arange(grid.rows * grid.columns).reshape(grid.rows, -1), Box(*role["box"])
    if role["type"] == "line":
        return cells.T if box.rows == 1 else cells
    return cells[box.within(grid)].reshape(size_of(role), 1)
