"""One game's record, and how moves are numbered."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int64

from sparring.games.builtin.wonders import pieces
from sparring.games.builtin.wonders.pieces import CARDS, FLAG, MOST_SEATS, Tables
from sparring.games.driver import COMMON_FIELDS, Record
from sparring.runtime.kernels import kernel

# An action is `use * CARDS + card`. FREE is Olympia's build, and Halicarnassus's from the pile.
BUILD, BUILD_STAGE, SELL, FREE = range(4)
DECLINE = 4 * CARDS
ACTIONS = DECLINE + 1

# Everyone chooses; then, alone, Babylon plays a seventh card and Halicarnassus searches the pile.
CHOOSING, SEVENTH, SEARCHING = range(3)

SCORED = ("war", "coins", "wonder", "civic", "commerce", "guilds", "science")
WAR, COINS, WONDER, CIVIC, COMMERCE, GUILDS, SCIENCE = range(len(SCORED))
WIN, MARGIN = len(SCORED), len(SCORED) + 1
COMPONENTS = (*SCORED, "win", "margin")

BANK = 2  # a payment goes to the LEFT, the RIGHT and the BANK
SALE_PRICE = 3

RECORD = np.dtype(
    [
        *COMMON_FIELDS,
        ("seats", np.int64),
        ("age", np.int64),
        ("turn", np.int64),
        ("phase", np.int64),
        ("decks", np.int8, (pieces.AGES, MOST_SEATS * pieces.HAND)),
        ("pile", np.int8, CARDS),  # like a hand, a count of each card
        # The rest is by seat. First, what the others cannot see.
        ("hand", np.int8, (MOST_SEATS, CARDS)),
        ("passed", np.int8, (MOST_SEATS, CARDS)),  # the hand that it last handed on
        ("chosen", np.int64, MOST_SEATS),
        ("payment", np.int64, (MOST_SEATS, 3)),
        # Its city.
        ("board", np.int64, MOST_SEATS),
        ("coins", np.int64, MOST_SEATS),
        ("built", FLAG, (MOST_SEATS, CARDS)),
        ("counts", np.int8, (MOST_SEATS, len(pieces.COUNTED))),
        ("supplies", np.int8, (MOST_SEATS, len(pieces.SETS))),
        ("sells", np.int8, (MOST_SEATS, len(pieces.SETS))),
        ("discount", FLAG, (MOST_SEATS, 2, 2)),
        ("shields", np.int64, MOST_SEATS),
        ("symbols", np.int64, (MOST_SEATS, len(pieces.SYMBOLS))),
        ("powers", FLAG, (MOST_SEATS, len(pieces.POWERS))),  # FROM_DISCARD only until it is used
        ("has_built_free", FLAG, MOST_SEATS),  # in this age
        ("fixed_points", np.int64, (MOST_SEATS, len(SCORED))),  # from wars, stages and blue cards
        ("points", np.int64, (MOST_SEATS, len(SCORED))),  # were the game to end now
        # For redeals. What became of each card in a hand, as an action: a discard is like a sale.
        ("played", np.int16, (pieces.AGES, pieces.HAND, MOST_SEATS)),
        ("first_to_choose", np.int16),  # in this turn
    ]
)


class Rules(NamedTuple):
    tables: Tables
    table_sizes: Int64[np.ndarray, " some"]  # each game draws one


@kernel
def seat_at(game: Record, seat: int, place: int) -> int:
    """Return the seat at some distance. The next seat is the one to the left."""
    if place == pieces.OWN:
        return seat
    return (seat + (1 if place == pieces.LEFT else game.seats - 1)) % game.seats
