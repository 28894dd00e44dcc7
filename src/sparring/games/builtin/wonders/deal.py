"""Setting a game up. All its luck is drawn here, so one seed is one deal whoever plays it."""

import numpy as np
from jaxtyping import Integer

from sparring.games.builtin.wonders import pieces
from sparring.games.builtin.wonders.pieces import CARDS, HAND, Tables
from sparring.games.builtin.wonders.state import CHOOSING, Rules
from sparring.games.driver import Record, random_fraction
from sparring.runtime.kernels import kernel

_FIRST_COINS = 3


@kernel
def reset(rules: Rules, game: Record) -> None:
    tables = rules.tables
    game.seats = rules.table_sizes[int(random_fraction(game) * len(rules.table_sizes))]
    game.age, game.turn, game.phase = 0, 0, CHOOSING
    _clear(game)
    for wonder in range(len(game.board)):
        game.board[wonder] = 2 * wonder + (random_fraction(game) < 0.5)
    _shuffle(game, game.board)
    for seat in range(game.seats):
        game.coins[seat] = _FIRST_COINS
        for each, units in enumerate(tables.start[game.board[seat]]):
            game.supplies[seat, each] = game.sells[seat, each] = units
    for age in range(pieces.AGES):
        make_deck(tables, game, age)
    deal(game)


@kernel
def deal(game: Record) -> None:
    game.passed.fill(0)
    game.has_built_free.fill(False)
    for position in range(game.seats * HAND):
        game.hand[position // HAND, game.decks[game.age, position]] += 1


@kernel
def make_deck(tables: Tables, game: Record, age: int) -> None:
    deck, size = game.decks[age, : game.seats * HAND], 0
    for card in range(pieces.FIRST_GUILD):
        for _ in range(tables.copies[age, game.seats - pieces.FEWEST_SEATS, card]):
            deck[size] = card
            size += 1
    for guild in range(pieces.FIRST_GUILD, CARDS):  # each is as likely to fill what is left
        if random_fraction(game) * (CARDS - guild) < len(deck) - size:
            deck[size] = guild
            size += 1
    _shuffle(game, deck)


@kernel
def _shuffle(game: Record, items: Integer[np.ndarray, " some"]) -> None:
    for last in range(len(items) - 1, 0, -1):
        other = int(random_fraction(game) * (last + 1))
        items[last], items[other] = items[other], items[last]


@kernel
def _clear(game: Record) -> None:
    game.first_to_choose = 0
    game.played.fill(pieces.NONE)
    game.decks.fill(0)
    game.pile.fill(0)
    game.hand.fill(0)
    game.coins.fill(0)
    game.built.fill(False)
    game.counts.fill(0)
    game.discount.fill(False)
    game.shields.fill(0)
    game.symbols.fill(0)
    game.powers.fill(False)
    game.fixed_points.fill(0)
    game.points.fill(0)
