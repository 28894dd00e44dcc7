"""Playing a turn. Seats choose one after another, and nothing shows until all have chosen."""

import numpy as np
from jaxtyping import Bool, Float32, Float64

from sparring.base.kernels import kernel
from sparring.games.builtin.wonders.deal import deal
from sparring.games.builtin.wonders.pieces import (
    AGES,
    CARDS,
    DEFEAT,
    FREE_BUILD,
    FROM_DISCARD,
    GREY,
    HAND,
    LEFT,
    NONE,
    RIGHT,
    SEVENTH_CARD,
    STAGE,
    Tables,
)
from sparring.games.builtin.wonders.scoring import (
    margin,
    score_city,
    things_counted,
    total,
    win_share,
)
from sparring.games.builtin.wonders.state import (
    BANK,
    BUILD,
    BUILD_STAGE,
    CHOOSING,
    CIVIC,
    DECLINE,
    FREE,
    MARGIN,
    SALE_PRICE,
    SEARCHING,
    SELL,
    SEVENTH,
    WAR,
    WIN,
    WONDER,
    Rules,
    seat_at,
)
from sparring.games.builtin.wonders.trade import next_stage, payment, price
from sparring.games.driver import GOES_ON, TERMINATED, Record

Rewards = Float64[np.ndarray, "seats components"]

LAST_TURN = HAND - 2


@kernel
def legal_moves(
    tables: Tables, game: Record, seat: int, mask: Bool[np.ndarray, " actions"]
) -> None:
    mask.fill(False)
    if game.phase == SEARCHING:
        mask[DECLINE] = True
        for card in range(CARDS):
            mask[FREE * CARDS + card] = game.pile[card] > 0 and not game.built[seat, card]
        return
    stage, coins = next_stage(tables, game, seat), game.coins[seat]
    can_build_stage = stage != NONE and price(tables, game, seat, stage) <= coins
    can_build_free = game.powers[seat, FREE_BUILD] and not game.has_built_free[seat]
    for card in range(CARDS):
        if game.hand[seat, card]:
            is_new = not game.built[seat, card]
            mask[BUILD * CARDS + card] = is_new and price(tables, game, seat, card) <= coins
            mask[BUILD_STAGE * CARDS + card] = can_build_stage
            mask[SELL * CARDS + card] = True
            mask[FREE * CARDS + card] = is_new and can_build_free


@kernel
def step(rules: Rules, game: Record, action: int, reward: Rewards) -> int:
    tables, seat = rules.tables, game.player
    _choose(tables, game, seat, action)
    if game.phase == CHOOSING and seat + 1 < game.seats:
        game.player += 1
        return GOES_ON
    first, last = (0, game.seats) if game.phase == CHOOSING else (seat, seat + 1)
    _reveal(tables, game, first, last)
    is_over = not _call_a_power(game) and _end_turn(game)
    for seat in range(game.seats):
        for part in range(game.points.shape[1]):
            reward[seat, part] -= game.points[seat, part]
        score_city(tables, game, seat)
        for part in range(game.points.shape[1]):
            reward[seat, part] += game.points[seat, part]
    if not is_over:
        return GOES_ON
    for seat in range(game.seats):
        reward[seat, WIN], reward[seat, MARGIN] = win_share(game, seat), margin(game, seat)
    return TERMINATED


@kernel
def report(rules: Rules, game: Record, seat: int, figures: Float32[np.ndarray, " 2"]) -> None:
    figures[0], figures[1] = win_share(game, seat), total(game, seat)


@kernel
def piece_of(tables: Tables, game: Record, seat: int, action: int) -> int:
    """Return what a move builds."""
    use, card = divmod(action, CARDS)
    if use == BUILD_STAGE:
        return next_stage(tables, game, seat)
    return card if use in (BUILD, FREE) else NONE


@kernel
def _choose(tables: Tables, game: Record, seat: int, action: int) -> None:
    """Note a move. Its payment is fixed now, so nothing that this turn brings can count."""
    game.chosen[seat] = action
    game.payment[seat].fill(0)
    if action // CARDS <= BUILD_STAGE:
        owed = payment(tables, game, seat, piece_of(tables, game, seat, action))
        game.payment[seat, LEFT], game.payment[seat, RIGHT], game.payment[seat, BANK] = owed


