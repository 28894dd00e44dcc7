"""A plain game's moves by their parts, the boards that are only implied, and its symmetries."""

import random
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from plain_games import EXAMPLES

import sparring
from sparring.games.catalog import game_settings
from sparring.games.plain.encoding import encoding_from
from sparring.games.plain.moves import MoveSlots
from sparring.games.plain.parts import Parts
from sparring.games.plain.symmetries import symmetries_by_parts
from sparring.games.plain.wiring import wiring_of
from sparring.games.protocol import random_legal, restarts

SIDE = 4


def spec_of(game, **options):
    with game_settings({"id": game, "options": options}).open(1) as games:
        return games.spec


def slots_for(known, actions):
    schema = {"kinds": ["word"], "repeated": [], "roles": [], "width": 4}
    return MoveSlots(known, actions, Parts(schema))


def test_every_legal_move_gets_a_slot_of_its_own_whatever_their_order():
    slots, rng = slots_for(["'a'", "'b'", "(1, 2)"], 7), random.Random(0)
    assert slots.number([(1, 2), "a"]) == {0: "a", 2: (1, 2)}
    assert slots.number([9, "b", 10]) == {1: "b", 3: 9, 4: 10}
    for _ in range(100):
        moves = rng.sample(["a", "b", [1, 2], *range(20), {3}], rng.randint(1, 7))
        legal = slots.number(moves)
        assert Counter(map(repr, legal.values())) == Counter(map(repr, moves))
        assert legal == slots.number(moves[::-1] + moves[:1]) and max(legal) < 7
        rows = np.frombuffer(legal.parts, slots.dtype).reshape(-1, 4).tolist()
        assert rows == [slots.parts.row(move) for move in legal.values()]


class Auction:
    """Random play seldom saves long enough to see the bids."""

    players, hidden_information, player = 1, False, 0

    def __init__(self, rng, bids=200, price=12):
        self.bids, self.price, self.saved, self.result = bids, price, 0, None

    def legal_moves(self):
        bids = [("bid", n) for n in range(self.bids)]
        return bids if self.saved == self.price else ["save", "a", "b"]

    def play(self, move):
        self.saved += move == "save"
        self.result = None if move == "save" else int(move == ("bid", 7))

    def scores(self):
        return self.result

    def observe(self, player):
        return self.saved


class RoomyAuction(Auction):
    most_moves = 300


def mask_at_the_bids(game, bids, price=12):
    with game_settings({"id": game, "options": {"bids": bids, "price": price}}).open(1) as games:
        games.reset(games.everyone, np.array([0]))
        for _ in range(price):
            games.step(np.array([2]))
        return games.turn.mask[0], games.turn.observation[-1][0]


def test_moves_that_random_play_never_met_are_all_offered_and_told_apart():
    mask, slots = mask_at_the_bids(Auction, 200)
    assert mask.sum() == 200 and len(np.unique(slots[mask], axis=0)) > 190


def test_more_legal_moves_than_any_survey_met_are_refused_with_the_cure():
    assert mask_at_the_bids(Auction, 300)[0].sum() == 300
    with pytest.raises(sparring.SparringError, match=r"300 legal moves.*most_moves = N"):
        mask_at_the_bids(Auction, 300, price=150)
    assert mask_at_the_bids(RoomyAuction, 300, price=150)[0].sum() == 300


class Square(NamedTuple):
    row: int
    col: int


@dataclass(frozen=True)
class Stone:
    x: int
    y: int
    owner: int


@dataclass(frozen=True)
class Put:
    at: Square


def name_of(row, column):
    return f"{'abcd'[column]}{row + 1}"


def rows_of(stones):
    return [[stones.get((r, c), -1) for c in range(SIDE)] for r in range(SIDE)]


# How a move names its square, and how the stones are shown.
STYLES = {
    "rows": (lambda r, c: (r, c), rows_of),
    "columns first, from 1": (lambda r, c: (c + 1, r + 1), rows_of),
    "names, with rank 1 at the bottom": (name_of, lambda stones: rows_of(stones)[::-1]),
    "a flat list": (lambda r, c: r * SIDE + c, lambda stones: sum(rows_of(stones), [])),  # noqa: RUF017
    "keyed by name": (name_of, lambda stones: {name_of(*at): x for at, x in stones.items()}),
    "dataclasses": (
        lambda r, c: Put(Square(r, c)),
        lambda stones: {Stone(*at, owner) for at, owner in stones.items()},
    ),
    "triples": (
        lambda r, c: ("put", r - 2, c - 2),
        lambda stones: [(r - 2, c - 2, owner) for (r, c), owner in stones.items()],
    ),
}


