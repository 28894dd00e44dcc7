"""Masquerade: a card game of guesses and eliminations, for 3 or 4 players.

Each holds one secret card. On your turn, draw a second, and play one of the two:

    1  Name a card, and a player who holds it is out
    2  Look at a player's card
    3  Compare cards with a player: the lower is out
    4  Nobody can pick you for a round
    5  Nothing happens
    6  You are out

The last one left wins, or else the highest card when the deck runs out.
"""

from collections import Counter

USES = [None, "Guess a card", "Look at a card", "Duel", "Be safe", "Nothing", "You are out"]
CARDS = [1] * 6 + [2] * 3 + [3] * 3 + [4] * 3 + [5] * 2 + [6]


class Masquerade:
    hidden_information = True

    def __init__(self, rng, players=3):
        self.rng, self.players, self.player = rng, players, 0
        self.deck = rng.sample(CARDS, len(CARDS))
        self.hands = [[self.deck.pop()] for _ in range(players)]  # empty once a player is out
        self.hands[0].append(self.deck.pop())
        self.shown, self.last = [], [None] * players
        self.known = [[None] * players for _ in range(players)]  # by who knows, and whose card

    def legal_moves(self):
        """A move is (card, how many seats ahead its target is, the card that it names)."""
        ahead = [(n, (self.player + n) % self.players) for n in range(1, self.players)]
        targets = [n for n, other in ahead if self.hands[other] and self.last[other] != 4]
        moves = []
        for card in sorted(set(self.hands[self.player])):
            names = range(2, 7) if card == 1 else [0]
            aimed = [(card, n, name) for n in targets for name in names if card <= 3]
            moves += aimed or [(card, 0, 0)]
        return moves

    def play(self, move):
        card, ahead, name = move
        me, other = self.player, (self.player + ahead) % self.players
        self.hands[me].remove(card)
        self.shown.append(card)
        self.last[me] = card
        for knowledge in self.known:
            if knowledge[me] == card:
                knowledge[me] = None
        (mine,), (theirs,) = self.hands[me], self.hands[other]
        if card == 6 or (card == 3 and mine < theirs):
            self.shown.append(self.hands[me].pop())
        elif name == theirs or (card == 3 and theirs < mine):
            self.shown.append(self.hands[other].pop())
        if ahead and card in (2, 3):
            self.known[me][other] = theirs
        if ahead and card == 3:
            self.known[other][me] = mine
        later = [(me + n) % self.players for n in range(1, self.players + 1)]
        self.player = next(seat for seat in later if self.hands[seat])
        if len(self.deck) > 1 and sum(map(bool, self.hands)) > 1:  # the last card stays secret
            self.hands[self.player].append(self.deck.pop())

    def scores(self):
        if len(self.hands[self.player]) == 2:
            return None
        return [max(hand, default=0) for hand in self.hands]

    def unseen(self, player):
        return Counter(CARDS) - Counter(self.shown + self.hands[player])

    def observe(self, player):
        unseen, others = self.unseen(player), []
        for other in ((player + n) % self.players for n in range(1, self.players)):
            seen = {"played": str(self.last[other]), "holds": str(self.known[player][other])}
            others.append(seen if self.hands[other] else {"played": "out", "holds": "None"})
        return {
            "hand": [min(self.hands[player], default=0), max(self.hands[player], default=0)],
            "unseen": [unseen[card] for card in range(1, 7)],
            "others": others,
            "deck": len(self.deck),
        }

    def announce(self, move, player):
        """Everybody sees every move, though not what it reveals."""
        card, ahead, name = move
        other = (self.player + ahead) % self.players
        target = "" if not ahead else " on you" if other == player else f" on Seat {other + 1}"
        return f"{card}{target}" + (f", naming {name}" if name else "")

    def view(self, player):
        """What a browser shows."""
        moves = self.legal_moves() if player == self.player and self.scores() is None else []
        hand = [
            {"card": card, "note": USES[card], "moves": [x for x in moves if x[0] == card]}
            for card in sorted(self.hands[player])
        ]
        played = [f"{card} ({n}x)" for card, n in sorted(Counter(self.shown).items())]
        table = {"deck": len(self.deck), "Your hand": hand, "Played": played}
        for seat in (seat for seat in range(self.players) if seat != player):
            cards = self.hands[seat] if self.scores() else [self.known[player][seat] or "?"]
            state = "Safe for this round" if self.last[seat] == 4 else "In the game"
            table[f"Seat {seat + 1}"] = (
                {"": state, "Cards": cards} if self.hands[seat] else {"": "Out"}
            )
        return table

    def narrate(self, before, move, player):
        card, ahead, _ = move
        me, other = before.player, (before.player + ahead) % self.players
        why = {1: "it was named", 3: "it lost the duel"}.get(card, "the 6 was played")
        out = [seat for seat in range(self.players) if before.hands[seat] and not self.hands[seat]]
        told = [f"That put Seat {seat + 1} out, holding a {self.shown[-1]}: {why}." for seat in out]
        seen = {me: other, other: me if card == 3 else None}.get(player)
        if ahead and card in (2, 3) and seen is not None and seen not in out:
            told.append(f"You saw that Seat {seen + 1} holds a {self.known[player][seen]}.")
        return told or (ahead and card == 1 and "The guess was wrong.")

    def resample(self, player):
        """Deal afresh all that the player cannot see."""
        others = [n for n in range(self.players) if n != player and self.hands[n]]
        sure = {n: self.known[player][n] for n in others if self.known[player][n]}
        self.deck = sorted((self.unseen(player) - Counter(sure.values())).elements())
        self.rng.shuffle(self.deck)
        for other in others:
            self.hands[other] = [sure.get(other) or self.deck.pop()]
        for other in others:  # what they had learnt may no longer be true
            self.known[other] = [None] * self.players


def careful(game):
    """A bot that counts cards, uses what it has seen, and duels only when it is likely to win."""
    me, unseen = game.player, game.unseen(game.player)

    def worth(move):
        card, ahead, name = move
        kept = sum(game.hands[me]) - card
        known = game.known[me][(me + ahead) % game.players] if ahead else None
        odds = {known: 1} if known else {x: n / unseen.total() for x, n in unseen.items()}
        gain = {2: 0.1 * (not known), 4: 0.15, 6: -9}.get(card, 0)
        if card == 1 and ahead:
            gain = odds.get(name, 0)
        if card == 3 and ahead:
            gain = sum(p * ((x < kept) - 2 * (x > kept)) for x, p in odds.items())
        return gain + kept * (0.3 if len(game.deck) <= game.players else 0.03)

    return max(game.legal_moves(), key=worth)
