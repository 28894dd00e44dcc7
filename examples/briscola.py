"""Briscola for two: a traditional trick-taking game with hands of three and a trump suit.

There is no need to follow suit. The trick's winner draws first, and leads. Most points win.
From the highest, the cards are A (11 points), 3 (10), K (4), Q (3), J (2), 7, 6, 5, 4 and 2.
"""

POINTS = [0, 0, 0, 0, 0, 2, 3, 4, 10, 11]  # by rank, from the weakest
# Suit 0 is always trumps, which loses nothing, as the suits are otherwise alike.
CARDS = [(suit, rank) for suit in range(4) for rank in range(10)]


def name_of(card):
    return "24567JQK3A"[card[1]] + "♠♥♣♦"[card[0]]


def beats(card, led):
    return card[1] > led[1] if card[0] == led[0] else card[0] == 0


class Briscola:
    players = 2
    hidden_information = True

    def __init__(self, rng):
        self.rng, self.player, self.led = rng, 0, None
        self.turned_up = rng.choice(CARDS[:10])  # it is drawn last
        rest = [card for card in CARDS if card != self.turned_up]
        self.deck = [self.turned_up, *rng.sample(rest, len(rest))]
        self.hands = [{self.deck.pop() for _ in range(3)} for _ in range(2)]
        self.played, self.points = set(), [0, 0]

    def legal_moves(self):
        return self.hands[self.player]

    def play(self, card):
        self.hands[self.player].remove(card)
        self.played.add(card)
        if self.led is None:
            self.led, self.player = card, 1 - self.player
            return
        self.player = self.player if beats(card, self.led) else 1 - self.player
        self.points[self.player] += POINTS[card[1]] + POINTS[self.led[1]]
        self.led = None
        for seat in (self.player, 1 - self.player) if self.deck else ():
            self.hands[seat].add(self.deck.pop())

    def scores(self):
        return None if any(self.hands) else self.points

    def observe(self, player):
        return {
            "hand": self.hands[player],
            "played": self.played,
            "led suit": self.led and self.led[0],
            "led rank": self.led and self.led[1],
            "turned up": self.turned_up[1],
            "points": [self.points[player], self.points[1 - player]],
            "deck": len(self.deck),
        }

    def announce(self, card, player):
        """Everybody sees every card that is played."""
        return name_of(card)

    def view(self, player):
        """What a browser shows."""
        return {
            "your points": self.points[player],
            "their points": self.points[1 - player],
            "deck": len(self.deck),
            "trumps": name_of(self.turned_up),
            "Led": [name_of(self.led)] if self.led else [],
            "Your hand": [{"card": name_of(x), "move": x} for x in sorted(self.hands[player])],
        }

    def narrate(self, before, card, player):
        """What a browser tells of a move, once it is played."""
        if before.led is None:
            return None
        trick = f"{name_of(before.led)} and {name_of(card)}"
        points = self.points[self.player] - before.points[self.player]
        drawn = [f"You drew {name_of(x)}." for x in self.hands[player] - before.hands[player]]
        return [f"Seat {self.player + 1} took {trick}, worth {points}.", *drawn]

    def resample(self, player):
        if self.deck:  # after that, both know where every card is
            unseen = sorted({*self.deck[1:], *self.hands[1 - player]})
            self.rng.shuffle(unseen)
            self.hands[1 - player] = {unseen.pop() for _ in self.hands[1 - player]}
            self.deck[1:] = unseen


def thrifty(game):
    """A bot that leads its cheapest card, wins in suit when it can, and trumps only for points."""
    hand, led = sorted(game.legal_moves()), game.led
    cheapest = min(hand, key=lambda card: (POINTS[card[1]] + 5 * (card[0] == 0), card[1]))
    winners = [card for card in hand if led and beats(card, led)]
    if in_suit := [card for card in winners if card[0] and POINTS[card[1]] + POINTS[led[1]]]:
        return max(in_suit)
    is_worth_a_trump = winners and max(POINTS[led[1]], POINTS[cheapest[1]]) >= 3
    return min(winners) if is_worth_a_trump else cheapest
