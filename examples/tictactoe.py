"""Tic-tac-toe. A move is (row, column)."""

LINES = [[(r, c) for c in range(3)] for r in range(3)]
LINES += [[(r, c) for r in range(3)] for c in range(3)]
LINES += [[(n, n) for n in range(3)], [(n, 2 - n) for n in range(3)]]


class TicTacToe:
    players = 2
    hidden_information = False

    def __init__(self, rng):
        self.board = [["."] * 3 for _ in range(3)]
        self.player = 0

    def legal_moves(self):
        return [(r, c) for r in range(3) for c in range(3) if self.board[r][c] == "."]

    def play(self, move):
        row, column = move
        self.board[row][column] = "XO"[self.player]
        self.player = 1 - self.player

    def scores(self):
        lines = {"".join(self.board[r][c] for r, c in line) for line in LINES}
        if "XXX" in lines or "OOO" in lines or not self.legal_moves():
            return ["XXX" in lines, "OOO" in lines]
        return None

    def observe(self, player):
        return self.board

    def __str__(self):
        return "\n".join(" ".join(row) for row in self.board)
