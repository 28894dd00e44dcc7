"""A fair game of bets on dice, with options that plant flaws for a playtest to find."""


class Wagers:
    """Each makes five bets that are worth the same on average. The higher total wins.

    A safe bet pays 3 to 5, an even one 2 to 6, and a bold one 0 to 8.
    """

    hidden_information = False

    def __init__(self, rng, head_start=0, extra=None, players=2, joker=False):
        self.rng, self.extra, self.players, self.player, self.turns = rng, extra, players, 0, 0
        self.totals = [head_start] + [0] * (players - 1)
        self.first = self.player = rng.randrange(players)  # the last to bet knows what it needs
        self.holder = rng.randrange(players) if joker else None

    def legal_moves(self):
        moves = ["safe", "even", "bold"] + [self.extra] * bool(self.extra)
        return moves + ["joker"] * (self.holder == self.player)

    def play(self, move):
        low, high = {"safe": (3, 5), "even": (2, 6), "bold": (0, 8), "nap": (1, 3)}.get(
            move, (4, 8)
        )
        self.totals[self.player] += self.rng.randint(low, high) + 8 * (move == "joker")
        self.holder = None if move == "joker" else self.holder
        self.turns += 1
        self.player = (self.first + self.turns) % self.players

    def scores(self):
        return self.totals if self.turns == 5 * self.players else None

    def observe(self, player):
        return {
            "totals": self.totals,
            "turns": self.turns,
            "first": self.first,
            "joker": self.holder,
        }

    def view(self, player):
        totals = {f"Seat {seat + 1}": total for seat, total in enumerate(self.totals)}
        return {"bets left": 5 * self.players - self.turns, "Totals": totals}

    def narrate(self, before, move, player):
        seat = before.player
        return f"Seat {seat + 1} won {self.totals[seat] - before.totals[seat]}."
