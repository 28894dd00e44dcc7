"""Spades, a traditional game of tricks: one deal, for two partnerships that sit crosswise.

Each player bids once. A side that takes its bids scores 10 a trick, and 1 for each trick beyond.
One that falls short loses 10 a trick. A bid of 0, "nil", wins or loses 100 on its own.
"""

SUITS, TRUMPS = "♣♦♥♠", "♠"
DECK = [(suit, rank) for suit in SUITS for rank in range(2, 15)]
QUEEN, KING, ACE = 12, 13, 14


def name_of(card):
    return f"{'JQKA'[card[1] - 11] if card[1] > 10 else card[1]}{card[0]}"


def beats(card, best):
    return card[1] > best[1] if card[0] == best[0] else card[0] == TRUMPS


def winning(trick):
    """Return the place in a trick of the card that is winning it."""
    best = 0
    for place, card in enumerate(trick):
        best = place if beats(card, trick[best]) else best
    return best


class Spades:
    players = 4
    hidden_information = True

    def __init__(self, rng):
        self.rng, self.player = rng, 0
        deck = rng.sample(DECK, len(DECK))
        self.hands = [set(deck[seat::4]) for seat in range(4)]
        self.bids, self.tricks = [None] * 4, [0] * 4
        self.trick, self.played, self.is_broken = [], set(), False
        self.voids = [set() for _ in range(4)]  # the suits that each has failed to follow

    def legal_moves(self):
        if self.bids[self.player] is None:
            return [("bid", tricks) for tricks in range(14)]
        hand = self.hands[self.player]
        if self.trick:
            cards = [card for card in hand if card[0] == self.trick[0][0]]
        else:  # spades may be led only once one has been played
            cards = [card for card in hand if self.is_broken or card[0] != TRUMPS]
        return [("play", card) for card in cards or hand]

    def play(self, move):
        seat, self.player = self.player, (self.player + 1) % 4
        if move[0] == "bid":
            self.bids[seat] = move[1]
            return
        card = move[1]
        self.hands[seat].remove(card)
        if self.trick and card[0] != self.trick[0][0]:
            self.voids[seat].add(self.trick[0][0])
        self.trick.append(card)
        self.played.add(card)
        self.is_broken |= card[0] == TRUMPS
        if len(self.trick) == 4:
            self.player = (self.player + winning(self.trick)) % 4
            self.tricks[self.player] += 1
            self.trick = []

    def scores(self):
        if any(self.hands):
            return None
        return [self.points(seat, (seat + 2) % 4) for seat in range(4)]

    def points(self, *side):
        nils = sum(-100 if self.tricks[x] else 100 for x in side if not self.bids[x])
        bid, taken = sum(self.bids[x] for x in side), sum(self.tricks[x] for x in side)
        return nils + (10 * bid + taken - bid if taken >= bid else -10 * bid)

    def observe(self, player):
        around = [(player + step) % 4 for step in range(4)]  # so the partner is always third
        return {
            "hand": self.hands[player],
            "played": self.played,
            "trick": self.trick,
            "bids": [self.bids[seat] for seat in around],
            "tricks": [self.tricks[seat] for seat in around],
            "voids": [self.voids[seat] for seat in around],
        }

    def announce(self, move, player):
        return f"bid {move[1]}" if move[0] == "bid" else name_of(move[1])

    def view(self, player):
        """What a browser shows."""
        seats = [f"Seat {seat + 1}" for seat in range(4)]
        seats[(player + 2) % 4] += ", partner"
        sheet = {"columns": ["", *seats], "rows": [["bid", *self.bids], ["tricks", *self.tricks]]}
        hand = [{"card": name_of(x), "move": ("play", x)} for x in sorted(self.hands[player])]
        bids = [{"card": tricks or "nil", "move": ("bid", tricks)} for tricks in range(14)]
        is_playing = self.bids[player] is not None
        more = {} if is_playing else {"Your bid": bids}
        return {"": sheet, "Trick": list(map(name_of, self.trick)), "Your hand": hand} | more

    def narrate(self, before, move, player):
        if len(before.trick) < 3:
            return None
        return f"Seat {self.player + 1} took {' '.join(map(name_of, [*before.trick, move[1]]))}."

    def resample(self, player):
        """Swap the others' cards at random, but give nobody a suit that they are out of."""
        others = [seat for seat in range(4) if seat != player]
        unseen = [card for seat in others for card in self.hands[seat]]
        while True:
            self.rng.shuffle(unseen)
            room, hands = {x: len(self.hands[x]) for x in others}, {x: set() for x in others}
            for card in sorted(unseen, key=lambda c: -sum(c[0] in self.voids[x] for x in others)):
                if not (seats := [x for x in others if room[x] and card[0] not in self.voids[x]]):
                    break
                (seat,) = self.rng.choices(seats, [room[x] for x in seats])
                hands[seat].add(card)
                room[seat] -= 1
            else:
                self.hands = [hands.get(seat, self.hands[seat]) for seat in range(4)]
                return


def steady(game):
    """A bot that bids its sure tricks, cashes its winners, and does not overtake its partner."""
    seat, hand = game.player, sorted(game.hands[game.player])
    if game.bids[seat] is None:
        return "bid", max(int(likely_tricks(hand) + 0.3), 1)
    cards = sorted(card for _, card in game.legal_moves())

    def cheapest(some):
        return min(some, key=lambda card: (card[0] == TRUMPS, card[1]))

    def is_master(card):
        higher = ((card[0], rank) for rank in range(card[1] + 1, ACE + 1))
        return all(x in game.played or x in hand for x in higher)

    def may_be_trumped(card):
        return card[0] != TRUMPS and any(card[0] in game.voids[(seat + n) % 4] for n in (1, 3))

    if not game.trick:
        masters = [card for card in cards if is_master(card) and not may_be_trumped(card)]
        return "play", cheapest(masters or cards)
    place = winning(game.trick)
    best, leader = game.trick[place], (seat - len(game.trick) + place) % 4
    if not game.bids[leader] and not game.tricks[leader] and leader != (seat + 2) % 4:
        return "play", cheapest(cards)  # leave the trick with a rival who bid nil
    is_last, winners = len(game.trick) == 3, [card for card in cards if beats(card, best)]
    if not winners or (leader == (seat + 2) % 4 and (is_last or is_master(best))):
        return "play", cheapest(cards)
    if is_last or winners[0][0] != game.trick[0][0]:
        return "play", cheapest(winners)
    if masters := [card for card in winners if is_master(card)]:
        return "play", cheapest(masters)
    return "play", max(winners) if len(game.trick) == 2 else cheapest(cards)


def likely_tricks(hand):
    ranks = {suit: [rank for own, rank in hand if own == suit] for suit in SUITS}
    trumps = ranks.pop(TRUMPS)
    honours = sum(rank >= QUEEN and len(trumps) > ACE - rank for rank in trumps)
    tricks, ruffs = honours + max(len(trumps) - 3, 0), 0
    for own in ranks.values():
        tricks += (ACE in own) + 0.7 * (KING in own and 2 <= len(own) <= 5)
        tricks += 0.3 * (QUEEN in own and 3 <= len(own) <= 4)
        ruffs += 0.6 * max(2 - len(own), 0) + 0.2 * (len(own) == 2)
    return tricks + min(ruffs, max(min(len(trumps), 3) - honours, 0))
