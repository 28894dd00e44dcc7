"""Lost Cities, by Reiner Knizia: one round of building five expeditions, each in rising order.

An expedition costs 20 once it is begun, and pays its cards. Wagers, which come before any number,
multiply the gain or the loss. Eight cards earn 20 more. The round ends with the deck.
"""

from typing import NamedTuple

COLOURS = ["blue", "green", "red", "white", "yellow"]
WAGER = 0


class Card(NamedTuple):
    colour: str
    value: int

    def __str__(self):
        return f"{self.colour} {self.value or 'wager'}"


DECK = [Card(colour, value) for colour in COLOURS for value in (WAGER, WAGER, WAGER, *range(2, 11))]


def points(values):
    if not values:
        return 0
    return (sum(values) - 20) * (1 + values.count(WAGER)) + 20 * (len(values) >= 8)


class LostCities:
    players = 2
    hidden_information = True

    def __init__(self, rng):
        self.rng, self.player = rng, 0
        self.deck = rng.sample(DECK, len(DECK))
        self.hands = [[self.deck.pop() for _ in range(8)] for _ in range(2)]
        self.expeditions = [{colour: [] for colour in COLOURS} for _ in range(2)]
        self.discards = {colour: [] for colour in COLOURS}
        self.must_draw, self.just_discarded = False, None

    def fits(self, card, player):
        played = self.expeditions[player][card.colour]
        return not played or card.value >= played[-1]

    def legal_moves(self):
        if self.must_draw:
            piles = [x for x in COLOURS if self.discards[x] and x != self.just_discarded]
            return [("draw",), *(("take", colour) for colour in piles)]
        hand = set(self.hands[self.player])
        plays = [("play", card) for card in hand if self.fits(card, self.player)]
        return plays + [("discard", card) for card in hand]

    def play(self, move):
        hand = self.hands[self.player]
        if self.must_draw:
            is_blind = move[0] == "draw"
            hand.append(
                self.deck.pop() if is_blind else Card(move[1], self.discards[move[1]].pop())
            )
            self.player, self.must_draw, self.just_discarded = 1 - self.player, False, None
            return
        where, card = move
        hand.remove(card)
        piles = self.expeditions[self.player] if where == "play" else self.discards
        piles[card.colour].append(card.value)
        self.must_draw = True
        self.just_discarded = card.colour if where == "discard" else None

    def scores(self):
        return None if self.deck else [sum(map(points, own.values())) for own in self.expeditions]

    def observe(self, player):
        return {
            "hand": sorted(self.hands[player]),
            "mine": self.expeditions[player],
            "theirs": self.expeditions[1 - player],
            "discards": self.discards,
            "deck": len(self.deck),
            "must draw": self.must_draw,
        }

    def announce(self, move, player):
        return " ".join(map(str, move))

    def view(self, player):
        """What a browser shows: a column for each colour, with the discards between the players."""

        def top(colour, values, name=None):
            face = {"piece": values[-1] or "W", "colour": colour} if values else {}
            return face | {"name": name, "tip": " ".join(str(x or "W") for x in values)}

        def side(seat):
            piles = self.expeditions[seat].items()
            tops = [top(colour, values, (seat, colour)) for colour, values in piles]
            wagers = [
                f"x{1 + values.count(WAGER)}" if WAGER in values else "" for _, values in piles
            ]
            return [[f"{points(values):+}" if values else "" for _, values in piles], wagers, tops]

        discards = [top(x, values, x) | {"ground": "grey"} for x, values in self.discards.items()]
        rows = [[*row, None] for row in side(1 - player)]
        rows += [[*discards, {"piece": len(self.deck), "colour": "black", "name": "deck"}]]
        rows += [[*row, None] for row in reversed(side(player))]
        board = {
            "cells": rows,
            "rows": ["points", "", "theirs", "discards", "yours", "", "points"],
            "columns": [*COLOURS, "deck"],
            "heights": [0.6, 0.6, 1, 1, 1, 0.6, 0.6],
        }
        hand = [
            {"piece": x.value or "W", "colour": x.colour, "name": x}
            for x in sorted(self.hands[player])
        ]
        task = (
            "Draw from the deck or a discard pile."
            if self.must_draw
            else "Pick a card, and its pile."
        )
        return {"": task, "Your hand": hand, "board": board}

    def clicks(self, move):
        if self.must_draw:
            return ["deck" if move[0] == "draw" else move[1]]
        where, card = move
        return [card, (self.player, card.colour) if where == "play" else card.colour]

    def narrate(self, before, move, player):
        if move[0] == "take" or (move[0] == "draw" and player == before.player):
            return f"It was {self.hands[before.player][-1]}."
        return None

    def resample(self, player):
        unseen = self.deck + self.hands[1 - player]
        self.rng.shuffle(unseen)
        self.hands[1 - player] = [unseen.pop() for _ in self.hands[1 - player]]
        self.deck = unseen


def prudent(game):
    """A bot that begins only the expeditions that its hand can pay for, and skips few cards."""
    me, turns = game.player, (len(game.deck) + 1) // 2
    hand, mine = game.hands[me], game.expeditions[me]
    playable = sorted((card for card in hand if game.fits(card, me)), key=lambda card: card.value)
    begun = [card for card in playable if mine[card.colour]]

    if game.must_draw:
        for move in game.legal_moves()[1:]:
            top = Card(move[1], game.discards[move[1]][-1])
            if mine[top.colour] and top.value and game.fits(top, me):
                return move
        return ("draw",)

    gone = {
        Card(colour, value)
        for piles in (*game.expeditions, game.discards)
        for colour, values in piles.items()
        for value in values
    }

    def unseen(colour, low, high):
        cards = (Card(colour, value) for value in range(max(low + 1, 2), high))
        return sum(card.value for card in cards if card not in gone and card not in hand)

    def outlook(card):
        """The points that its expedition should reach from here, above the 20 that it costs."""
        held = sum(x.value for x in playable if x.colour == card.colour and x.value >= card.value)
        to_come = unseen(card.colour, card.value, 11) * 0.4 * len(game.deck) / 44
        return sum(mine[card.colour]) + held + to_come - 20

    def cost(card):
        """What playing it now gives up."""
        last = mine[card.colour][-1] if mine[card.colour] else 0
        lower = sum(x.value for x in playable if x.colour == card.colour and x.value < card.value)
        return lower + unseen(card.colour, last, card.value) * 0.5 * len(game.deck) / 44

    if begun and len(begun) >= turns:  # there is no time to wait for better cards
        return "play", min(begun[-turns:], key=cost)
    worthwhile = [
        card
        for card in playable
        if (mine[card.colour] and card.value)
        or (turns > 5 and outlook(card) > 6 * (not card.value))
    ]
    best = min(worthwhile, key=lambda card: (cost(card), card.value), default=None)
    if best and cost(best) <= 2:
        return "play", best

    def loss(card):
        """What discarding it costs this player, and gives the other."""
        theirs = game.expeditions[1 - me][card.colour]
        gift = card.value * (1 + theirs.count(WAGER)) * bool(theirs) * game.fits(card, 1 - me)
        use = card.value + 1 if card in begun or (card in playable and outlook(card) > -5) else 0
        return gift + use

    spare = min(sorted(hand), key=loss)
    return ("play", best) if best and cost(best) <= loss(spare) else ("discard", spare)
