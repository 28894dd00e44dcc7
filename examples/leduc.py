"""Leduc poker (Southey et al. 2005): six cards, one each and one on the table, played for chips.

Each player puts in 1. There is a round of betting before the table's card, and one after it, with
at most two raises each, of 2 and then 4. A pair wins, and otherwise the higher card.
"""

RANKS = "JQK"


class Leduc:
    players = 2
    hidden_information = True
    plays_for = "score"

    def __init__(self, rng):
        self.rng, self.player = rng, 0
        *self.cards, self.table = rng.sample([0, 0, 1, 1, 2, 2], 3)
        self.rounds, self.staked, self.loser, self.is_over = [[]], [1, 1], None, False

    def legal_moves(self):
        raises = self.rounds[-1].count("raise")
        return ["fold"] * (raises > 0) + ["call"] + ["raise"] * (raises < 2)

    def play(self, move):
        bets = self.rounds[-1]
        bets.append(move)
        if move == "fold":
            self.loser, self.is_over = self.player, True
            return
        self.staked[self.player] = max(self.staked) + 2 * len(self.rounds) * (move == "raise")
        self.player = 1 - self.player
        if move == "call" and len(bets) > 1:
            self.player, self.is_over = 0, len(self.rounds) == 2
            self.rounds += [] if self.is_over else [[]]

    def scores(self):
        if not self.is_over:
            return None
        strengths = [(card == self.table, card) for card in self.cards]
        if self.loser is None and strengths[0] == strengths[1]:
            return [0, 0]
        loser = strengths.index(min(strengths)) if self.loser is None else self.loser
        return [self.staked[loser] * (-1 if seat == loser else 1) for seat in range(2)]

    def observe(self, player):
        is_shown = len(self.rounds) == 2
        return {
            "card": RANKS[self.cards[player]],
            "table": RANKS[self.table] if is_shown else None,
            "first round": self.rounds[0],
            "second round": self.rounds[1] if is_shown else [],
            "pot": sum(self.staked),
        }

    def announce(self, move, player):
        return move

    def view(self, player):
        """What a browser shows."""
        is_showdown = self.is_over and self.loser is None
        table = {
            "pot": sum(self.staked),
            "Table": [RANKS[self.table] if len(self.rounds) == 2 else "?"],
        }
        for seat in (1 - player, player):
            card = RANKS[self.cards[seat]] if seat == player or is_showdown else "?"
            table[f"Seat {seat + 1}"] = {"": [card], "bet": self.staked[seat]}
        return table

    def narrate(self, before, move, player):
        if self.is_over and self.loser is None:
            return [
                f"Seat {seat + 1} showed {RANKS[card]}." for seat, card in enumerate(self.cards)
            ]
        return len(self.rounds) > len(before.rounds) and f"The table's card is {RANKS[self.table]}."

    def resample(self, player):
        unseen = [0, 0, 1, 1, 2, 2]
        unseen.remove(self.cards[player])
        if len(self.rounds) == 2:
            unseen.remove(self.table)
            self.cards[1 - player] = self.rng.choice(unseen)
        else:
            self.cards[1 - player], self.table = self.rng.sample(unseen, 2)
