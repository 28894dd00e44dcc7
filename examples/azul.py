"""Azul for two. The game is by Michael Kiesling.

Take all the tiles of one colour from a factory or the centre, and put them on one of your lines.
When the table is bare, each full line adds a tile to your wall, and tiles on the floor cost points.
The game ends with the round in which somebody completes a row. A tie on points is a draw.

A tile scores the length of each run that it joins on the wall. At the end, a full row is worth 2, a
full column 7, and all five of a colour 10.
"""

from __future__ import annotations

import copy
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum


class Tile(Enum):
    BLUE = 0
    YELLOW = 1
    RED = 2
    BLACK = 3
    WHITE = 4


FLOOR_COSTS = [1, 1, 2, 2, 2, 3, 3]


@dataclass(frozen=True)
class Take:
    factory: int | None  # None is the centre of the table
    colour: Tile
    line: int | None  # None is the floor

    def __str__(self):
        source = "centre" if self.factory is None else f"factory {self.factory + 1}"
        target = "floor" if self.line is None else f"line {self.line + 1}"
        return f"{self.colour.name.lower()} from {source} to {target}"


@dataclass
class Line:
    size: int
    colour: Tile | None = None
    count: int = 0

    @property
    def full(self):
        return self.count == self.size


@dataclass
class Board:
    lines: list[Line] = field(default_factory=lambda: [Line(n + 1) for n in range(5)])
    wall: list[list[bool]] = field(default_factory=lambda: [[False] * 5 for _ in range(5)])
    floor: int = 0
    score: int = 0

    @staticmethod
    def column(row, colour):
        return (colour.value + row) % 5

    def accepts(self, row, colour):
        line = self.lines[row]
        return (
            not line.full
            and line.colour in (None, colour)
            and not self.wall[row][self.column(row, colour)]
        )

    def add(self, row, colour, count):
        """Returns how many tiles fell to the floor."""
        if row is not None:
            line = self.lines[row]
            fits = min(count, line.size - line.count)
            line.colour, line.count, count = colour, line.count + fits, count - fits
        self.floor += count
        return count

    def run(self, row, col, dr, dc):
        length = 1
        for sign in (1, -1):
            r, c = row + sign * dr, col + sign * dc
            while 0 <= r < 5 and 0 <= c < 5 and self.wall[r][c]:
                length, r, c = length + 1, r + sign * dr, c + sign * dc
        return length

    def tile_wall(self):
        spare = Counter()
        for row, line in enumerate(self.lines):
            if line.full:
                col = self.column(row, line.colour)
                self.wall[row][col] = True
                across, down = self.run(row, col, 0, 1), self.run(row, col, 1, 0)
                self.score += across + down if across > 1 and down > 1 else max(across, down)
                spare[line.colour] += line.size - 1
                line.colour, line.count = None, 0
        self.score = max(0, self.score - sum(FLOOR_COSTS[: self.floor]))
        self.floor = 0
        return spare

    def bonus(self):
        rows = sum(all(row) for row in self.wall)
        columns = sum(all(col) for col in zip(*self.wall, strict=True))
        colours = sum(all(self.wall[r][self.column(r, t)] for r in range(5)) for t in Tile)
        return 2 * rows + 7 * columns + 10 * colours

    def view(self, seat):
        """The lines on the left, the wall on the right, and the floor below."""
        rows = []
        for r, line in enumerate(self.lines):
            spaces = [{}] * (line.size - line.count) + [
                tile(line.colour) for _ in range(line.count)
            ]
            named = [space | {"name": (seat, "line", r)} for space in spaces]
            wall = [tile(Tile((c - r) % 5)) | {"dim": not self.wall[r][c]} for c in range(5)]
            rows.append([*[None] * (5 - line.size), *named, None, *wall])
        floor = [
            {
                "piece": -cost,
                "colour": "grey" if n < self.floor else None,
                "name": (seat, "line", None),
            }
            for n, cost in enumerate(FLOOR_COSTS)
        ]
        rows += [[None] * 11, floor + [None] * 4]
        board = {
            "cells": rows,
            "rows": [1, 2, 3, 4, 5, "", "floor"],
            "heights": [1, 1, 1, 1, 1, 0.3, 1],
        }
        return {"board": board, "points": self.score}


def tile(colour, text=""):
    return {"piece": text, "colour": colour.name.lower()}


