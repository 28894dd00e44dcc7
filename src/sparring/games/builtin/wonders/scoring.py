"""Points: of a city as it stands, and of a piece that it might add."""

from sparring.games.builtin.wonders import pieces
from sparring.games.builtin.wonders.pieces import CARDS, LEFT, NONE, OWN, RIGHT, Tables
from sparring.games.builtin.wonders.state import COINS, COMMERCE, GUILDS, SCIENCE, WONDER, seat_at
from sparring.games.driver import Record
from sparring.runtime.kernels import kernel

_WILD = 3


@kernel
def science_points(compasses: int, gears: int, tablets: int, wild: int) -> int:
    best = 0
    for to_compass in range(wild + 1):
        for to_gear in range(wild + 1 - to_compass):
            a, b, c = compasses + to_compass, gears + to_gear, tablets + wild - to_compass - to_gear
            best = max(best, a * a + b * b + c * c + 7 * min(a, b, c))
    return best


@kernel
def science_with(game: Record, seat: int, symbol: int) -> int:
    """Score science with one more of a symbol, or with NONE as it stands."""
    own = game.symbols[seat]
    return science_points(
        own[0] + (symbol == 0),
        own[1] + (symbol == 1),
        own[2] + (symbol == 2),
        own[_WILD] + (symbol == _WILD),
    )


@kernel
def things_counted(game: Record, seat: int, piece: Record) -> int:
    total = 0
    for place in range(len(piece.per_place)):
        if piece.per_place[place]:
            city = seat_at(game, seat, place)
            for thing in range(len(piece.per_thing)):
                total += piece.per_thing[thing] * game.counts[city, thing]
    return total


@kernel
def score_city(tables: Tables, game: Record, seat: int) -> None:
    points = game.points[seat]
    for part in range(len(points)):
        points[part] = game.fixed_points[seat, part]
    points[COINS] = game.coins[seat] // 3
    points[SCIENCE] = science_with(game, seat, NONE)
    for card in tables.scoring_cards:
        if game.built[seat, card]:
            piece = tables.pieces[card]
            part = GUILDS if piece.colour == pieces.PURPLE else COMMERCE
            points[part] += piece.per_vp * things_counted(game, seat, piece)
    if game.powers[seat, pieces.COPY_GUILD]:
        points[WONDER] += _best_copy(tables, game, seat)


@kernel
def _best_copy(tables: Tables, game: Record, seat: int) -> int:
    """Score the best guild to copy. It is no card of the city's own, so does not count itself."""
    best, left, right = 0, seat_at(game, seat, LEFT), seat_at(game, seat, RIGHT)
    for card in range(pieces.FIRST_GUILD, CARDS):
        if game.built[left, card] or game.built[right, card]:
            piece = tables.pieces[card]
            best = max(best, _worth(game, seat, piece, things_counted(game, seat, piece)))
    return best


@kernel
def gain(tables: Tables, game: Record, seat: int, number: int) -> tuple[int, int]:
    """Return the points and coins that a piece's own effect would bring now, war aside."""
    piece = tables.pieces[number]
    things = things_counted(game, seat, piece)
    things += piece.per_place[OWN] and piece.per_thing[piece.colour]
    points = _worth(game, seat, piece, things)
    if piece.power == pieces.COPY_GUILD:
        points += _best_copy(tables, game, seat)
    return points, piece.coins + piece.per_coins * things


@kernel
def _worth(game: Record, seat: int, piece: Record, things: int) -> int:
    points = piece.vp + piece.per_vp * things
    if piece.symbol != NONE:
        points += science_with(game, seat, piece.symbol) - science_with(game, seat, NONE)
    return points


@kernel
def total(game: Record, seat: int) -> int:
    return game.points[seat].sum()


@kernel
def win_share(game: Record, seat: int) -> float:
    """Return a seat's share of the win. Coins break a tie, and a tie in both is shared."""
    own, equal = (total(game, seat), game.coins[seat]), 0
    for other in range(game.seats):
        theirs = total(game, other), game.coins[other]
        if theirs > own:
            return 0.0
        equal += theirs == own
    return 1 / equal


@kernel
def margin(game: Record, seat: int) -> int:
    """Return a seat's lead over the best of the others."""
    best = total(game, seat_at(game, seat, LEFT))
    for other in range(game.seats):
        if other != seat:
            best = max(best, total(game, other))
    return total(game, seat) - best
