"""What a seat knows, as a row of small whole numbers. docs/reference/wonders.md lists them."""

import numpy as np
from jaxtyping import UInt8

from sparring.games.builtin.wonders import pieces
from sparring.games.builtin.wonders.pieces import CARDS, LEFT, NONE, OWN, RIGHT, Tables
from sparring.games.builtin.wonders.rules import legal_moves
from sparring.games.builtin.wonders.scoring import gain, total
from sparring.games.builtin.wonders.state import BUILD, SEARCHING, Rules, seat_at
from sparring.games.builtin.wonders.trade import next_stage, price
from sparring.games.driver import Record
from sparring.games.protocol import Mask
from sparring.runtime.kernels import kernel

Row = UInt8[np.ndarray, " inputs"]

_SIZES = pieces.MOST_SEATS - pieces.FEWEST_SEATS + 1
_TURNS, _PHASES = pieces.HAND - 1, 3
_POINTS_SHIFT = 6  # the lowest score, which makes it a byte
_OUT_OF_REACH = 10  # what a stage's price is capped at

HELD, WORTH, PRICE, BUILT, PASSED = (part * CARDS for part in range(5))
_TABLE = 5 * CARDS
_CITIES = _TABLE + _SIZES + pieces.AGES + _TURNS + _PHASES + 6
_CITY = (
    pieces.BOARDS
    + len(pieces.RESOURCES)
    + len(pieces.COUNTED)
    + len(pieces.SYMBOLS)
    + len(pieces.POWERS)
    + 4
    + 3
)
_FAR_CITIES, _FAR_CITY = _CITIES + 3 * _CITY, 3
INPUTS = _FAR_CITIES + (pieces.MOST_SEATS - 3) * _FAR_CITY


@kernel
def observe(rules: Rules, game: Record, seat: int, row: Row, mask: Mask) -> None:
    tables = rules.tables
    row.fill(0)
    legal_moves(tables, game, seat, mask)
    is_searching = game.phase == SEARCHING and seat == game.player
    for card in range(CARDS):
        row[BUILT + card], row[PASSED + card] = game.built[seat, card], game.passed[seat, card]
        if held := game.pile[card] if is_searching else game.hand[seat, card]:
            row[HELD + card] = held
            if is_searching or mask[BUILD * CARDS + card]:
                row[WORTH + card] = 1 + gain(tables, game, seat, card)[0]
                row[PRICE + card] = 0 if is_searching else price(tables, game, seat, card)
    if seat != game.player:
        mask.fill(False)
    _show_table(tables, game, seat, row[_TABLE:])
    for slot, place in enumerate((OWN, LEFT, RIGHT)):
        _show_city(game, seat_at(game, seat, place), row[_CITIES + slot * _CITY :])
    for slot in range(game.seats - 3):
        other, at = (seat + 2 + slot) % game.seats, _FAR_CITIES + slot * _FAR_CITY
        row[at], row[at + 1] = total(game, other) + _POINTS_SHIFT, game.shields[other]
        row[at + 2] = game.symbols[other].sum()


@kernel
def _show_table(tables: Tables, game: Record, seat: int, row: Row) -> None:
    at = 0
    for value, values in (
        (game.seats - pieces.FEWEST_SEATS, _SIZES),
        (game.age, pieces.AGES),
        (game.turn, _TURNS),
        (game.phase, _PHASES),
    ):
        row[at + value] = 1
        at += values
    stage = next_stage(tables, game, seat)
    row[at] = _OUT_OF_REACH
    if stage != NONE:
        row[at] = min(price(tables, game, seat, stage), _OUT_OF_REACH)
        row[at + 1] = gain(tables, game, seat, stage)[0]
    row[at + 2] = game.powers[seat, pieces.FREE_BUILD] and not game.has_built_free[seat]
    row[at + 3] = game.pile.sum()
    for side in (LEFT, RIGHT):  # from 0 for three shields behind to 6 for three ahead
        lead = game.shields[seat] - game.shields[seat_at(game, seat, side)]
        row[at + 4 + side] = min(max(lead, -3), 3) + 3


@kernel
def _show_city(game: Record, seat: int, row: Row) -> None:
    row[game.board[seat]] = 1
    at = pieces.BOARDS
    for single in pieces.SINGLES:
        row[at] = game.supplies[seat, single]
        at += 1
    at = _append(row, at, game.counts[seat])
    at = _append(row, at, game.symbols[seat])
    at = _append(row, at, game.powers[seat])
    at = _append(row, at, game.discount[seat, LEFT])
    at = _append(row, at, game.discount[seat, RIGHT])
    row[at], row[at + 1] = min(game.coins[seat], 255), game.shields[seat]
    row[at + 2] = total(game, seat) + _POINTS_SHIFT


@kernel
def _append(row: Row, at: int, numbers: np.ndarray) -> int:
    for number in numbers:
        row[at] = number
        at += 1
    return at
