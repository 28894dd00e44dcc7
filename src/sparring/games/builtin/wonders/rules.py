"""Playing a turn. Seats choose one after another, and nothing shows until all have chosen."""

import numpy as np
from jaxtyping import Float32, Float64

from sparring.games.builtin.wonders import pieces, scoring, state
from sparring.games.builtin.wonders.deal import deal
from sparring.games.builtin.wonders.pieces import CARDS, LEFT, NONE, RIGHT, Tables
from sparring.games.builtin.wonders.state import Rules, seat_at
from sparring.games.builtin.wonders.trade import next_stage, payment, price
from sparring.games.driver import GOES_ON, TERMINATED, Record
from sparring.games.protocol import Mask
from sparring.runtime.kernels import kernel

Rewards = Float64[np.ndarray, "seats components"]

LAST_TURN = pieces.HAND - 2


@kernel
def legal_moves(tables: Tables, game: Record, seat: int, mask: Mask) -> None:
    mask.fill(False)
    if game.phase == state.SEARCHING:
        mask[state.DECLINE] = True
        for card in range(CARDS):
            mask[state.FREE * CARDS + card] = game.pile[card] > 0 and not game.built[seat, card]
        return
    stage, coins = next_stage(tables, game, seat), game.coins[seat]
    can_build_stage = stage != NONE and price(tables, game, seat, stage) <= coins
    can_build_free = game.powers[seat, pieces.FREE_BUILD] and not game.has_built_free[seat]
    for card in range(CARDS):
        if game.hand[seat, card]:
            is_new = not game.built[seat, card]
            mask[state.BUILD * CARDS + card] = is_new and price(tables, game, seat, card) <= coins
            mask[state.BUILD_STAGE * CARDS + card] = can_build_stage
            mask[state.SELL * CARDS + card] = True
            mask[state.FREE * CARDS + card] = is_new and can_build_free


@kernel
def step(rules: Rules, game: Record, action: int, reward: Rewards) -> int:
    tables, seat = rules.tables, game.player
    _choose(tables, game, seat, action)
    if game.phase == state.CHOOSING and seat_at(game, seat, LEFT) != game.first_to_choose:
        game.player = seat_at(game, seat, LEFT)
        return GOES_ON
    first, last = (0, game.seats) if game.phase == state.CHOOSING else (seat, seat + 1)
    _reveal(tables, game, first, last)
    is_over = not _call_a_power(game) and _end_turn(game)
    for seat in range(game.seats):
        for part in range(game.points.shape[1]):
            reward[seat, part] -= game.points[seat, part]
        scoring.score_city(tables, game, seat)
        for part in range(game.points.shape[1]):
            reward[seat, part] += game.points[seat, part]
    if not is_over:
        return GOES_ON
    for seat in range(game.seats):
        reward[seat, state.WIN], reward[seat, state.MARGIN] = (
            scoring.win_share(game, seat),
            scoring.margin(game, seat),
        )
    return TERMINATED


@kernel
def report(rules: Rules, game: Record, seat: int, figures: Float32[np.ndarray, " 2"]) -> None:
    figures[0], figures[1] = scoring.win_share(game, seat), scoring.total(game, seat)


@kernel
def piece_of(tables: Tables, game: Record, seat: int, action: int) -> int:
    """Return what a move builds."""
    use, card = divmod(action, CARDS)
    if use == state.BUILD_STAGE:
        return next_stage(tables, game, seat)
    return card if use in (state.BUILD, state.FREE) else NONE


@kernel
def _choose(tables: Tables, game: Record, seat: int, action: int) -> None:
    """Note a move. Its payment is fixed now, so nothing that this turn brings can count."""
    game.chosen[seat] = action
    game.payment[seat].fill(0)
    if action // CARDS <= state.BUILD_STAGE:
        owed = payment(tables, game, seat, piece_of(tables, game, seat, action))
        game.payment[seat, LEFT], game.payment[seat, RIGHT], game.payment[seat, state.BANK] = owed


@kernel
def _reveal(tables: Tables, game: Record, first: int, last: int) -> None:
    for seat in range(first, last):
        _carry_out(tables, game, seat)
    # Afterwards, so that a Vineyard or Bazar counts what the neighbours have just built.
    for seat in range(first, last):
        use, card = divmod(game.chosen[seat], CARDS)
        if use in (state.BUILD, state.FREE):
            piece = tables.pieces[card]
            game.coins[seat] += piece.per_coins * scoring.things_counted(game, seat, piece)


