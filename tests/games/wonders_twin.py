"""Paying and scoring in 7 Wonders, done slowly from the data files by trying everything."""

import tomllib
from collections import Counter
from itertools import product
from pathlib import Path
from typing import NamedTuple

import sparring
from sparring.games.builtin.wonders.pieces import BOARD_NAMES, CARD_NAMES, DEFEAT, STAGE
from sparring.games.builtin.wonders.state import WAR

FOLDER = Path(sparring.__file__).parent / "games/builtin/wonders"
DECKS = tomllib.loads((FOLDER / "cards.toml").read_text())
CARDS = {name: card for deck in DECKS.values() for name, card in deck.items()}
BOARDS = tomllib.loads((FOLDER / "boards.toml").read_text())


class City(NamedTuple):
    start: str
    cards: dict
    stages: list
    stages_to_come: list
    coins: int
    war: int
    defeats: int

    @property
    def pieces(self):
        return [*self.cards.values(), *self.stages]

    def count(self, thing):
        others = {"stage": len(self.stages), "defeat": self.defeats}
        return others.get(thing, sum(card["colour"] == thing for card in self.cards.values()))

    def sources(self, for_sale):
        """For each unit, the resources that it can be."""
        pieces = [p for p in self.pieces if not for_sale or p.get("colour") in ("brown", "grey")]
        fixed = [unit for piece in pieces for unit in piece.get("makes", "")]
        return [self.start, *fixed, *(p["makes_one"] for p in pieces if "makes_one" in p)]


def around(game, seat):
    """The cities that matter to a seat, by place."""

    def city(seat):
        name, side = BOARD_NAMES[game.board[seat]].split()
        stages, done = BOARDS[name][side], game.counts[seat, STAGE]
        cards = {n: CARDS[n] for n, has in zip(CARD_NAMES, game.built[seat], strict=True) if has}
        numbers = game.coins[seat], game.fixed_points[seat, WAR], game.counts[seat, DEFEAT]
        return City(BOARDS[name]["start"], cards, stages[:done], stages[done:], *map(int, numbers))

    steps = {"self": 0, "left": 1, "right": -1}
    return {place: city((seat + step) % game.seats) for place, step in steps.items()}


def least_price(cities, piece):
    own = cities["self"]
    if any(name in own.cards for name in piece.get("chain", ())):
        return 0
    offers = [(source, 0) for source in own.sources(for_sale=False)]
    for side in ("left", "right"):
        deals = [
            p["discount"] for p in own.pieces if side in p.get("discount", {}).get("sides", ())
        ]
        cheap = "".join(deal["on"] for deal in deals)
        offers += [(s, 1 if s[0] in cheap else 2) for s in cities[side].sources(for_sale=True)]

    def cheapest(needs, offers):
        if not needs:
            return 0
        prices = [float("inf")]
        for offer in {offer for offer in offers if needs[0] in offer[0]}:
            at = offers.index(offer)
            prices.append(offer[1] + cheapest(needs[1:], offers[:at] + offers[at + 1 :]))
        return min(prices)

    return piece.get("coin_cost", 0) + cheapest(piece.get("cost", ""), offers)


def paid_per(cities, piece, unit):
    per = piece.get("per", {})
    things = (cities[place].count(thing) for place in per.get("at", ()) for thing in per["count"])
    return per.get(unit, 0) * sum(things)


def score(cities):
    own, copies = cities["self"], [{}]
    if any(stage.get("power") == "copy_guild" for stage in own.stages):
        theirs = [*cities["left"].cards.values(), *cities["right"].cards.values()]
        copies += [card for card in theirs if card["colour"] == "purple"]
    return max(_score_of(cities, [*own.pieces, copy]) for copy in copies)


def _score_of(cities, pieces):
    kinds = ("compass", "gear", "tablet")
    symbols = [kinds if p["science"] == "any" else [p["science"]] for p in pieces if "science" in p]
    tallies = ([Counter(chosen)[kind] for kind in kinds] for chosen in product(*symbols))
    science = max(sum(n * n for n in tally) + 7 * min(tally) for tally in tallies)
    points = sum(piece.get("vp", 0) + paid_per(cities, piece, "vp") for piece in pieces)
    return points + science + cities["self"].war + cities["self"].coins // 3
