"""Connect Four in plain Python. connect_four.py has the same game compiled."""

LINES = (0, 1), (1, 0), (1, 1), (1, -1)


class ConnectFour:
    """Drop a disc into a column. Four of yours in a line, in any direction, win."""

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
