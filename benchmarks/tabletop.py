"""Games in plain Python for the benchmarks, written as a user would."""

LINES = (0, 1), (1, 0), (1, 1), (1, -1)


class DotsAndBoxes:
    """Draw a line. Whoever closes a box scores it, and moves again."""

    hidden_information = False

    def __init__(self, rng, size=3, players=2):
        self.size, self.players, self.player = size, players, 0
        side = range(2 * size + 1)
        self.free = {(r, c) for r in side for c in side if (r + c) % 2}
        self.boxes = [0] * players

    def legal_moves(self):
        return self.free

    def play(self, line):
        self.free.remove(line)
        r, c = line
        beside = [(r, c - 1), (r, c + 1)] if r % 2 else [(r - 1, c), (r + 1, c)]
        closed = sum(self.is_closed(*box) for box in beside)
        self.boxes[self.player] += closed
        self.player = (self.player + (not closed)) % self.players

    def is_closed(self, r, c):
        is_inside = 0 < r < 2 * self.size and 0 < c < 2 * self.size
        return is_inside and self.free.isdisjoint([(r - 1, c), (r + 1, c), (r, c - 1), (r, c + 1)])

    def scores(self):
        return None if self.free else self.boxes

    def observe(self, player):
        return {"free": self.free, "boxes": self.boxes[player:] + self.boxes[:player]}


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


class ConnectFour:
    players = 2
    hidden_information = False

    def __init__(self, rng):
        self.board = [["."] * 7 for _ in range(6)]
        self.player, self.winner = 0, None

    def legal_moves(self):
        return [column for column in range(7) if self.board[0][column] == "."]

    def play(self, column):
        row = max(r for r in range(6) if self.board[r][column] == ".")
        self.board[row][column] = mark = "XO"[self.player]
        for down, across in LINES:
            count = 1
            for sign in (1, -1):
                r, c = row + sign * down, column + sign * across
                while 0 <= r < 6 and 0 <= c < 7 and self.board[r][c] == mark:
                    count, r, c = count + 1, r + sign * down, c + sign * across
            if count >= 4:
                self.winner = self.player
        self.player = 1 - self.player

    def scores(self):
        if self.winner is None and "." in self.board[0]:
            return None
        return [self.winner == 0, self.winner == 1]

    def observe(self, player):
        return self.board