class Azul:
    players = 2
    hidden_information = False  # the bag is drawn from blindly, not shuffled in advance

    def __init__(self, rng, factories=5, first_penalty=1):
        self.rng = rng
        self.first_penalty = first_penalty
        self.bag = Counter({tile: 20 for tile in Tile})
        self.lid = Counter()
        self.boards = [Board(), Board()]
        self.factories = [Counter() for _ in range(factories)]
        self.centre = Counter()
        self.marker = None  # who has taken the first-player marker
        self.starter = self.player = 0
        self.over = False
        self.refill()

    def refill(self):
        for factory in self.factories:
            for _ in range(4):
                if not self.bag.total():
                    self.bag, self.lid = self.lid, Counter()
                if self.bag.total():
                    (tile,) = self.rng.choices(list(Tile), [self.bag[t] for t in Tile])
                    self.bag[tile] -= 1
                    factory[tile] += 1

    def legal_moves(self):
        board = self.boards[self.player]
        return [
            Take(source, colour, row)
            for source, tiles in [*enumerate(self.factories), (None, self.centre)]
            for colour in tiles
            for row in [*(r for r in range(5) if board.accepts(r, colour)), None]
        ]

    def play(self, move):
        board = self.boards[self.player]
        if move.factory is None:
            count = self.centre.pop(move.colour)
            if self.marker is None:
                self.marker = self.player
                board.floor += self.first_penalty
        else:
            factory = self.factories[move.factory]
            count = factory.pop(move.colour)
            self.centre.update(factory)
            factory.clear()
        self.lid[move.colour] += board.add(move.line, move.colour, count)
        self.player = 1 - self.player
        if not self.centre and not any(self.factories):
            self.end_round()

    def end_round(self):
        for board in self.boards:
            self.lid.update(board.tile_wall())
        if any(all(row) for board in self.boards for row in board.wall):
            for board in self.boards:
                board.score += board.bonus()
            self.over = True
            return
        self.starter = self.player = self.starter if self.marker is None else self.marker
        self.marker = None
        self.refill()

    def scores(self):
        return [board.score for board in self.boards] if self.over else None

    def observe(self, player):
        return {
            "me": self.boards[player],
            "rival": self.boards[1 - player],
            "factories": self.factories,
            "centre": self.centre,
            "bag": self.bag,
            "marker": None if self.marker is None else "me" if self.marker == player else "rival",
        }

    def view(self, player):
        """What a browser shows. `clicks` makes a move out of the things that have a name."""

        def offered(source, colour, count=""):
            return tile(colour, count) | {"name": (source, colour)}

        rows = [
            [offered(n, x) for x in sorted(own.elements(), key=str)]
            for n, own in enumerate(self.factories)
        ]
        rows = [[*row, *[{}] * (4 - len(row)), None] for row in rows]
        rows.append([offered(None, x, self.centre[x]) if self.centre[x] else {} for x in Tile])
        table = {"board": {"cells": rows, "rows": [*range(1, len(rows)), "centre"]}}
        table["starts next"] = "not taken" if self.marker is None else f"Seat {self.marker + 1}"
        seats = player, 1 - player
        return {"Factories": table} | {f"Seat {n + 1}": self.boards[n].view(n) for n in seats}

    def clicks(self, move):
        return [(move.factory, move.colour), (self.player, "line", move.line)]

    def narrate(self, before, move, player):
        old, new = before.boards[before.player], self.boards[before.player]
        left = [*before.factories, before.centre]
        taken = left[-1 if move.factory is None else move.factory][move.colour]
        told = [f"That was {taken} tile{'s' * (taken > 1)}."]
        if sum(tiles.total() for tiles in left) > taken:
            return told + [f"{new.floor - old.floor} went to the floor."] * (new.floor > old.floor)
        gains = [
            after.score - was.score for was, after in zip(before.boards, self.boards, strict=True)
        ]
        return [*told, *(f"Seat {n + 1} scored {gain} this round." for n, gain in enumerate(gains))]

    def __str__(self):
        def show(tiles):
            return "".join("BYRKW"[t.value] * n for t, n in tiles.items()) or "-"

        text = [" ".join(map(show, self.factories)) + "  centre " + show(self.centre)]
        for seat, board in enumerate(self.boards):
            text.append(f"player {seat}: {board.score} points, floor {board.floor}")
            for line, row in zip(board.lines, board.wall, strict=True):
                tiles = show({line.colour: line.count} if line.colour else {})
                text.append(f"  {tiles:>5} | " + "".join("#" if x else "." for x in row))
        return "\n".join(text)


def greedy(game):
    """The move that would score most if the round ended now, with some credit for begun lines."""

    def value(move):
        old = game.boards[game.player]
        board = Board(
            [copy.copy(line) for line in old.lines], [row[:] for row in old.wall], old.floor, 100
        )
        tiles = game.centre if move.factory is None else game.factories[move.factory]
        if move.factory is None and game.marker is None:
            board.floor += game.first_penalty
        board.add(move.line, move.colour, tiles[move.colour])
        board.tile_wall()
        begun = sum(1.5 * line.count / line.size - 0.4 for line in board.lines if line.count)
        return board.score + board.bonus() + begun

    return max(game.legal_moves(), key=value)
