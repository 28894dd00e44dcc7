"""However a game is written, it plays as well, or is refused with the cause."""

import random
from collections import namedtuple
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import cycle

import numpy as np
import pytest
from lone_learners import untrained_for
from plain_games import Nim, TicTacToe
from styled_games import HEAPS, MOVES, STATES, Heaps, is_won

import sparring
from sparring import SparringError
from sparring.games.adapters.copying import Copier
from sparring.games.catalog import game_settings
from sparring.play.players.bots import BotPlayer

pytestmark = pytest.mark.xdist_group("search")

# Every way to keep the state and every way to write a move, in seeded pairs.
STYLES = list(zip(cycle(random.Random(0).sample(list(STATES), len(STATES))), MOVES))
each_style = pytest.mark.parametrize(("state", "moves"), STYLES)


def opened(state, moves, count):
    settings = game_settings({"id": Heaps, "options": {"state": state, "moves": moves}})
    games = settings.open(count)
    games.reset(games.everyone, games.everyone)
    return games, lambda: [game for game, _ in games.roots(games.everyone)[0].positions]


@each_style
def test_a_search_finds_the_winning_move_and_leaves_the_game_alone(state, moves):
    games, positions = opened(state, moves, 8)
    were_won, sizes = list(map(is_won, positions())), [_sizes(game) for game in positions()]
    assert games.turn.mask.sum(axis=-1).tolist() == [sum(min(x, 2) for x in own) for own in sizes]
    actions = BotPlayer("mcts-800", np.random.default_rng(0)).choose(games, games.everyone)
    assert [_sizes(game) for game in positions()] == sizes and any(were_won)
    assert not any(hand.uses for game in positions() for hand in game.hands)
    games.step(actions)
    assert not any(was and is_won(game) for was, game in zip(were_won, positions(), strict=True))


def _sizes(game):
    return tuple(map(game.heaps.size, HEAPS))


@each_style
def test_a_network_can_tell_all_positions_and_all_moves_apart(state, moves):
    games, positions = opened(state, moves, 60)
    *leaves, slots = games.turn.observation
    seen = np.hstack([leaf.reshape(games.count, -1) for leaf in leaves]).astype(np.float32)
    assert len(np.unique(seen, axis=0)) == len(set(map(_sizes, positions())))
    for own, mask in zip(slots, games.turn.mask, strict=True):
        assert len(np.unique(own[mask], axis=0)) == mask.sum()


@dataclass(frozen=True)
class Rook:
    row: int
    col: int


class King(Rook):
    pass


class Guard(Nim):
    def __init__(self, rng):
        super().__init__(rng, 1)
        self.piece = rng.choice([Rook, King])(rng.randrange(3), rng.randrange(3))

    def observe(self, player):
        return {"pieces": [self.piece], "last": self.piece}


def test_records_that_differ_only_in_their_class_are_told_apart():
    with game_settings({"id": Guard}).open(200) as games:
        games.reset(games.everyone, games.everyone)
        boards = (leaf for leaf in games.turn.observation[:-1] if leaf.ndim == 4)
        assert all(len(np.unique(board, axis=0)) == 2 * 9 for board in boards)


class Undoable(Nim):
    def __init__(self, rng):
        super().__init__(rng)
        self.earlier = None
        for number in range(3000):
            self.earlier = [number, self.earlier]


class Vault(Nim):
    """Only twelve careful moves lead to the position with very many."""

    def __init__(self, rng):
        super().__init__(rng, 12, players=1)

    def legal_moves(self):
        return ["on", "out", "off"] if self.stones > 0 else list(range(900))

    def play(self, move):
        self.stones = self.stones - 1 if move == "on" else -1

    def scores(self):
        return [0] if self.stones < 0 else None


def test_a_long_chain_is_copied_and_a_late_wide_position_has_room():
    copy = Copier(0).copy(game := Undoable(random.Random(0)))
    assert copy.earlier is not game.earlier and copy.earlier[1][0] == 2998
    with game_settings({"id": Vault}).open(1) as games:
        assert games.spec.actions >= 900


class Remembering(Nim):
    """It keeps what it has worked out, which changes nothing that a player could notice."""

    def legal_moves(self):
        self.last_asked = self.stones
        return super().legal_moves()


def test_a_change_that_play_cannot_show_is_no_fault():
    assert not sparring.check_game(Remembering, moves=10).doubts