@kernel
def _reveal(tables: Tables, game: Record, first: int, last: int) -> None:
    for seat in range(first, last):
        _carry_out(tables, game, seat)
    # Afterwards, so that a Vineyard or Bazar counts what the neighbours have just built.
    for seat in range(first, last):
        use, card = divmod(game.chosen[seat], CARDS)
        if use in (BUILD, FREE):
            piece = tables.pieces[card]
            game.coins[seat] += piece.per_coins * things_counted(game, seat, piece)


@kernel
def _carry_out(tables: Tables, game: Record, seat: int) -> None:
    action = game.chosen[seat]
    if action == DECLINE:
        return
    use, card = divmod(action, CARDS)
    if game.phase == SEARCHING:
        game.pile[card] -= 1
    else:
        game.hand[seat, card] -= 1
        game.has_built_free[seat] |= use == FREE
    if use == SELL:
        game.pile[card] += 1
        game.coins[seat] += SALE_PRICE
        return
    game.coins[seat] -= game.payment[seat].sum()
    for side in (LEFT, RIGHT):
        game.coins[seat_at(game, seat, side)] += game.payment[seat, side]
    place(tables, game, seat, piece_of(tables, game, seat, action))


@kernel
def place(tables: Tables, game: Record, seat: int, number: int) -> None:
    piece = tables.pieces[number]
    if piece.colour != STAGE:
        game.built[seat, number] = True
    game.counts[seat, piece.colour] += 1
    for each in range(len(piece.supplies)):
        game.supplies[seat, each] += piece.supplies[each]
        if piece.colour <= GREY:
            game.sells[seat, each] += piece.supplies[each]
    for side in range(2):
        for kind in range(2):
            game.discount[seat, side, kind] |= piece.discount[side, kind]
    game.fixed_points[seat, WONDER if piece.colour == STAGE else CIVIC] += piece.vp
    game.shields[seat] += piece.shields
    game.coins[seat] += piece.coins
    if piece.symbol != NONE:
        game.symbols[seat, piece.symbol] += 1
    if piece.power != NONE:
        game.powers[seat, piece.power] = True


@kernel
def _call_a_power(game: Record) -> bool:
    """Return whether somebody has a move of their own to make before the turn ends."""
    if game.turn == LAST_TURN and game.phase == CHOOSING:
        for seat in range(game.seats):
            if game.powers[seat, SEVENTH_CARD]:
                game.phase, game.player = SEVENTH, seat
            else:
                _discard_hand(game, seat)
        if game.phase == SEVENTH:
            return True
    for seat in range(game.seats):
        if game.powers[seat, FROM_DISCARD]:
            game.powers[seat, FROM_DISCARD] = False
            for card in range(CARDS):
                if game.pile[card] and not game.built[seat, card]:
                    game.phase, game.player = SEARCHING, seat
                    return True
    return False


@kernel
def _discard_hand(game: Record, seat: int) -> None:
    for card in range(CARDS):
        game.pile[card] += game.hand[seat, card]
        game.hand[seat, card] = 0


@kernel
def _end_turn(game: Record) -> bool:
    """End the turn, and return whether the game is over."""
    game.phase, game.player = CHOOSING, 0
    if game.turn < LAST_TURN:
        game.turn += 1
        _pass_hands(game)
        return False
    _wage_war(game)
    if game.age + 1 == AGES:
        return True
    game.age, game.turn = game.age + 1, 0
    deal(game)
    return False


@kernel
def _pass_hands(game: Record) -> None:
    for seat in range(game.seats):
        for card in range(CARDS):
            game.passed[seat, card] = game.hand[seat, card]
    for seat in range(game.seats):
        taker = seat_at(game, seat, RIGHT if game.age == 1 else LEFT)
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
            points = war_points(
                game.age, game.shields[seat], game.shields[seat_at(game, seat, side)]
            )
            game.fixed_points[seat, WAR] += points
            game.counts[seat, DEFEAT] += points < 0
