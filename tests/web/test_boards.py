"""However an author writes a board and its moves, a click on a cell makes the move into it."""

from dataclasses import dataclass

import pytest
from helpers import ints
from plain_games import EXAMPLES

from sparring.games.catalog import game_settings
from sparring.web.boards import learn_styles
from sparring.web.sight import Sight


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
        (move,) = (move for move in sight.moves if move["path"] == [target])
        games.step(ints(move["action"]))
        board = shown_by(Sight(games, 0, styles))
    cells = ((r, c, x) for r, cells in enumerate(board["rows"]) for c, x in enumerate(cells))
    return board["look"], [(r, c, cell["piece"]) for r, c, cell in cells if cell["text"]]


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


def test_moves_that_only_look_like_cells_stay_buttons():
    with game_settings({"id": f"{EXAMPLES}/isolation.py:Isolation"}).open(1) as games:
        styles = learn_styles(games)
        games.reset(games.everyone, ints(0))
        steps = Sight(games, 0, styles).moves  # such as ("step", 1, 1), which is a direction
        games.step(ints(steps[0]["action"]))
        removals = Sight(games, 0, styles).moves
    assert not any(move["path"] for move in steps) and all(move["path"] for move in removals)