class ByGenerator(Nim):
    def __init__(self, rng):
        super().__init__(rng)
        self.turns = (n for n in range(9))


class ByCachedMethod(Nim):
    def __init__(self, rng):
        super().__init__(rng)
        self.is_over = lru_cache(0)(lambda: not self.stones)

    def scores(self):
        return [self.player, 1 - self.player] if self.is_over() else None


class Token:
    pass


token = cache(lambda number: Token())


class ByInternedTokens(Nim):
    def __init__(self, rng):
        super().__init__(rng)
        self.tokens = [token(0), token(1)]

    def scores(self):
        return None if self.stones else [int(self.tokens[self.player] is token(n)) for n in (0, 1)]


class Forgetful(Nim):
    def __init__(self, rng):
        super().__init__(rng)
        self.pairs = 0

    def play(self, move):
        self.pairs += move == "two"
        super().play(move)

    def scores(self):
        return None if self.stones else [self.pairs, 1]

    def observe(self, player):
        return self.stones, self.pairs

    def copy(self):
        other = Forgetful(self.rng)
        other.stones, other.player = self.stones, self.player
        return other


class WithAFileInItsMove(Nim):
    def legal_moves(self):
        return [("take", {"from": iter([])})]

    def play(self, move):
        super().play("one")


class WithACircleInItsView(Nim):
    def observe(self, player):
        own = Token()
        own.neighbours = [own]
        return {"lands": [own]}


Up, Down = namedtuple("Up", "by"), namedtuple("Down", "by")


class WithEqualCells(Nim):
    def observe(self, player):
        return [[Up(1), Down(1), Up(self.stones)]] * 3


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (ByGenerator, "`turns` cannot be copied"),
        (ByCachedMethod, "copy of the game plays differently, because of `is_over`"),
        (ByInternedTokens, "copy of the game plays differently, because of `tokens`"),
        (Forgetful, r"copy\(\) gives a game that plays differently: see `pairs`"),
        (WithAFileInItsMove, r"move\[1\]\['from'\] is a list_iterator, which is not plain"),
        (WithACircleInItsView, r"\['lands'\]\[0\].neighbours\[0\] refers back to the Token"),
        (WithEqualCells, r"Up\(by=1\) and Down\(by=1\) in one place"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(game, message):
    with pytest.raises(SparringError, match=message):
        sparring.check_game(game, moves=10)


class InADict(TicTacToe):
    def observe(self, player):
        return {"board": super().observe(player)}


class InSmallLetters(TicTacToe):
    def observe(self, player):
        return [[str(cell).lower() for cell in row] for row in super().observe(player)]


class WithABorder(TicTacToe):
    def observe(self, player):
        return [[*row, "."] for row in super().observe(player)]


class Reversed(TicTacToe):
    def scores(self):
        return (scores := super().scores()) and scores[::-1]


@pytest.fixture(scope="module")
def policy():
    with game_settings({"id": TicTacToe}).open(1) as games:
        return untrained_for(games)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (InADict, r"observe\(\) is no board, and was a 3x3 board"),
        (InSmallLetters, r"observe\(\) has 'o', 'x', where it had 'O', 'X'"),
        (WithABorder, "has 12 cells, and was a 3x3 board"),
        (Nim, "has moves such as one, two"),
    ],
)
def test_a_policy_refuses_a_game_that_it_cannot_read(policy, game, message):
    with pytest.raises(SparringError, match=f"cannot read this one: .*{message}"):
        sparring.arena(game, [policy, "random"], games=2)
    with pytest.raises(SparringError, match="cannot read this one"):
        policy.choose(game(random.Random(0)))


def test_after_an_edit_to_the_rules_a_policy_plays_and_says_so(policy, capsys):
    for game, notices in ((TicTacToe, 0), (Reversed, 1)):
        sparring.arena(game, [policy, "random"], games=2)
        assert capsys.readouterr().err.count("was trained on other rules") == notices


class Vast(TicTacToe):
    positions = 0

    def observe(self, player):
        Vast.positions += 1
        return [[f"{cell}" for cell in super().observe(player)[0]] * 200] * 200


def test_a_board_past_the_limit_is_refused_from_its_first_moves():
    with pytest.raises(SparringError, match="over 100,000 inputs"):
        sparring.check_game(Vast)
    assert Vast.positions < 10
