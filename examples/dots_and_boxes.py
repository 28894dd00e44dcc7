"""Dots and Boxes, in which a player may move several times in a row."""


class DotsAndBoxes:
    """Draw a line. Whoever closes a box scores it, and moves again. The most boxes win."""

    hidden_information = False

    def __init__(self, rng, size=3, players=2):
        self.size, self.players, self.player = size, players, 0
        side = range(2 * size + 1)
        self.free = {(r, c) for r in side for c in side if (r + c) % 2}
        self.boxes, self.owners = [0] * players, {}

    def legal_moves(self):
        return self.free

    def play(self, line):
        self.free.remove(line)
        r, c = line
        beside = [(r, c - 1), (r, c + 1)] if r % 2 else [(r - 1, c), (r + 1, c)]
        closed = [box for box in beside if self.is_closed(*box)]
        self.owners |= dict.fromkeys(closed, self.player)
        self.boxes[self.player] += len(closed)
        self.player = (self.player + (not closed)) % self.players

    def is_closed(self, r, c):
        is_inside = 0 < r < 2 * self.size and 0 < c < 2 * self.size
        return is_inside and self.free.isdisjoint([(r - 1, c), (r + 1, c), (r, c - 1), (r, c + 1)])

    def scores(self):
        return None if self.free else self.boxes

    def observe(self, player):
        return {"free": self.free, "boxes": self.boxes[player:] + self.boxes[:player]}

    def view(self, player):
        """What a browser shows: dots and lines are thin cells, between those of the boxes."""

        def cell(r, c):
            if r % 2 and c % 2:
                return {"owner": self.owners.get((r, c))}
            return {} if (r, c) in self.free else {"ground": "blue" if (r + c) % 2 else "black"}

        side = range(2 * self.size + 1)
        sizes = [1 if n % 2 else 0.3 for n in side]
        board = {
            "cells": [[cell(r, c) for c in side] for r in side],
            "widths": sizes,
            "heights": sizes,
        }
        return {f"Seat {seat + 1}": n for seat, n in enumerate(self.boxes)} | {"board": board}

    def narrate(self, before, line, player):
        closed = len(self.owners) - len(before.owners)
        return (
            closed and f"Seat {before.player + 1} closed {'a box' if closed == 1 else 'two boxes'}."
        )
