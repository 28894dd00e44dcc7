"""Pig, a game of dice. Roll as often as you dare: a 1 loses the pot, and holding banks it."""


class Pig:
    players = 2
    hidden_information = False

    def __init__(self, rng, goal=100):
        self.rng, self.goal = rng, goal
        self.player, self.banked, self.pot = 0, [0, 0], 0

    def legal_moves(self):
        return ["roll", "hold"] if self.pot else ["roll"]

    def play(self, move):
        if move == "roll":
            die = self.rng.randint(1, 6)
            self.pot = 0 if die == 1 else self.pot + die
            if die > 1 and self.banked[self.player] + self.pot < self.goal:
                return  # the same player moves again
        self.banked[self.player] += self.pot
        self.player, self.pot = 1 - self.player, 0

    def scores(self):
        return self.banked if max(self.banked) >= self.goal else None

    def observe(self, player):
        return {"mine": self.banked[player], "theirs": self.banked[1 - player], "pot": self.pot}


def hold_at_20(game):
    """A bot: `pig.py:hold_at_20`."""
    return "hold" if game.pot >= 20 else "roll"
