"""Tic-tac-toe. A move is (row, column)."""


class TicTacToe:
    """Mark a free square. Three of your marks in a row, a column or a diagonal win."""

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
        s = "".join(map("".join, self.board))
        lines = s[:3], s[3:6], s[6:], s[::3], s[1::3], s[2::3], s[::4], s[2:7:2]
        if "XXX" in lines or "OOO" in lines or "." not in s:
            return ["XXX" in lines, "OOO" in lines]
        return None

    def observe(self, player):
        return self.board

    def __str__(self):
        return "\n".join(" ".join(row) for row in self.board)
