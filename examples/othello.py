"""Othello, by Goro Hasegawa after the older Reversi.

Place a disc so that it closes a line of the rival's discs, which then turn over. A player who
cannot must pass. After two passes in a row, whoever has more discs wins. Black starts.
"""

from string import ascii_lowercase

AROUND = [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c]

# What a square is worth, by its distances from the nearest two edges.
WEIGHTS = [
    [100, -20, 10, 5],
    [-20, -50, -2, -2],
    [10, -2, -1, -1],
    [5, -2, -1, -1],
]


class Othello:
    players = 2
    hidden_information = False

    def __init__(self, rng, size=8):
        """`game.options.size=6` gives a smaller board. X is black."""
        self.size, self.player, self.passes = size, 0, 0
        self.board, half = [["."] * size for _ in range(size)], size // 2
        self.board[half - 1][half - 1 : half + 1] = "OX"
        self.board[half][half - 1 : half + 1] = "XO"

    def flips(self, row, column):
        own, flips = "XO"[self.player], []
        for down, across in AROUND:
            r, c, line = row + down, column + across, []
            while 0 <= r < self.size and 0 <= c < self.size and self.board[r][c] != ".":
                if self.board[r][c] == own:
                    flips += line
                    break
                line.append((r, c))
                r, c = r + down, c + across
        return flips

    def legal_moves(self):
        side = range(self.size)
        free = [(r, c) for r in side for c in side if self.board[r][c] == "."]
        return [square for square in free if self.flips(*square)] or ["pass"]

    def play(self, move):
        self.passes = self.passes + 1 if move == "pass" else 0
        for r, c in [] if self.passes else [move, *self.flips(*move)]:
            self.board[r][c] = "XO"[self.player]
        self.player = 1 - self.player

    def scores(self):
        if self.passes < 2:
            return None
        return [sum(row.count(mark) for row in self.board) for mark in "XO"]

    def observe(self, player):
        return self.board

    def view(self, player):
        """What a browser shows."""
        owners, cells = {"X": 0, "O": 1}, [mark for row in self.board for mark in row]
        board = [
            [{"owner": owners.get(mark), "ground": "green"} for mark in row] for row in self.board
        ]
        return {"black": cells.count("X"), "white": cells.count("O"), "board": {"cells": board}}

    def narrate(self, before, move, player):
        turned = 0 if move == "pass" else len(before.flips(*move))
        return turned and f"It turned {turned} disc{'s' * (turned > 1)}."

    def __str__(self):
        letters = "   " + " ".join(ascii_lowercase[: self.size])
        rows = (f"{number:>2} {' '.join(row)}" for number, row in enumerate(self.board, 1))
        return "\n".join([letters, *rows])


def corners(game):
    """Win the squares that are worth most: corners above all, and not those beside an empty one."""
    last = game.size - 1

    def weight(row, column):
        down, across = min(row, last - row, 3), min(column, last - column, 3)
        corner = game.board[0 if 2 * row < last else last][0 if 2 * column < last else last]
        if down <= 1 and across <= 1 and corner != ".":
            return 5
        return WEIGHTS[down][across]

    def value(move):
        # A disc that turns over counts twice, since the rival loses it too.
        return weight(*move) + 2 * sum(weight(*square) for square in game.flips(*move))

    moves = game.legal_moves()
    return moves[0] if len(moves) == 1 else max(moves, key=value)
