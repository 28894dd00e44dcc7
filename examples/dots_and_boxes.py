"""Dots and Boxes, in which a player may move several times in a row."""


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
