"""Pig, a game of dice. Roll as often as you dare: a 1 loses the pot, and holding banks it.

Whoever reaches the goal first wins.
"""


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

    def view(self, player):
        """What a browser shows."""
        banks = {f"Seat {seat + 1}": points for seat, points in enumerate(self.banked)}
        return {"pot": self.pot, "Banked": banks | {"goal": self.goal}}

    def narrate(self, before, move, player):
        """What a browser tells of a move, once it is played."""
        mover = before.player
        gain = self.pot + self.banked[mover] - before.pot - before.banked[mover]
        if move == "hold":
            return f"Seat {mover + 1} banked {before.pot}."
        if gain > 0:
            return f"{'⚀⚁⚂⚃⚄⚅'[gain - 1]} A {gain}, which makes {before.pot + gain}."
        lost = f"a pot of {before.pot}" if before.pot else "the turn"
        return f"⚀ A 1! Seat {mover + 1} lost {lost}."


def hold_at_20(game):
    """A bot: `pig.py:hold_at_20`."""
    return "hold" if game.pot >= 20 else "roll"
