"""Finding a game's symmetries, and turning a batch by them."""

import numpy as np
import pytest
from helpers import ints
from plain_games import TicTacToe

from sparring.games.catalog import game_settings
from sparring.games.plain.symmetries import symmetries_by_parts
from sparring.games.plain.wiring import wiring_of
from sparring.games.symmetries import Symmetry, compass_symmetries, find_symmetries, turned
from sparring.learning.experience.streams import Moves
from sparring.methods.augmentation import augment


class NoCorner(TicTacToe):
    def legal_moves(self):
        return [move for move in super().legal_moves() if move != (0, 0)] or [(0, 0)]


class TopPays(TicTacToe):
    """Only the result is lopsided: a full board goes to whoever holds the top middle."""

    def scores(self):
        scores = super().scores()
        return scores and (scores if any(scores) else [self.board[0][1] == x for x in "XO"])


class Slippery(TicTacToe):
    def __init__(self, rng):
        super().__init__(rng)
        self.rng = rng

    def play(self, move):
        super().play(move if self.rng.random() < 0.9 else self.rng.choice(self.legal_moves()))


def renumberings(game):
    """Return the square that each move becomes, in each symmetry."""
    with game_settings({"id": game}).open(8) as games:
        (squares,) = (x.first for x in wiring_of(games.spec).readers)
        return [
            (x.parts[squares : squares + 9] - squares).tolist() for x in symmetries_by_parts(games)
        ]


def test_a_square_board_has_all_its_turns_and_mirrors():
    squares = np.arange(9).reshape(3, 3)
    views = [np.rot90(x, n).ravel().tolist() for x in (squares, squares.T) for n in range(4)]
    assert sorted(renumberings(f"{__file__}:TicTacToe")) == sorted(views[1:])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("NoCorner", [[0, 3, 6, 1, 4, 7, 2, 5, 8]]),
        ("TopPays", [[2, 1, 0, 5, 4, 3, 8, 7, 6]]),
        ("Slippery", []),
    ],
)
def test_only_those_that_keep_the_rules_are_found(name, expected):
    assert renumberings(f"{__file__}:{name}") == expected


def test_gravity_leaves_one_mirror():
    with game_settings({"id": "openspiel:connect_four"}).open(8) as games:
        (mirror,) = find_symmetries(games, {0: (1, 2)})
    assert mirror.actions.tolist() == [6, 5, 4, 3, 2, 1, 0]


def test_a_game_with_fixed_actions_has_all_its_turns_and_mirrors():
    with game_settings({"id": "openspiel:tic_tac_toe"}).open(8) as games:
        assert len(find_symmetries(games, {0: (1, 2)})) == 7


def test_a_batch_is_turned_but_for_rows_with_a_move_whose_image_is_unknown():
    turn = Symmetry((ints(2, 0, 1),), ints(1, 2, 0, 3), np.array([True, True, True, False]))
    mask = np.array([[1, 1, 0, 0]] * 3 + [[1, 1, 0, 1]], bool)
    board = np.tile([7, 8, 9], (4, 1, 1))
    policy, q, label = np.tile([1, 2, 3, 4], (3, 4, 1))
    moves = Moves((board,), mask, np.zeros(4, int))
    augment(moves, (policy, q, {"teacher": label}), [turn])
    assert board[:, 0].tolist() == [[7, 8, 9], [9, 7, 8], [7, 8, 9], [7, 8, 9]]
    assert moves.action.tolist() == [0, 1, 0, 0] and mask[1].tolist() == [0, 1, 1, 0]
    for by_action in (policy, q, label):
        assert by_action.tolist() == [[1, 2, 3, 4], [3, 1, 2, 4], [1, 2, 3, 4], [1, 2, 3, 4]]


def test_the_mazes_views_turn_its_legal_moves_with_its_walls():
    settings = game_settings({"id": "maze", "walls": 0.4})
    with settings.open(32) as games:
        games.reset(games.everyone, games.everyone)
        symmetries = compass_symmetries(games.spec, settings.compass)
        assert len({tuple(each.actions) for each in symmetries} - {(0, 1, 2, 3)}) == 7
        for places, actions, *_ in symmetries:
            (view,) = turned(games.turn.observation, places)
            is_free = view[:, [8, 8, 7, 9], [7, 9, 8, 8], 0] == 0  # left, right, up, down
            assert np.array_equal(is_free[:, actions], games.turn.mask)
