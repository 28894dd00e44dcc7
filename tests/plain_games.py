"""Games in plain Python: some with known answers, and some with the mistakes that authors make."""

import random
import runpy
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import ClassVar

EXAMPLES = Path(__file__).parent.parent / "examples"
TIC_TAC_TOE, PIG = f"{EXAMPLES}/tictactoe.py:TicTacToe", f"{EXAMPLES}/pig.py:Pig"
TicTacToe = runpy.run_path(str(EXAMPLES / "tictactoe.py"))["TicTacToe"]
Pig = runpy.run_path(str(EXAMPLES / "pig.py"))["Pig"]


class Nim:
    """Whoever takes the last stone wins. Leaving a multiple of 3 wins for two players."""

    hidden_information = False

    def __init__(self, rng, stones=7, players=2):
        self.rng, self.stones, self.players, self.player = rng, stones, players, 0

    def legal_moves(self):
        return {"one", "two"} if self.stones > 1 else {"one"}  # whose order varies by process

    def play(self, move):
        self.stones -= 1 if move == "one" else 2
        if self.stones:
            self.player = (self.player + 1) % self.players

    def scores(self):
        return None if self.stones else [10 * (p == self.player) for p in range(self.players)]

    def observe(self, player):
        return self.stones


def perfect_nim(game):
    return "two" if game.stones % 3 == 2 else "one"


def timid_nim(game):
    return "one"


def cheat(game):
    game.stones = 1
    return "three"


class Gamble:
    """One player takes a sure 4, or a die that pays 3.5 on average and 6 at best."""

    players, hidden_information, player = 1, False, 0

    def __init__(self, rng, sure=4):
        self.rng, self.sure, self.paid = rng, sure, None

    def legal_moves(self):
        return ["sure", "die"]

    def play(self, move):
        self.paid = self.sure if move == "sure" else self.rng.randint(1, 6)

    def scores(self):
        return None if self.paid is None else [self.paid]

    def observe(self, player):
        return None


class Suit(Enum):
    RED, BLACK = range(2)


@dataclass(frozen=True)
class Card:
    suit: Suit
    rank: int


class HighCard:
    """Each plays two cards from a hidden hand, and the higher sum wins."""

    players, hidden_information = 2, True

    def __init__(self, rng):
        self.rng, self.player, self.table = rng, 0, []
        self.deck = rng.sample([Card(suit, rank) for suit in Suit for rank in range(4)], 8)
        self.hands = [[self.deck.pop() for _ in range(3)] for _ in range(2)]

    def legal_moves(self):
        return self.hands[self.player]

    def play(self, card):
        self.hands[self.player].remove(card)
        self.table.append(card)
        self.player = 1 - self.player

    def scores(self):
        sums = [sum(card.rank for card in self.table[seat::2]) for seat in (0, 1)]
        return sums if len(self.table) == 4 else None

    def observe(self, player):
        return {"hand": set(self.hands[player]), "table": self.table}


class FairHighCard(HighCard):
    def resample(self, player):
        unseen = sorted(self.deck + self.hands[1 - player], key=repr)
        self.rng.shuffle(unseen)
        self.deck, self.hands[1 - player] = unseen[:2], unseen[2:]


class CarelessHighCard(HighCard):
    def resample(self, player):
        self.hands.reverse()


class Summit(Nim):
    """Only 30 careful moves in a row lead to a new move, and to values never shown before."""

    def __init__(self, rng):
        self.players, self.player, self.height, self.result = 1, 0, 0, None

    def legal_moves(self):
        return ["climb", "jump"] if self.height < 30 else [("plant", "flag"), Suit.RED, "jump"]

    def play(self, move):
        self.height += 1
        self.result = None if move == "climb" else [self.height + 10 * (move == ("plant", "flag"))]

    def scores(self):
        return self.result

    def observe(self, player):
        seen = {"height": self.height, "sky": "grey"}
        return seen if self.height < 30 else seen | {"sky": [1, {2}], "view": 1e99}


class Typo(Nim):
    def play(self, move):
        self.stones -= {"one": 1, "too": 2}[move]


class NoDeclaration:
    players, player = 2, 0
    __init__, legal_moves, play, scores = Nim.__init__, Nim.legal_moves, Nim.play, Nim.scores


class Stuck(Nim):
    def legal_moves(self):
        return ["one"] * (self.stones > 3)


class Endless(Nim):
    def play(self, move):
        pass


class WinnerAsScore(Nim):
    def scores(self):
        return None if self.stones else self.player


class NamedPlayers(Nim):
    def play(self, move):
        self.player = "O"


class GlobalLuck(Nim):
    def play(self, move):
        self.noise = random.random()
        super().play(move)

    def observe(self, player):
        return getattr(self, "noise", 0)


class SharedLog(Nim):
    log: ClassVar = []

    def play(self, move):
        self.log.append(move)
        super().play(move)

    def observe(self, player):
        return self.stones, len(self.log)


class RollsWhenAsked(Nim):
    def legal_moves(self):
        return ["one", "two"][: self.rng.randint(1, min(self.stones, 2))]


class ShallowCopy(Nim):
    def __init__(self, rng):
        super().__init__(rng)
        self.log = []

    def play(self, move):
        self.log.append(move)
        super().play(move)

    def observe(self, player):
        return self.stones, len(self.log)

    def copy(self):
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other


class StackedDeck(Nim):
    def __init__(self, rng):
        super().__init__(rng, stones=12)
        self.deck = [rng.randint(1, 2) for _ in range(12)]

    def play(self, move):
        super().play("one" if self.deck.pop() == 1 or self.stones == 1 else "two")


class ShowsItself(Nim):
    def observe(self, player):
        return {"game": self}