class Placing:
    """Each puts down three stones, and scores those on the edge."""

    players, hidden_information = 2, False

    def __init__(self, rng, style):
        self.style, self.stones, self.player = style, {}, 0

    def squares(self):
        free = [(r, c) for r in range(SIDE) for c in range(SIDE) if (r, c) not in self.stones]
        return {STYLES[self.style][0](*square): square for square in free}

    def legal_moves(self):
        return list(self.squares())

    def play(self, move):
        self.stones[self.squares()[move]], self.player = self.player, 1 - self.player

    def scores(self):
        on_edge = [owner for at, owner in self.stones.items() if {0, SIDE - 1} & set(at)]
        return [on_edge.count(0), on_edge.count(1)] if len(self.stones) == 6 else None

    def observe(self, player):
        return STYLES[self.style][1](self.stones)


def from_own_side(wiring, leaves, seat):
    """Return a position's inputs as the network sees them."""
    joined = np.hstack([np.ravel(leaf) for leaf in leaves[:-2]])
    return np.append(joined[wiring.order[seat]], 0)


@pytest.mark.parametrize("style", STYLES)
def test_a_move_is_scored_at_the_cell_that_it_changes_however_the_board_is_written(style):
    wiring, game = wiring_of(spec_of(Placing, style=style)), Placing(None, style)
    encoding, (reader,) = wiring.encoding, [x for x in wiring.readers if x.reads_cells]
    assert wiring.planes.shape[:2] == (SIDE, SIDE)

    def planes():
        leaves, _ = encoding.alone(game.observe(0), 0, encoding.moves.number(game.legal_moves()))
        return from_own_side(wiring, leaves, 0)[wiring.planes].reshape(SIDE**2, -1)

    before, move = planes(), STYLES[style][0](0, 2)
    game.play(move)
    own = [x - reader.first for x in encoding.parts.of(move) if 0 <= x - reader.first < SIDE**2]
    changed = np.flatnonzero((before != planes()).any(axis=-1))
    assert reader.places[own].ravel().tolist() == changed.tolist()
    assert (before[:, -1].sum(), planes()[:, -1].sum()) == (16, 15)  # the cells that are legal


def test_both_seats_of_quoridor_see_the_start_alike():
    spec = spec_of(f"{EXAMPLES}/quoridor.py:Quoridor", size=5, walls=2)
    wiring, encoding = wiring_of(spec), encoding_from(spec.encoding)
    rules = game_settings({"id": f"{EXAMPLES}/quoridor.py:Quoridor"}).plain_rules()
    views, moves = [], []
    for seat in (0, 1):
        (game := rules.make(None, size=5, walls=2)).player = seat
        game.walls_left[seat] = 1
        legal = encoding.moves.number(game.legal_moves())
        leaves, mask = encoding.alone(game.observe(seat), seat, legal)
        views.append(from_own_side(wiring, leaves, seat).tolist())
        moves.append(sorted(wiring.renamed[seat][leaves[-1][mask]].tolist()))
    assert views[0] == views[1] and moves[0] == moves[1]


class Market:
    players, hidden_information, player = 1, False, 0

    def __init__(self, rng):
        goods = ("corn", "salt", "wool")
        self.stalls = [{good: rng.randrange(100) for good in goods} for _ in range(3)]
        self.taken = None

    def legal_moves(self):
        return [(stall, good) for stall in range(3) for good in self.stalls[stall]]

    def play(self, move):
        self.taken = self.stalls[move[0]][move[1]]

    def scores(self):
        return self.taken

    def observe(self, player):
        return {"stalls": self.stalls}


def test_a_move_reads_what_its_parts_are_the_keys_of():
    wiring, game = wiring_of(spec_of(Market)), Market(random.Random(1))
    encoding, pair = wiring.encoding, wiring.readers[-1]
    leaves, _ = encoding.alone(game.observe(0), 0, encoding.moves.number(game.legal_moves()))
    inputs = from_own_side(wiring, leaves, 0)
    for stall, good in game.legal_moves():
        read = pair.places[encoding.parts.of((stall, good))[-1] - pair.first]
        assert inputs[read].tolist() == [game.stalls[stall][good]]


class Lopsided(Placing):
    def scores(self):
        on_top = [owner for (row, _), owner in self.stones.items() if not row]
        return super().scores() and [on_top.count(0), on_top.count(1)]


@pytest.mark.parametrize(("game", "count"), [(Placing, 7), (Lopsided, 1)])
def test_only_true_symmetries_are_found_and_a_turned_move_names_the_turned_cell(game, count):
    with game_settings({"id": game, "options": {"style": "rows"}}).open(4) as games:
        symmetries, rng = symmetries_by_parts(games), np.random.default_rng(0)
        for _ in restarts(games, rng, 3):
            games.step(random_legal(rng, games.turn.mask))
    assert len(symmetries) == count
    (reader,) = wiring_of(games.spec).readers
    for symmetry in symmetries:
        _, legal, _, slots = symmetry.seen(games.turn.observation)
        named = slots[0, games.turn.mask[0], 1] - reader.first
        assert sorted(named) == np.flatnonzero(legal[0]).tolist()
