"""A game is refused if a search could learn what its seat may not know, wherever that is kept."""

import numpy as np
import pytest

import sparring
from sparring import SparringError
from sparring.games.catalog import game_settings


class Shells:
    """After some waiting, seat 0 guesses which of three shells hides the pea."""

    players, hidden_information = 2, False

    def __init__(self, rng, waits=0):
        self.rng, self.waits, self.guess, self.pea = rng, waits, None, None
        self.hide_if_due()

    @property
    def player(self):
        return self.waits % 2

    def hide_if_due(self):
        if not self.waits:
            self.pea = self.rng.randrange(3)

    def legal_moves(self):
        return ["wait"] if self.waits else [0, 1, 2]

    def play(self, move):
        if move == "wait":
            self.waits -= 1
            self.hide_if_due()
        else:
            self.guess = move

    def where(self):
        return self.pea

    def scores(self):
        return None if self.guess is None else [int(self.guess == self.where()), 0.5]

    def observe(self, player):
        return self.waits


class Cup:
    def __init__(self, place):
        self.under = {"place": [place]}


class InAnObject(Shells):
    def hide_if_due(self):
        self.cup = Cup(self.rng.randrange(3))

    def where(self):
        return self.cup.under["place"][0]


class InAClosure(Shells):
    def hide_if_due(self):
        place = self.rng.randrange(3)
        self.where = lambda: place


class ByNumPy(Shells):
    def __init__(self, rng):
        self.noise = np.random.default_rng(rng.getrandbits(32))
        super().__init__(rng, 2)

    def hide_if_due(self):
        if not self.waits:
            self.pea = int(self.noise.integers(3))


class ByTheRival(Shells):
    def __init__(self, rng):
        super().__init__(rng, 1)

    def legal_moves(self):
        return [0, 1, 2]

    def play(self, move):
        self.pea, self.guess, self.waits = (move, None, 0) if self.waits else (self.pea, move, 0)


class Tricks:
    """Each holds eight of forty cards, and the higher card takes a trick."""

    players, hidden_information = 2, True

    def __init__(self, rng, kept=0):
        self.rng, self.kept, self.stock = rng, kept, rng.sample(range(40), 40)
        self.hands = [[self.stock.pop() for _ in range(8)] for _ in range(2)]
        self.player, self.table = 0, []

    def resample(self, player):
        hand = self.hands[1 - player]
        self.stock += hand[self.kept :]
        for place in range(self.kept, len(hand)):  # not by shuffling, so the order matters
            hand[place] = self.stock.pop(self.rng.randrange(len(self.stock)))

    def legal_moves(self):
        return list(self.hands[self.player])

    def play(self, card):
        self.hands[self.player].remove(card)
        self.table.append(card)
        self.player = 1 - self.player

    def scores(self):
        led = sum(a > b for a, b in zip(self.table[::2], self.table[1::2], strict=False))
        return [led, 3 - led] if len(self.table) == 6 else None

    def observe(self, player):
        return {"hand": set(self.hands[player]), "table": self.table}


class Bag(Shells):
    """The bag's order is secret, and does not matter, as it is drawn from at random."""

    def hide_if_due(self):
        self.bag = self.rng.sample(range(3), 3)

    def play(self, move):
        self.guess, self.pea = move, self.rng.choice(self.bag)


class Banked(Shells):
    """Seat 1 takes points unseen, and then seat 0 takes a sure 2, or risks `odds` on a 4."""

    def __init__(self, rng, odds=1.0):
        super().__init__(rng, 1)
        self.odds, self.points = odds, [0, 0]

    def legal_moves(self):
        return [1, 3] if self.waits else ["sure", "risk"]

    def play(self, move):
        if self.waits:
            self.points[1], self.waits = move, 0
        else:
            self.guess = self.points[0] = (
                2 if move == "sure" else 4 * (self.rng.random() < self.odds)
            )

    def scores(self):
        return None if self.guess is None else self.points


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        (Shells, {}, "luck that was drawn in __init__. A search would read it from `pea`"),
        (Shells, {"waits": 150}, "luck that was drawn in move 150"),
        (InAnObject, {}, "read it from `cup`"),
        (InAClosure, {}, "read it from `where`"),
        (ByNumPy, {}, "read it from .*`pea`"),
        (ByTheRival, {}, r"does not show whether player 1 chose \d or \d in move 1"),
        (Tricks, {"kept": 1}, r"resample\(\d\) leaves something in `hands`"),
        (Banked, {"odds": 0.5}, "read it from `points`"),
    ],
)
def test_a_secret_that_a_search_would_read_is_named(game, options, message):
    with pytest.raises(SparringError, match=message):
        game_settings({"id": game, "options": options}).check_rules(32)


@pytest.mark.parametrize("game", [Tricks, Bag, Banked])
def test_what_is_unseen_but_changes_no_choice_is_allowed(game):
    assert game_settings({"id": game}).check_rules(32) == []


def test_neither_a_search_nor_a_bot_may_play_such_a_game():
    for player in ("mcts", lambda game: game.pea):
        with pytest.raises(SparringError, match="A search would read it"):
            sparring.arena(Shells, [player, "random"], games=2)
