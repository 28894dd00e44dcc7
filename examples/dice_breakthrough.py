"""Breakthrough on a small board, with a die."""


class DiceBreakthrough:
    """Race a pawn to the far row of a 5x5 board. It steps ahead, and takes only diagonally.

    Each turn a die names a column from which no pawn may move. A 6 names none.
    """

    players = 2
    hidden_information = False

    def __init__(self, rng):
        self.rng, self.player, self.winner = rng, 0, None
        self.board = [list(row * 5) for row in "aa.bb"]
        self.die = rng.randrange(6)

    def legal_moves(self):
        own, ahead, moves = "ab"[self.player], 1 - 2 * self.player, []
        for r, row in enumerate(self.board):
            for c, piece in enumerate(row):
                if piece == own and c != self.die:
                    for to in range(max(c - 1, 0), min(c + 2, 5)):
                        met = self.board[r + ahead][to]
                        if met == "." or (met != own and to != c):
                            moves.append((r, c, r + ahead, to))
        return moves or ["pass"]

    def play(self, move):
        own, other = "ab"[self.player], "ba"[self.player]
        if move != "pass":
            r, c, to_row, to_column = move
            self.board[r][c], self.board[to_row][to_column] = ".", own
            if to_row in (0, 4) or not any(other in row for row in self.board):
                self.winner = self.player
        self.player, self.die = 1 - self.player, self.rng.randrange(6)

    def scores(self):
        return None if self.winner is None else [self.winner == 0, self.winner == 1]

    def observe(self, player):
        return {"board": self.board, "die": self.die}

    def view(self, player):
        """What a browser shows."""
        owners = {"a": 0, "b": 1}
        cells = [
            [
                {"owner": owners.get(x), "ground": "grey" if c == self.die else None}
                for c, x in enumerate(row)
            ]
            for row in self.board
        ]
        die = [{"piece": "⚀⚁⚂⚃⚄⚅"[self.die]}]
        return {"": die, "board": {"cells": cells, "chequered": True}}

    def narrate(self, before, move, player):
        closed = f"column {'abcde'[self.die]}" if self.die < 5 else "no column"
        return self.winner is None and f"The die closes {closed}."
