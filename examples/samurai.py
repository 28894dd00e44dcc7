"""Samurai for two, a game of area control by Reiner Knizia.

Settlements hold figures of three castes. In a turn, place one tile and any number of swift ones,
and then draw back up to five. Ships go on the sea, and all others on land. Once the land around a
settlement is full, each figure there goes to whoever has more influence beside it for its caste,
and is set aside on a tie. Samurai, ronin and ships count for every caste.

The game ends when a caste has left the board, or four figures are aside. Whoever leads in more
castes wins. Ties go to more figures outside the castes that one leads, and then to more in all.

Simplified: hands and captures lie open, the first hand is drawn and not chosen, the figures are
set out at random, the two tiles that exchange things are left out, and the island is not Honshu.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from enum import Enum

# Hexes, with a village (v), a city (c), Edo (E), land (.) or sea (~).
MAP = [
    " ~ ~   ~ ~   ~ ~   ~ ~    ",
    "~ v . . c . . v . . v ~ ~ ",
    " ~ . v . . v . . c . . v ~",
    "~ v . . E . . v . . v . ~ ",
    " ~ . c . . v . . v . . v ~",
    "    ~ ~   ~ ~   ~ ~   ~ ~ ",
]
HEXES = {(r, c): kind for r, row in enumerate(MAP) for c, kind in enumerate(row) if kind != " "}
AROUND = [(0, -2), (0, 2), (-1, -1), (-1, 1), (1, -1), (1, 1)]
NEIGHBOURS = {
    (r, c): [(r + dr, c + dc) for dr, dc in AROUND if (r + dr, c + dc) in HEXES] for r, c in HEXES
}
HAND, FIGURES_OF_A_CASTE, MOST_ASIDE = 5, 7, 4
END_TURN = "end turn"


class Caste(Enum):
    HELMET = "helmet"
    BUDDHA = "buddha"
    RICE = "rice"


@dataclass(frozen=True, order=True)
class Tile:
    kind: str  # a caste's name, "samurai", "ronin" or "ship"
    strength: int

    @property
    def is_swift(self):
        return self.kind in ("ronin", "ship")

    @property
    def mark(self):
        is_for_all = self.kind in ("samurai", "ronin", "ship")
        return f"{'*' if is_for_all else self.kind[0].upper()}{self.strength}"

    def influence(self, caste):
        return self.strength if self.kind in (caste.value, "samurai", "ronin", "ship") else 0

    def __str__(self):
        return f"{self.kind} {self.strength}"


TILES = [
    *(Tile(caste.value, strength) for caste in Caste for strength in (2, 3, 4)),
    *(Tile("samurai", strength) for strength in (1, 1, 2, 2, 3)),
    *(Tile("ship", strength) for strength in (1, 1, 2)),
    Tile("ronin", 1),
]


@dataclass(frozen=True)
class Place:
    tile: Tile
    at: tuple[int, int]

    def __str__(self):
        return f"{self.tile} at {self.at[0]},{self.at[1]}"


class Samurai:
    players = 2
    hidden_information = False  # tiles are drawn blindly from the supply

    def __init__(self, rng):
        self.rng = rng
        self.figures = self.set_out_figures()  # by settlement, until it is taken
        self.placed = {}  # by hex: the owner and the tile
        self.supplies = [list(TILES), list(TILES)]
        self.hands = [[], []]
        self.captured = [dict.fromkeys(Caste, 0), dict.fromkeys(Caste, 0)]
        self.aside = 0
        self.player = 0
        self.this_turn = []
        self.draw(0)
        self.draw(1)

    def set_out_figures(self):
        figures = {at: list(Caste) for at, kind in HEXES.items() if kind == "E"}
        figures |= {at: self.rng.sample(list(Caste), 2) for at in HEXES if HEXES[at] == "c"}
        used = Counter(caste for castes in figures.values() for caste in castes)
        rest = [caste for caste in Caste for _ in range(FIGURES_OF_A_CASTE - used[caste])]
        self.rng.shuffle(rest)
        return figures | {at: [rest.pop()] for at, kind in HEXES.items() if kind == "v"}

    def draw(self, player):
        hand, supply = self.hands[player], self.supplies[player]
        while supply and len(hand) < HAND:
            hand.append(supply.pop(self.rng.randrange(len(supply))))
        hand.sort()

    def placements(self):
        only_swift = not all(tile.is_swift for tile in self.this_turn)
        return [
            Place(tile, at)
            for tile in dict.fromkeys(self.hands[self.player])
            if tile.is_swift or not only_swift
            for at, kind in HEXES.items()
            if kind == ("~" if tile.kind == "ship" else ".") and at not in self.placed
        ]

    def legal_moves(self):
        moves = self.placements()
        return [*moves, END_TURN] if self.this_turn or not moves else moves

    def play(self, move):
        if move != END_TURN:
            self.hands[self.player].remove(move.tile)
            self.placed[move.at] = self.player, move.tile
            self.this_turn.append(move.tile)
        if move == END_TURN or not self.placements():
            self.capture()
            self.draw(self.player)
            self.player, self.this_turn = 1 - self.player, []

    def gaps(self, settlement):
        return sum(HEXES[at] == "." and at not in self.placed for at in NEIGHBOURS[settlement])

    def lead(self, player, settlement, caste):
        """The player's influence on a figure, less the rival's."""
        beside = [self.placed[at] for at in NEIGHBOURS[settlement] if at in self.placed]
        return sum(tile.influence(caste) * (1 if owner == player else -1) for owner, tile in beside)

    def capture(self):
        for settlement in [at for at in self.figures if not self.gaps(at)]:
            for caste in self.figures.pop(settlement):
                if lead := self.lead(0, settlement, caste):
                    self.captured[0 if lead > 0 else 1][caste] += 1
                else:
                    self.aside += 1

    def scores(self):
        left = {caste for castes in self.figures.values() for caste in castes}
        if len(left) == len(Caste) and self.aside < MOST_ASIDE:
            return None
        standings = []
        for mine, theirs in (self.captured, self.captured[::-1]):
            led = [caste for caste in Caste if mine[caste] > theirs[caste]]
            others = sum(mine[caste] for caste in Caste if caste not in led)
            standings.append((len(led), others, sum(mine.values())))
        return [int(standing == max(standings)) for standing in standings]

    def observe(self, player):
        seats = {"mine": player, "theirs": 1 - player}
        sides = {
            name: {
                "tiles": {at: tile for at, (owner, tile) in self.placed.items() if owner == seat},
                "hand": self.hands[seat],
                "supply": self.supplies[seat],
                "captured": self.captured[seat],
            }
            for name, seat in seats.items()
        }
        return sides | {"figures": self.figures, "aside": self.aside, "turn": self.this_turn}

    def view(self, player):
        """What a browser shows. Each hex spans two columns, so that the rows can interlock."""

        def cell(at):
            if at not in HEXES:
                return None
            look = {"span": 2, "ground": {"~": "blue", ".": None}.get(HEXES[at], "green")}
            if at in self.placed:
                owner, tile = self.placed[at]
                return look | {"owner": owner, "piece": tile.mark, "tip": tile}
            return look | {"piece": "".join(x.name[0] for x in self.figures.get(at, ()))}

        def side(seat):
            hand = [{"card": x, "name": x if seat == player else None} for x in self.hands[seat]]
            return {"Tiles": hand} | {caste.value: n for caste, n in self.captured[seat].items()}

        cells = [[cell((r, c)) for c in range(len(MAP[0]))] for r in range(len(MAP))]
        board = {"cells": cells, "widths": [0.5] * len(MAP[0]), "heights": [1.3] * len(MAP)}
        key = f"H is a helmet, B a buddha and R rice. * counts for all. {self.aside} are aside."
        return {"board": board, "": key} | {f"Seat {n + 1}": side(n) for n in (player, 1 - player)}

    def clicks(self, move):
        return [] if move == END_TURN else [move.tile, move.at]

    def announce(self, move, player):
        return (
            move
            if move == END_TURN
            else f"{move.tile} in row {move.at[0] + 1}, hex {move.at[1] // 2 + 1}"
        )

    def narrate(self, before, move, player):
        taken = [
            f"Seat {seat + 1} captured a {caste.value} figure."
            for seat in (0, 1)
            for caste in Caste
            for _ in range(self.captured[seat][caste] - before.captured[seat][caste])
        ]
        return taken + ["A tied figure was set aside."] * (self.aside - before.aside)

    def __str__(self):
        def show(at):
            if at in self.placed:
                owner, tile = self.placed[at]
                return f"{owner}:{tile.kind[:2]}{tile.strength}"
            if at in self.figures:
                return "[" + "".join(caste.name[0] for caste in self.figures[at]) + "]"
            return HEXES[at] if HEXES[at] in ".~" else "[]"

        lines = [" " * 5 + "".join(f"{c:^3}" for c in range(len(MAP[0])))]
        for r in range(len(MAP)):
            shift = (r + 1) % 2
            row = (show((r, c)) if (r, c) in HEXES else "" for c in range(shift, len(MAP[r]), 2))
            lines.append(f"{r}   " + "   " * shift + "".join(f"{text:^6}" for text in row))
        for seat, hand in enumerate(self.hands):
            taken = ", ".join(f"{n} {caste.value}" for caste, n in self.captured[seat].items())
            lines.append(f"player {seat} has {taken}, and holds {', '.join(map(str, hand))}")
        return "\n".join([*(line.rstrip() for line in lines), f"{self.aside} aside"])


def daimyo(game):
    """Place the tile that adds most to my prospects nearby, and save strong ones for a need."""
    me = game.player

    def prospects(settlement):
        gaps, total = game.gaps(settlement), 0
        for caste in game.figures[settlement]:
            lead = game.lead(me, settlement, caste)
            if gaps == 1:  # the rival can close it, with a tile of their choice
                lead -= 2
            total += lead / (abs(lead) + 2 * gaps) if lead else 0
        return total

    def value(move):
        if move == END_TURN:
            return 0
        near = [at for at in NEIGHBOURS[move.at] if at in game.figures]
        before = sum(map(prospects, near))
        game.placed[move.at] = me, move.tile
        after = sum(map(prospects, near))
        del game.placed[move.at]
        return after - before - 0.04 * move.tile.strength - 0.3 * move.tile.is_swift

    return max(game.legal_moves(), key=value)
