"""However an author writes a board and its moves, a click on a cell makes the move into it."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
import pyspiel
import pytest
from helpers import ints
from plain_games import EXAMPLES

from sparring.games.adapters.open_spiel_views import scene_of
from sparring.games.catalog import game_settings
from sparring.web.sight import Sight
from sparring.web.styles import learn_styles
from sparring.web.words import addressed, label_of


@dataclass(frozen=True)
class Place:
    row: int
    column: int


MOVES = {
    "pair": lambda r, c: (r, c),
    "x and y from 1": lambda r, c: (c + 1, r + 1),
    "index": lambda r, c: 4 * r + c,
    "square": lambda r, c: f"{'abcd'[c]}{4 - r}",
    "dataclass": Place,
    "tagged": lambda r, c: ("put", r, c),
}
SIDE = range(4)
BOARDS = {
    "lists": lambda taken: [[taken.get((r, c), -1) for c in SIDE] for r in SIDE],
    "strings": lambda taken: ["".join("XO."[taken.get((r, c), 2)] for c in SIDE) for r in SIDE],
    "dict": lambda taken: {"stones": dict(taken), "left": 16 - len(taken)},
    "flat": lambda taken: [taken.get((r, c)) for r in SIDE for c in SIDE],
}


class Filling:
    players, hidden_information = 2, False

    def __init__(self, rng, moves, board):
        self.cells = {MOVES[moves](r, c): (r, c) for r in SIDE for c in SIDE}
        self.board, self.taken, self.player = board, {}, 0

    def legal_moves(self):
        return [move for move, cell in self.cells.items() if cell not in self.taken]

    def play(self, move):
        self.taken[self.cells[move]], self.player = self.player, 1 - self.player

    def scores(self):
        return [0, 0] if len(self.taken) == 16 else None

    def observe(self, player):
        return BOARDS[self.board](self.taken)


def shown_by(sight):
    (board,) = (part for part in sight.parts({}) if part["kind"] == "board")
    return board


def after_a_click(game, row, column, **options):
    """Return the look of the board, and the cells that hold a piece."""
    with game_settings({"id": game, **options}).open(1) as games:
        styles = learn_styles(games)
        games.reset(games.everyone, ints(0))
        target = shown_by(sight := Sight(games, 0, styles))["rows"][row][column]["target"]
        (move,) = (move for move in sight.moves if move["paths"] == [[target]])
        games.step(ints(move["action"]))
        board = shown_by(Sight(games, 0, styles))
    cells = ((r, c, x) for r, cells in enumerate(board["rows"]) for c, x in enumerate(cells))
    return board["look"], [(r, c, cell["piece"]) for r, c, cell in cells if "piece" in cell]


@pytest.mark.parametrize(("moves", "board"), list(zip(MOVES, [*BOARDS, *BOARDS], strict=False)))
def test_a_plain_games_cells_are_found(moves, board):
    assert after_a_click(Filling, 1, 3, options={"moves": moves, "board": board})[1] == [(1, 3, 0)]


@pytest.mark.long
@pytest.mark.parametrize(
    ("game", "look", "landing"),
    [
        ("openspiel:tic_tac_toe", "marks", 0),
        ("pettingzoo:tictactoe-v3", "marks", 0),
        ("pettingzoo:connect_four-v3", "drop", 5),
        (f"{EXAMPLES}/connect_four.py:ConnectFour", "drop", 5),
    ],
)
def test_planes_of_numbers_are_read_as_a_board(game, look, landing):
    assert after_a_click(game, 0, 2) == (look, [(landing, 2, 0)])


class Stepping:
    """Each has one pawn, which it calls "me", and a move is a step from there."""

    players, hidden_information = 2, False

    def __init__(self, rng):
        self.pawns, self.player, self.left = [(0, 2), (4, 2)], 0, 12

    def legal_moves(self):
        row, column = self.pawns[self.player]
        steps = [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1)]
        free = {(r, c) for r in range(5) for c in range(5)} - set(self.pawns)
        return [("step", r, c) for r, c in steps if (row + r, column + c) in free]

    def play(self, move):
        row, column = self.pawns[self.player]
        self.pawns[self.player] = row + move[1], column + move[2]
        self.player, self.left = 1 - self.player, self.left - 1

    def scores(self):
        return None if self.left else [0, 0]

    def observe(self, player):
        names = {self.pawns[player]: "me", self.pawns[1 - player]: "them"}
        return [[names.get((r, c), ".") for c in range(5)] for r in range(5)]


class Clicked(Stepping):
    def legal_moves(self):
        row, column = self.pawns[self.player]
        return [(None, row + r, column + c) for _, r, c in super().legal_moves()]

    def play(self, move):
        self.pawns[self.player] = move[1:]
        self.player, self.left = 1 - self.player, self.left - 1

    def clicks(self, move):
        return [move[1:]]


class Logged(Stepping):
    def view(self, player):
        log = [["seat", n % 2, "stepped"] for n in range(12 - self.left)]
        return {"log": log, "flags": np.arange(40) == 6}


def sights_of(game, *actions):
    with game_settings({"id": game}).open(1) as games:
        styles = learn_styles(games)
        games.reset(games.everyone, ints(0))
        for action in actions:
            games.step(ints(action))
        return [Sight(games, seat, styles) for seat in range(2)]


def pieces_in(sight):
    return [cell["piece"] for row in shown_by(sight)["rows"] for cell in row if "piece" in cell]


def test_a_step_is_a_click_on_its_square_and_each_seat_sits_at_the_bottom_in_its_own_colour():
    first, second = sights_of(Stepping)
    assert pieces_in(first) == [1, 0] and pieces_in(second) == [0, 1]
    board = shown_by(first)
    assert board["rowNames"] == list("54321") and board["columnNames"] == list("edcba")
    (move,) = (x for x in first.moves if x["paths"] == [[board["rows"][3][1]["target"]]])
    assert move["name"] == "step d2"


def test_a_move_whose_clicks_are_cells_is_named_by_them():
    first, _ = sights_of(Clicked)
    assert sorted(move["name"] for move in first.moves) == ["b1", "b2", "c2", "d1", "d2"]


def test_a_log_is_no_board_and_an_array_is_put_in_words():
    with game_settings({"id": Logged}).open(1) as games:
        styles = learn_styles(games)
        games.reset(games.everyone, ints(0))
        for _ in range(4):
            games.step(games.turn.mask.argmax(axis=-1))
        log, flags = Sight(games, 0, styles).parts({})
    assert log["rows"][3] == ["4", "seat", "1", "stepped"] and flags["text"].endswith("set: 7")


@pytest.mark.parametrize("name", ["kuhn_poker", "leduc_poker"])
def test_a_poker_table_shows_a_rivals_card_only_at_a_showdown(name):
    def seen(rivals_card, *moves):
        state = pyspiel.load_game(name).new_initial_state()
        for action in (0, rivals_card, *moves):
            state.apply_action(action)
        return scene_of(state, 0).data

    bet, fold = (1, 0) if name == "kuhn_poker" else (2, 0)
    assert seen(1) == seen(2) and seen(1, bet, fold) == seen(2, bet, fold)
    showdown = (1, 1) if name == "kuhn_poker" else (1, 1, 5, 1, 1)
    assert seen(2, *showdown)["Seat 2"][""] in (["K"], ["Q♠"])


def test_planes_that_show_mine_and_theirs_give_each_seat_one_colour():
    first, second = sights_of("openspiel:connect_four", 0, 6)
    assert pieces_in(first) == pieces_in(second) == [0, 1]
    assert [first.piece_of(seat)["piece"] for seat in (0, 1)] == [0, 1]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (("step", 0, -1), "step 0 -1"),
        (("take", None, ("red", 3)), "take, red 3"),
        (Place(1, 2), "Place: row 1, column 2"),
        (np.array([[1.0, 0.5], [2, 3]]), "1 0.5, 2 3"),
        ({3, 1}, "1 3"),
        (Enum("Suit", "RED_HEARTS").RED_HEARTS, "red hearts"),
        (None, ""),
    ],
)
def test_data_is_put_in_words(value, words):
    assert label_of(value) == words


def test_the_readers_seat_is_you_and_no_other_is():
    told = "Seat 1 took Seat 12's card. That put seat 1 out, with Seat 1's luck."
    assert addressed(told, 0) == "You took Seat 12's card. That put you out, with your luck."
