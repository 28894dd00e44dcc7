"""One game in many styles of Python: take one of three heaps' top stones, and the last one wins.

A style says how the heaps are kept and shown, and what a move looks like. Any two styles give the
same game for the same seed.
"""

import os
from collections import deque, namedtuple
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from functools import partial
from itertools import product

import numpy as np

HEAPS = range(3)


class Counts:
    def __init__(self, game, sizes):
        self.sizes = list(sizes)

    def size(self, heap):
        return self.sizes[heap]

    def take(self, heap, count):
        self.sizes[heap] -= count

    def shown(self):
        return self.sizes


class InAnArray(Counts):
    def __init__(self, game, sizes):
        self.sizes = np.array(sizes)


class InBits:
    """Each heap is a run of bits, high in one number."""

    def __init__(self, game, sizes):
        self.bits = sum((2**size - 1) << 30 + 8 * heap for heap, size in enumerate(sizes))

    def size(self, heap):
        return (self.bits >> 30 + 8 * heap & 255).bit_count()

    def take(self, heap, count):
        self.bits ^= 2**count - 1 << 30 + 8 * heap + self.size(heap) - count

    def shown(self):
        return self.bits


class Stone:
    __slots__ = ("heap", "height")

    def __init__(self, heap, height):
        self.heap, self.height = heap, height


class InASetOfObjects:
    def __init__(self, game, sizes):
        self.stones = {Stone(heap, n) for heap, size in enumerate(sizes) for n in range(size)}

    def size(self, heap):
        return sum(stone.heap == heap for stone in self.stones)

    def take(self, heap, count):
        left = self.size(heap) - count
        self.stones = {x for x in self.stones if x.heap != heap or x.height < left}

    def shown(self):
        return self.stones


class InClosures:
    def __init__(self, game, sizes):
        game.sizes = list(sizes)
        self.size = lambda heap: game.sizes[heap]
        self.shown = partial(lambda of: tuple(of.sizes), game)

        def take(heap, count, of=game):
            of.sizes[heap] -= count

        self.take = take


@dataclass(eq=False)
class Pile:
    size: int
    neighbours: list = field(default_factory=list)


class InLinkedPiles:
    def __init__(self, game, sizes):
        self.piles, self.log = [Pile(size) for size in sizes], open(os.devnull, "w")  # noqa: SIM115, PTH123
        self.log.close()
        for pile in self.piles:
            pile.neighbours += self.piles

    def size(self, heap):
        return self.piles[heap].size

    def take(self, heap, count):
        self.piles[0].neighbours[heap].size -= count

    def shown(self):
        return [pile.size for pile in self.piles]


@dataclass(frozen=True)
class Take:
    heap: int
    count: int


class Wish:
    def __init__(self, heap, count):
        self.heap, self.count = heap, count


@dataclass
class Hand:
    """A piece of the game, which a move holds and changes."""

    heap: int
    uses: int = 0


One, Two = namedtuple("One", "heap"), namedtuple("Two", "heap")
Single, Double = (IntEnum(name, "A B C", start=0) for name in ("Single", "Double"))
Named = Enum("Named", {f"take_{n}_from_{h}": (h, n) for h, n in product(HEAPS, (1, 2))})


def _by_hand(move):
    hand, count = move
    hand.uses += 1
    return hand.heap, count


# How a move is made from the game, its heap and its count, and how it is read.
MOVES = {
    "tuples": (lambda _, *move: move, lambda move: move),
    "lists": (lambda _, *move: list(move), tuple),
    "dataclasses": (lambda _, *move: Take(*move), lambda move: (move.heap, move.count)),
    "enums": (lambda _, *move: Named(move), lambda move: move.value),
    "objects": (lambda _, *move: ("take", Wish(*move)), lambda x: (x[1].heap, x[1].count)),
    "equal named tuples": (
        lambda _, heap, count: (One, Two)[count - 1](heap),
        lambda move: (move.heap, 1 + isinstance(move, Two)),
    ),
    "equal enums within tuples": (
        lambda _, heap, count: ("take", (Single, Double)[count - 1](heap)),
        lambda move: (int(move[1]), 1 + isinstance(move[1], Double)),
    ),
    "live pieces": (lambda game, heap, count: (game.hands[heap], count), _by_hand),
}
STATES = {
    each.__name__: each
    for each in (Counts, InAnArray, InBits, InASetOfObjects, InClosures, InLinkedPiles)
}


class Side:
    pass


NORTH, SOUTH = Side(), Side()


class Heaps:
    players, hidden_information = 2, False

    def __init__(self, rng, state="Counts", moves="tuples"):
        self.heaps, self.moves = STATES[state](self, [rng.randint(1, 3) for _ in HEAPS]), moves
        self.sides, self.hands = deque([NORTH, SOUTH]), [Hand(heap) for heap in HEAPS]

    @property
    def player(self):
        return 0 if self.sides[0] is NORTH else 1

    def legal_moves(self):
        takes = ((h, n) for h, n in product(HEAPS, (1, 2)) if n <= self.heaps.size(h))
        return [MOVES[self.moves][0](self, *take) for take in takes]

    def play(self, move):
        self.heaps.take(*MOVES[self.moves][1](move))
        self.sides.rotate()

    def scores(self):
        return None if any(map(self.heaps.size, HEAPS)) else [self.player, 1 - self.player]

    def observe(self, player):
        return self.heaps.shown()


def is_won(game):
    """Whether the player to move wins by force: the heaps' sizes modulo 3 have a nim-sum."""
    first, second, third = (game.heaps.size(heap) % 3 for heap in HEAPS)
    return bool(first ^ second ^ third)
