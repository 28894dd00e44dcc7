"""Quoridor on a 7x7 board with six walls each. The game is by Mirko Marchesi.

Step your pawn or place a wall, which may not shut anybody in. The first to the far row wins.
"""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from typing import NamedTuple


class Square(NamedTuple):
    row: int
    col: int


class Lie(Enum):
    ACROSS = "h"
    DOWN = "v"


@dataclass(frozen=True)
class Step:
    to: Square

    def __str__(self):
        return f"{'abcdefghi'[self.to.col]}{self.to.row + 1}"


@dataclass(frozen=True)
class Wall:
    """Centred on the corner below and right of (row, col)."""

    row: int
    col: int
    lie: Lie

    def edges(self):
        r, c = self.row, self.col
        if self.lie is Lie.ACROSS:
            pairs = [((r, c), (r + 1, c)), ((r, c + 1), (r + 1, c + 1))]
        else:
            pairs = [((r, c), (r, c + 1)), ((r + 1, c), (r + 1, c + 1))]
        return set(pairs) | {(b, a) for a, b in pairs}

    def places(self):
        """The three cells that it covers in the view."""
        down, across = (0, 1) if self.lie is Lie.ACROSS else (1, 0)
        return [(2 * self.row + 1 + n * down, 2 * self.col + 1 + n * across) for n in (-1, 0, 1)]

    def __str__(self):
        return f"{'abcdefghi'[self.col]}{self.row + 1}{self.lie.value}"


DIRECTIONS = [(1, 0), (-1, 0), (0, 1), (0, -1)]


class Quoridor:
    players = 2
    hidden_information = False

    def __init__(self, rng, size=7, walls=6):
        """`game.options.size=9 game.options.walls=10` gives the published board."""
        self.size = size
        self.pawns = [Square(0, size // 2), Square(size - 1, size // 2)]
        self.goal_rows = (size - 1, 0)
        self.walls_left = [walls, walls]
        self.walls: set[Wall] = set()
        self.blocked = set()
        self.player = 0

    def neighbours(self, square, blocked):
        r, c = square
        for dr, dc in DIRECTIONS:
            other = (r + dr, c + dc)
            if (
                0 <= other[0] < self.size
                and 0 <= other[1] < self.size
                and (square, other) not in blocked
            ):
                yield other

    def path(self, player, blocked=None):
        """A shortest way home, ignoring the other pawn, or None."""
        blocked = self.blocked if blocked is None else blocked
        start = self.pawns[player]
        came_from, queue = {start: None}, deque([start])
        while queue:
            square = queue.popleft()
            if square[0] == self.goal_rows[player]:
                way = []
                while square is not None:
                    way.append(square)
                    square = came_from[square]
                return way[::-1]
            for other in self.neighbours(square, blocked):
                if other not in came_from:
                    came_from[other] = square
                    queue.append(other)
        return None

    def distance(self, player):
        return len(self.path(player)) - 1

    def pawn_moves(self):
        me, rival = self.pawns[self.player], self.pawns[1 - self.player]
        for square in self.neighbours(me, self.blocked):
            if square != rival:
                yield Step(Square(*square))
                continue
            beyond = (2 * rival.row - me.row, 2 * rival.col - me.col)
            around = [s for s in self.neighbours(rival, self.blocked) if s != me]
            for s in [beyond] if beyond in around else around:
                yield Step(Square(*s))

    def wall_moves(self):
        if not self.walls_left[self.player]:
            return
        centres = {(w.row, w.col) for w in self.walls}
        ways = [set(pairwise(way)) for way in map(self.path, (0, 1))]
        for r in range(self.size - 1):
            for c in range(self.size - 1):
                if (r, c) in centres:
                    continue
                for lie in Lie:
                    wall = Wall(r, c, lie)
                    edges = wall.edges()
                    if edges & self.blocked:
                        continue
                    if all(
                        not edges & ways[p] or self.path(p, self.blocked | edges) for p in (0, 1)
                    ):
                        yield wall

    def legal_moves(self):
        return [*self.pawn_moves(), *self.wall_moves()]

    def play(self, move):
        match move:
            case Step(to):
                self.pawns[self.player] = to
            case Wall():
                self.walls.add(move)
                self.blocked |= move.edges()
                self.walls_left[self.player] -= 1
        self.player = 1 - self.player

    def scores(self):
        home = [pawn.row == goal for pawn, goal in zip(self.pawns, self.goal_rows, strict=True)]
        return [int(h) for h in home] if any(home) else None

    def observe(self, player):
        return {"pawns": self.pawns, "walls": self.walls, "walls_left": self.walls_left}

    def view(self, player):
        """What a browser shows: the grooves for walls are thin cells between the squares."""
        built = {place for wall in self.walls for place in wall.places()}

        def cell(r, c):
            if r % 2 or c % 2:
                return {"ground": "red"} if (r, c) in built else {}
            square = r // 2, c // 2
            return {"owner": self.pawns.index(square)} if square in self.pawns else {}

        side = range(2 * self.size - 1)
        sizes = [0.4 if n % 2 else 1 for n in side]
        board = {
            "cells": [[cell(r, c) for c in side] for r in side],
            "rows": ["" if n % 2 else n // 2 + 1 for n in side],
            "columns": ["" if n % 2 else "abcdefghi"[n // 2] for n in side],
            "widths": sizes,
            "heights": sizes,
        }
        walls = {f"Seat {seat + 1}'s walls": left for seat, left in enumerate(self.walls_left)}
        return walls | {"board": board, "": "For a wall, click the two grooves that it fills."}

    def clicks(self, move):
        if isinstance(move, Step):
            return [(2 * move.to.row, 2 * move.to.col)]
        one, _, other = move.places()
        return [[one, other], [other, one]]

    def narrate(self, before, move, player):
        return isinstance(move, Wall) and f"Your way is {self.distance(player)} steps long."

    def __str__(self):
        lines = []
        for r in range(self.size):
            row = below = ""
            for c in range(self.size):
                row += "AB"[self.pawns.index((r, c))] if (r, c) in self.pawns else "."
                row += "|" if ((r, c), (r, c + 1)) in self.blocked else " "
                below += "- " if ((r, c), (r + 1, c)) in self.blocked else "  "
            lines += [f"{r + 1} {row}", f"  {below}"]
        return "\n".join(lines) + f"\nwalls left: {self.walls_left}"


def racer(game):
    """One ply: lengthen the rival's way or shorten mine. A wall has to gain more than a step."""
    me, rival = game.player, 1 - game.player
    best, best_value = None, -1e9
    for move in game.legal_moves():
        if isinstance(move, Step):
            old, game.pawns[me] = game.pawns[me], move.to
            mine = game.distance(me)
            value = 1000 if mine == 0 else game.distance(rival) - mine
            game.pawns[me] = old
        else:
            blocked = game.blocked | move.edges()
            theirs, mine = len(game.path(rival, blocked)), len(game.path(me, blocked))
            losing = game.distance(rival) < game.distance(me) and game.distance(rival) <= 3
            value = theirs - mine + (0.5 if losing else -0.5)
        if value > best_value:
            best, best_value = move, value
    return best


def runner(game):
    """Never builds a wall: just walks the shortest way."""
    me = game.player

    def after(step):
        game.pawns[me] = step.to
        return game.distance(me)

    return min(list(game.pawn_moves()), key=after)
