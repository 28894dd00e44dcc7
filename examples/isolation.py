"""Isolation, whose turns have two steps: move like a king, then take a square off the board.

A player who cannot move is out, and the last one left wins.
"""

STEPS = [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c]


class Isolation:
    hidden_information = False

    def __init__(self, rng, size=5, players=2):
        """`game.options.players=3` adds one."""
        self.size, self.players = size, players
        self.pawns = [(0, size // 2), (size - 1, size // 2), (size // 2, 0)][:players]
        self.free = {(r, c) for r in range(size) for c in range(size)} - set(self.pawns)
        self.player, self.has_moved, self.out = 0, False, set()

    def steps(self):
        row, column = self.pawns[self.player]
        return [(r, c) for r, c in STEPS if (row + r, column + c) in self.free]

    def legal_moves(self):
        if self.has_moved:
            return [("remove", *square) for square in self.free]
        return [("step", *step) for step in self.steps()]

    def play(self, move):
        kind, r, c = move
        self.has_moved = kind == "step"
        if self.has_moved:
            row, column = self.pawns[self.player]
            self.pawns[self.player] = row + r, column + c
            self.free ^= {(row, column), (row + r, column + c)}
            return
        self.free.remove((r, c))
        while len(self.out) < self.players - 1:
            self.player = (self.player + 1) % self.players
            if self.player not in self.out and self.steps():
                break
            self.out.add(self.player)

    def scores(self):
        if len(self.out) < self.players - 1:
            return None
        return [player not in self.out for player in range(self.players)]

    def observe(self, player):
        board = dict.fromkeys(self.free, "free")
        for other, pawn in enumerate(self.pawns):
            if other not in self.out:
                board[pawn] = f"pawn {(other - player) % self.players}"
        return {"board": board, "has moved": self.has_moved}

    def view(self, player):
        """What a browser shows."""
        cells = {pawn: {"owner": seat} for seat, pawn in enumerate(self.pawns)}
        cells |= {square: {} for square in self.free}
        side = range(self.size)
        rows = [[cells.get((r, c), {"ground": "black"}) for c in side] for r in side]
        task = (
            "Take a square off the board."
            if self.has_moved
            else "Step to a square beside the pawn."
        )
        names = {"rows": [n + 1 for n in side], "columns": [chr(ord("a") + n) for n in side]}
        return {"": task, "board": {"cells": rows, "chequered": True, **names}}

    def narrate(self, before, move, player):
        return [f"Seat {seat + 1} could not move." for seat in self.out - before.out]

    def clicks(self, move):
        kind, r, c = move
        row, column = self.pawns[self.player] if kind == "step" else (0, 0)
        return [(row + r, column + c)]

    def announce(self, move, player):
        ((row, column),) = self.clicks(move)
        return f"{move[0]} {chr(ord('a') + column)}{row + 1}"

    def __str__(self):
        marks = dict.fromkeys(self.free, ".") | {p: "ABC"[n] for n, p in enumerate(self.pawns)}
        side = range(self.size)
        return "\n".join(" ".join(marks.get((r, c), "#") for c in side) for r in side)
