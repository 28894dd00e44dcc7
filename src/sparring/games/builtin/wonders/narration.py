"""Moves and wars in words. A card that is sold, or goes under the wonder, stays face down."""

from sparring.games.builtin.wonders import pieces, state
from sparring.games.builtin.wonders.pieces import CARD_NAMES, CARDS, LEFT, RIGHT, Tables
from sparring.games.builtin.wonders.rules import piece_of, war_points
from sparring.games.builtin.wonders.state import seat_at
from sparring.games.builtin.wonders.trade import payment
from sparring.games.builtin.wonders.view import counted
from sparring.games.driver import Record


def offer(tables: Tables, game: Record, action: int) -> str:
    """Say what a move would do, for the seat that is to choose it."""
    if action == state.DECLINE:
        return "Take no card"
    use, name, seat = action // CARDS, CARD_NAMES[action % CARDS], game.player
    if use == state.SELL:
        return f"Sell {name} for {state.SALE_PRICE} coins"
    if use == state.FREE:
        return f"Build {name} free, by your wonder"
    paid = _paid(game, seat, payment(tables, game, seat, piece_of(tables, game, seat, action)))
    return (f"Build {name}" if use == state.BUILD else f"Build a stage with {name}") + paid


def events(before: Record, after: Record, viewer: int) -> list[str]:
    """Tell what one move brought to light. Nothing shows until all have chosen."""
    is_together, has_ended = before.phase == state.CHOOSING, not after.hand.any()
    moments = {(game.age, game.turn, game.phase) for game in (before, after)}
    if is_together and len(moments) == 1 and not has_ended:
        return []
    movers = range(after.seats) if is_together else [before.player]
    told = [_deed(after, seat) for seat in movers if after.chosen[seat] != state.DECLINE]
    if after.age > before.age or (has_ended and after.phase == state.CHOOSING):
        told += [_war(after, before.age, viewer, side) for side in (LEFT, RIGHT)]
    return told


def _deed(game: Record, seat: int) -> str:
    use, card = divmod(game.chosen[seat], CARDS)
    face_down = {state.SELL: "sold a card", state.BUILD_STAGE: "built a stage"}
    deed = face_down.get(use, f"built {CARD_NAMES[card]}")
    return f"Seat {seat + 1} {deed}{_paid(game, seat, game.payment[seat])}."


def _paid(game: Record, seat: int, coins: tuple[int, int, int]) -> str:
    payees = [*(f"Seat {seat_at(game, seat, side) + 1}" for side in (LEFT, RIGHT)), "the bank"]
    sums = [f"{n} to {payee}" for n, payee in zip(coins, payees, strict=True) if n]
    return f", paying {' and '.join(sums)}" if sums else ""


def _war(game: Record, age: int, seat: int, side: int) -> str:
    rival = seat_at(game, seat, side)
    ours, theirs = game.shields[seat], game.shields[rival]
    points = war_points(age, ours, theirs)
    result = (
        f"won {counted(points, 'point')}" if points > 0 else "lost 1 point" if points else "drew"
    )
    shields = f"{counted(ours, 'shield')} to {theirs}"
    return f"War on the {pieces.PLACES[side]}: with {shields}, Seat {seat + 1} {result}."
