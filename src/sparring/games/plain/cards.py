"""Reading playing cards, however a game writes them: as pairs, objects, or names such as "10H".

A deck is plain JSON. Its cards are numbered suit by suit, from the lowest rank.

suits, ranks  their labels
suit_first    whether a card gives its suit before its rank
split         the length of the first part of a card's name, or minus that of the last. Else 0
"""

from collections.abc import Callable
from enum import Enum
from itertools import chain
from typing import Any

from sparring.games.plain.values import as_dict, as_list, form_of, is_constant, text_of

_MOST_RESULTS = 20_000

Marks = tuple[list[int], list[int], list[float]]
"""The inputs that 1 is added to, and then those that are set to numbers, with the numbers."""


def label_of(value: Any) -> str:
    return value if isinstance(value, str) and not isinstance(value, Enum) else text_of(value)


def pieces_of(value: Any) -> list[Any] | None:
    """Return what a value is made of, in order, or None if it is a single one."""
    if isinstance(value, str) and not isinstance(value, Enum):
        words = [word for word in value.split() if word != "of"]
        return words if len(words) > 1 else None
    match form_of(value):
        case "list":
            return list(as_list(value))
        case "set":
            return sorted(value, key=text_of)
        case "dict":
            return list(as_dict(value).values())
    return None


class Deck:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.stored, self._split = stored, stored["split"]
        self.suits = {label: number for number, label in enumerate(stored["suits"])}
        self.ranks = {label: number for number, label in enumerate(stored["ranks"])}
        self.size = len(self.suits) * len(self.ranks)

    def take_apart(self, value: Any) -> tuple[list[int], list[str]]:
        """Return the cards within a value, and the labels of all else in it."""
        if (pieces := pieces_of(value)) is None:
            label, split = label_of(value), self._split
            card = self._card(label[:split], label[split:]) if split else None
            return ([], [label]) if card is None else ([card], [])
        cards, others, at = list[int](), list[str](), 0
        while at < len(pieces):
            if (card := self._paired(pieces[at : at + 2])) is not None:
                cards, at = [*cards, card], at + 2
            else:
                more_cards, more_others = self.take_apart(pieces[at])
                cards, others, at = cards + more_cards, others + more_others, at + 1
        return cards, others

    def card_in(self, item: Any, suit: int | None = None) -> tuple[int | None, str]:
        """Return an item's one card, and a text for the rest. In a suit's pile, a rank will do."""
        if suit is not None and (rank := self.ranks.get(label_of(item))) is not None:
            return suit * len(self.ranks) + rank, ""
        cards, others = self.take_apart(item)
        return (cards[0], " ".join(others)) if len(cards) == 1 else (None, "")

    def _paired(self, pieces: list[Any]) -> int | None:
        if len(pieces) < 2 or self._split or any(form_of(x) != "value" for x in pieces):
            return None
        return self._card(*map(label_of, pieces))

    def _card(self, first: str, second: str) -> int | None:
        suit, rank = (first, second) if self.stored["suit_first"] else (second, first)
        if suit not in self.suits or rank not in self.ranks:
            return None
        return self.suits[suit] * len(self.ranks) + self.ranks[rank]


class _Remembered(dict[Any, Any]):
    """A function's latest results, for arguments that cannot change."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __missing__(self, key: Any) -> Any:
        result = self.function(key)
        if len(self) >= _MOST_RESULTS:
            self.clear()
        if is_constant(key):
            self[key] = result
        return result

    def of_each(self, keys: Any) -> list[Any]:
        try:
            return list(map(self.__getitem__, keys))
        except TypeError:  # they have no hash
            return list(map(self.function, keys))


class CardPlanes:
    """One part of an observation as planes with a number for each card, by a `cards` schema.

    The planes are the counts, those for each of the `tags`, the last few cards (`ends`), the first
    card if there are several ends, and with `depth`, 1 over each card's distance from the end.
    One more input counts the items that are no cards.
    """

    def __init__(self, schema: dict[str, Any], first: int = 0) -> None:
        self._deck, self._holder, self._first = Deck(schema["deck"]), schema["holder"], first
        self._tags = {tag: number for number, tag in enumerate(schema["tags"], 1)}
        self._ends, self._has_depth = schema["ends"], schema["depth"]
        planes = 1 + len(self._tags) + self._ends + (self._ends > 1) + self._has_depth
        self.size = planes * self._deck.size + 1
        self._stray = first + self.size - 1
        self._by_item, self._by_pile = _Remembered(self._inputs_of), _Remembered(self._marks_of)

    def write(self, value: Any, ones: list[int], places: list[int], numbers: list[float]) -> None:
        """Add to the three lists of `Marks`."""
        if self._holder == "piles":
            piles = [
                (key, tuple(pile if type(pile) is list else items_in(pile, self._deck)))
                for key, pile in piles_in(value)
                if type(pile) is not list or pile
            ]
            marks = self._by_pile.of_each(piles)
        elif self._holder == "one":
            marks = [self._marks(self._by_item.of_each([] if value is None else [value]))]
        else:
            items = value if form_of(value) == "set" else as_list(value)
            marks = [self._marks(self._by_item.of_each(items))]
        for own_ones, own_places, own_numbers in marks:
            ones += own_ones
            if own_places:
                places += own_places
                numbers += own_numbers

    def _inputs_of(self, item: Any, suit: int | None = None) -> list[int]:
        """Return an item's input among the counts, and then any for its tag."""
        card, tag = self._deck.card_in(item, suit)
        if card is None:
            return [self._stray]
        planes = [0, self._tags[tag]] if tag in self._tags else [0]
        return [self._first + plane * self._deck.size + card for plane in planes]

    def _marks_of(self, pile: tuple[Any, tuple[Any, ...]]) -> Marks:
        suit = self._deck.suits.get(label_of(pile[0]))
        return self._marks([self._inputs_of(item, suit) for item in pile[1]])

    def _marks(self, by_item: list[list[int]]) -> Marks:
        ones, size = list(chain.from_iterable(by_item)), self._deck.size
        if not (self._ends and (cards := [x[0] for x in by_item if x[0] != self._stray])):
            return ones, [], []
        ends = [*cards[: -self._ends - 1 : -1], *[None] * (self._ends - len(cards))]
        ends += cards[:1] if self._ends > 1 else []
        planes = enumerate(ends, 1 + len(self._tags))
        ones += [card + plane * size for plane, card in planes if card is not None]
        depths = dict(zip(cards, range(len(cards), 0, -1), strict=True)) if self._has_depth else {}
        places = [card + self.size - 1 - size for card in depths]
        return ones, places, [1 / depth for depth in depths.values()]


def items_in(pile: Any, deck: Deck) -> list[Any]:
    """Return the items of a pile, which may also be only its top card, or None."""
    if not is_collection(pile, deck):
        return [] if pile is None else [pile]
    return list(pile if form_of(pile) == "set" else as_list(pile))


def piles_in(value: Any) -> Any:
    """Return each pile with the key of its suit."""
    if type(value) is dict:
        return value.items()
    return as_dict(value).items() if form_of(value) == "dict" else enumerate(as_list(value))


def is_collection(value: Any, deck: Deck) -> bool:
    """Return whether it is a list or a set of things, and not itself a card."""
    if type(value) is list or (form := form_of(value)) == "set":
        return True
    if form != "list":
        return False
    are_single = all(pieces_of(item) is None for item in as_list(value))
    return not (are_single and not deck.stored["split"] and deck.take_apart(value)[0])