@kernel
def _carry_out(tables: Tables, game: Record, seat: int) -> None:
    action = game.chosen[seat]
    if action == state.DECLINE:
        return
    use, card = divmod(action, CARDS)
    if game.phase == state.SEARCHING:
        game.pile[card] -= 1
    else:
        game.hand[seat, card] -= 1
        game.played[game.age, game.turn + (game.phase == state.SEVENTH), seat] = action
        game.has_built_free[seat] |= use == state.FREE
    if use == state.SELL:
        game.pile[card] += 1
        game.coins[seat] += state.SALE_PRICE
        return
    game.coins[seat] -= game.payment[seat].sum()
    for side in (LEFT, RIGHT):
        game.coins[seat_at(game, seat, side)] += game.payment[seat, side]
    place(tables, game, seat, piece_of(tables, game, seat, action))


@kernel
def place(tables: Tables, game: Record, seat: int, number: int) -> None:
    piece = tables.pieces[number]
    if piece.colour != pieces.STAGE:
        game.built[seat, number] = True
    game.counts[seat, piece.colour] += 1
    for each in range(len(piece.supplies)):
        game.supplies[seat, each] += piece.supplies[each]
        if piece.colour <= pieces.GREY:
            game.sells[seat, each] += piece.supplies[each]
    for side in range(2):
        for kind in range(2):
            game.discount[seat, side, kind] |= piece.discount[side, kind]
    part = state.WONDER if piece.colour == pieces.STAGE else state.CIVIC
    game.fixed_points[seat, part] += piece.vp
    game.shields[seat] += piece.shields
    game.coins[seat] += piece.coins
    if piece.symbol != NONE:
        game.symbols[seat, piece.symbol] += 1
    if piece.power != NONE:
        game.powers[seat, piece.power] = True


@kernel
def _call_a_power(game: Record) -> bool:
    """Return whether somebody has a move of their own to make before the turn ends."""
    if game.turn == LAST_TURN and game.phase == state.CHOOSING:
        for seat in range(game.seats):
            if game.powers[seat, pieces.SEVENTH_CARD]:
                game.phase, game.player = state.SEVENTH, seat
            else:
                _discard_hand(game, seat)
        if game.phase == state.SEVENTH:
            return True
    for seat in range(game.seats):
        if game.powers[seat, pieces.FROM_DISCARD]:
            game.powers[seat, pieces.FROM_DISCARD] = False
            for card in range(CARDS):
                if game.pile[card] and not game.built[seat, card]:
                    game.phase, game.player = state.SEARCHING, seat
                    return True
    return False


@kernel
def _discard_hand(game: Record, seat: int) -> None:
    for card in range(CARDS):
        if game.hand[seat, card]:  # it has one card left
            game.played[game.age, LAST_TURN + 1, seat] = state.SELL * CARDS + card
            game.pile[card] += game.hand[seat, card]
            game.hand[seat, card] = 0


@kernel
def _end_turn(game: Record) -> bool:
    """End the turn, and return whether the game is over."""
    game.phase, game.player, game.first_to_choose = state.CHOOSING, 0, 0
    if game.turn < LAST_TURN:
        game.turn += 1
        _pass_hands(game)
        return False
    _wage_war(game)
    if game.age + 1 == pieces.AGES:
        return True
    game.age, game.turn = game.age + 1, 0
    deal(game)
    return False


@kernel
def taker_of(game: Record, seat: int) -> int:
    return seat_at(game, seat, RIGHT if game.age == 1 else LEFT)


@kernel
def _pass_hands(game: Record) -> None:
    for seat in range(game.seats):
        for card in range(CARDS):
            game.passed[seat, card] = game.hand[seat, card]
    for seat in range(game.seats):
        taker = taker_of(game, seat)
        for card in range(CARDS):
            game.hand[taker, card] = game.passed[seat, card]


@kernel
def war_points(age: int, shields: int, neighbours_shields: int) -> int:
    if shields == neighbours_shields:
        return 0
    return 2 * age + 1 if shields > neighbours_shields else -1


@kernel
def _wage_war(game: Record) -> None:
    for seat in range(game.seats):
        for side in (LEFT, RIGHT):
            theirs = game.shields[seat_at(game, seat, side)]
            points = war_points(game.age, game.shields[seat], theirs)
            game.fixed_points[seat, state.WAR] += points
            game.counts[seat, pieces.DEFEAT] += points < 0
