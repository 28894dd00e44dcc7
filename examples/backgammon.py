"""Backgammon, the traditional game, without the cube.

Each die moves one checker towards point 1, and a double counts twice. Two rival checkers block a
point, and a lone one is sent to the bar. With all fifteen on the last six points, bear them off.
The first to bear off all wins. Click where each step starts and ends, until the turn is whole.
"""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

BAR, OFF = 25, 0  # each player counts points from their own side, and moves from 24 down to 1
START = {24: 2, 13: 5, 8: 3, 6: 5}


class Step(NamedTuple):
    source: int
    target: int

    def __str__(self):
        return f"{'bar' if self.source == BAR else self.source}/{self.target or 'off'}"


def steps_for(mine, theirs, die):
    sources = [BAR] if mine[BAR] else [p for p in range(24, 0, -1) if mine[p]]
    for source in sources:
        target = source - die
        if target > 0:
            if theirs[25 - target] < 2:
                yield Step(source, target)
        elif sources[0] <= 6 and (target == 0 or source == sources[0]):
            yield Step(source, OFF)


def after(mine, theirs, step):
    mine = list(mine)
    mine[step.source] -= 1
    mine[step.target] += 1
    if step.target != OFF and theirs[25 - step.target] == 1:
        theirs = list(theirs)
        theirs[25 - step.target] = 0
        theirs[BAR] += 1
    return tuple(mine), tuple(theirs)


def pips(side):
    return sum(point * count for point, count in enumerate(side))


class Backgammon:
    players = 2
    hidden_information = False

    def __init__(self, rng):
        self.rng = rng
        side = tuple(START.get(point, 0) for point in range(26))
        self.sides = [side, side]
        self.player = 0
        self.roll()
        while self.dice[0] == self.dice[1]:
            self.roll()

    def roll(self):
        self.dice = tuple(sorted((self.rng.randint(1, 6), self.rng.randint(1, 6)), reverse=True))

    def legal_moves(self):
        """One turn, a tuple of steps, for each position that can be reached.

        As many dice as possible must be used, or else the higher.
        """
        high, low = self.dice
        start = self.sides[self.player], self.sides[1 - self.player]
        best, turns = None, {}
        for order in [(high,) * 4] if high == low else [(high, low), (low, high)]:
            reached, used = {start: ()}, 0
            for die in order:
                further = {}
                for position, turn in reached.items():
                    for step in steps_for(*position, die):
                        further.setdefault(after(*position, step), (*turn, step))
                if not further:
                    break
                reached, used = further, used + die
            if best is None or used > best:
                best, turns = used, reached
            elif used == best:
                turns = {**reached, **turns}
        return list(turns.values())

    def play(self, turn):
        position = self.sides[self.player], self.sides[1 - self.player]
        for step in turn:
            position = after(*position, step)
        self.sides[self.player], self.sides[1 - self.player] = position
        self.player = 1 - self.player
        self.roll()

    def scores(self):
        for seat, side in enumerate(self.sides):
            if side[OFF] == 15:
                loser = self.sides[1 - seat]
                points = 1 if loser[OFF] else 3 if any(loser[19:]) else 2
                return [points if s == seat else -points for s in (0, 1)]
        return None

    def observe(self, player):
        return {"mine": self.sides[player], "theirs": self.sides[1 - player], "dice": self.dice}

    def view(self, player):
        """What a browser shows: the points as this player counts them, with home at lower right."""
        mine, theirs = self.sides[player], self.sides[1 - player]

        def stack(count, owner, name, ground):
            cells = [{"owner": owner} if n < count else {} for n in range(5)]
            cells[-1]["piece"] = count if count > 5 else ""
            return [cell | {"name": name, "ground": ground} for cell in cells]

        def point(n):
            count, owner = (mine[n], player) if mine[n] else (theirs[25 - n], 1 - player)
            return stack(count, owner, n, "brown" if n % 2 else "orange")

        def half(points, side, owner):
            bar, off = (
                stack(side[n], owner, n if owner == player else None, "grey") for n in (BAR, OFF)
            )
            stacks = [*map(point, points[:6]), bar, *map(point, points[6:]), off]
            return list(zip(*stacks, strict=True)), [*points[:6], "bar", *points[6:], "off"]

        top, top_names = half(range(13, 25), theirs, 1 - player)
        bottom, names = half(range(12, 0, -1), mine, player)
        cells = [top_names, *top, [None] * 14, *bottom[::-1]]
        board = {
            "cells": cells,
            "rows": [""],
            "columns": names,
            "heights": [0.7, *[1] * 5, 0.5, *[1] * 5],
        }
        dice = [{"piece": "⚀⚁⚂⚃⚄⚅"[die - 1]} for die in self.dice]
        return {"": dice, "board": board, "your pips": pips(mine), "their pips": pips(theirs)}

    def clicks(self, turn):
        """The steps may be clicked in any order in which they can be played."""
        ways = []
        for steps in sorted(set(permutations(turn))):
            position = self.sides[self.player], self.sides[1 - self.player]
            for step in steps:
                if not any(step in steps_for(*position, die) for die in self.dice):
                    break
                position = after(*position, step)
            else:
                ways.append([point for step in steps for point in step])
        return ways if turn else []

    def announce(self, turn, player):
        return " ".join(map(str, turn)) or "pass"

    def narrate(self, before, turn, player):
        hits = self.sides[self.player][BAR] - before.sides[self.player][BAR]
        told = [f"It hit {'a checker' if hits == 1 else f'{hits} checkers'}."] * (hits > 0)
        roll = f"Seat {self.player + 1} rolled {self.dice[0]} and {self.dice[1]}."
        return told if self.scores() else [*told, roll]

    def __str__(self):
        x, o = self.sides
        cells = [
            f"{p}:{x[p]}X" if x[p] else f"{p}:{o[25 - p]}O"
            for p in range(24, 0, -1)
            if x[p] or o[25 - p]
        ]
        return (
            f"{' '.join(cells)}\nbar {x[BAR]}X {o[BAR]}O, off {x[OFF]}X {o[OFF]}O, "
            f"{'XO'[self.player]} to play {self.dice}"
        )


def evaluate(mine, theirs):
    value = pips(theirs) - pips(mine) + 3 * mine[OFF]
    their_last = min((25 - p for p in range(1, 26) if theirs[p]), default=25)
    my_last = max((p for p in range(1, 26) if mine[p]), default=0)
    if my_last < their_last:  # a pure race
        return value - sum(mine[p] * (p - 1) // 6 * 2 for p in range(7, 25))
    prime = longest = 0
    for point in range(1, 25):
        prime = prime + 1 if mine[point] >= 2 else 0
        longest = max(longest, prime)
        if mine[point] >= 2:
            value += 7 if 4 <= point <= 7 else 4 if point <= 9 or point in (20, 21) else 2
        elif mine[point] == 1 and point > their_last:
            direct = any(theirs[25 - p] for p in range(max(0, point - 6), point))
            value -= (0.35 if direct else 0.1) * (25 - point + 8)
    return value + 2 * longest + 4 * theirs[BAR]


def club_player(game):
    """One ply: pips, made points, primes and exposed blots."""

    def value(turn):
        position = game.sides[game.player], game.sides[1 - game.player]
        for step in turn:
            position = after(*position, step)
        return evaluate(*position)

    return max(game.legal_moves(), key=value)
