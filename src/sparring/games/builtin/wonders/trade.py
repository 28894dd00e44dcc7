"""What a card or a stage costs a city, at the least.

By Hall's theorem, the units that some sources cannot cover number the most, over all sets of
resources, by which the need exceeds their supply. Using sources in order of price is then
cheapest, as covering a need is a matroid. So no search is needed.
"""

from sparring.games.builtin.wonders import pieces
from sparring.games.builtin.wonders.pieces import LEFT, NONE, RIGHT, Tables
from sparring.games.builtin.wonders.state import seat_at
from sparring.games.driver import Record
from sparring.runtime.kernels import kernel

UNOBTAINABLE = 100_000
_ALL_SETS = len(pieces.SETS)


@kernel
def next_stage(tables: Tables, game: Record, seat: int) -> int:
    return tables.stages[game.board[seat], game.counts[seat, pieces.STAGE]]


@kernel
def payment(tables: Tables, game: Record, seat: int, number: int) -> tuple[int, int, int]:
    """Return coins for the left, the right and the bank. At equal prices the left sells first."""
    piece = tables.pieces[number]
    for earlier in piece.chain:
        if earlier != NONE and game.built[seat, earlier]:
            return 0, 0, 0
    raw_left, raw_right = _purchase(game, seat, piece, pieces.RAW)
    goods_left, goods_right = _purchase(game, seat, piece, pieces.GOODS)
    return raw_left + goods_left, raw_right + goods_right, int(piece.coin_cost)


@kernel
def price(tables: Tables, game: Record, seat: int, number: int) -> int:
    left, right, bank = payment(tables, game, seat, number)
    return left + right + bank


@kernel
def _purchase(game: Record, seat: int, piece: Record, kind: int) -> tuple[int, int]:
    left_price = 1 if game.discount[seat, LEFT, kind] else 2
    right_price = 1 if game.discount[seat, RIGHT, kind] else 2
    left, right = seat_at(game, seat, LEFT), seat_at(game, seat, RIGHT)
    first, second = (left, right) if left_price <= right_price else (right, left)
    short_alone = short_after_first = short_after_both = 0
    for each in range(pieces.RAW_SETS) if kind == pieces.RAW else range(pieces.RAW_SETS, _ALL_SETS):
        short = piece.needs[each] - game.supplies[seat, each]
        short_alone = max(short_alone, short)
        short -= game.sells[first, each]
        short_after_first = max(short_after_first, short)
        short_after_both = max(short_after_both, short - game.sells[second, each])
    if short_after_both:
        return UNOBTAINABLE, 0
    from_first, from_second = short_alone - short_after_first, short_after_first
    if first == left:
        return from_first * left_price, from_second * right_price
    return from_second * left_price, from_first * right_price
