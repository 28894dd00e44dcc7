"""Finding a game's deck from its random games, and the parts of its observation that hold cards."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum
from itertools import chain, pairwise
from typing import Any

from sparring.games.plain.cards import Deck, is_collection, items_in, label_of, pieces_of, piles_in
from sparring.games.plain.parts import Parts, size_of
from sparring.games.plain.values import form_of, is_number, parts_in, text_of
from sparring.games.plain.writers import Inputs

_SUITS, _RANKS, _FEWEST_CARDS = range(2, 9), range(4, 25), 12
_FULL_ENOUGH, _NEARLY_ALWAYS = 0.7, 0.9
_MOST_TAGS, _SHORT_PILE, _MOST_USES, _WIDEST_ITEM = 8, 4, 3, 24
_LONGEST_NAME, _MOST_SAMPLES = 12, 1500
_FACES = {"T": 10, "J": 11, "JACK": 11, "Q": 12, "QUEEN": 12, "K": 13, "KING": 13}
_FACES |= {"A": 14, "ACE": 14}

Pairs = dict[tuple[str, str], tuple[Any, Any]]
"""Two values that lie side by side, by their labels."""


def find_deck(moves: Sequence[Any], played: Sequence[tuple[Any, Any]]) -> Deck | None:
    """`played` has some of the `moves`, each with what its mover saw before it."""
    found: dict[tuple[int, Hashable], Pairs] = defaultdict(dict)
    for move in moves:
        for place, one, other in _neighbours(move, ()):
            found[place][label_of(one), label_of(other)] = one, other
    full = [(_without_strays(pairs), split) for (split, _), pairs in found.items()]
    for pairs, split in sorted(full, key=lambda each: -len(each[0])):
        if (deck := _deck_of(pairs, split)) and _are_held(deck, played):
            return deck
    return None


def _neighbours(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[Any, Any, Any]]:
    """Yield each two values that may be a suit and a rank, with how and where they were found."""
    if (pieces := pieces_of(value)) is None:
        if type(value) is str and 1 < len(value) <= _LONGEST_NAME:
            yield from (((split, ()), value[:split], value[split:]) for split in (1, -1))
        return
    for at, pair in enumerate(pairwise(pieces)):
        if all(pieces_of(x) is None for x in pair):
            yield (0, (*path, at)), *pair
    for piece in pieces:
        yield from _neighbours(piece, (*path, "within"))


def _without_strays(pairs: Pairs) -> Pairs:
    """Drop what has few partners, such as a joker or the word "pass"."""
    while pairs:
        firsts, seconds = (Counter(labels) for labels in zip(*pairs, strict=True))
        fewest = [max(max(counts.values()) / 2, 2) for counts in (firsts, seconds)]
        kept = {
            (one, other): values
            for (one, other), values in pairs.items()
            if firsts[one] >= fewest[0] and seconds[other] >= fewest[1]
        }
        if len(kept) == len(pairs):
            break
        pairs = kept
    return pairs


def _deck_of(pairs: Pairs, split: int) -> Deck | None:
    if len(pairs) < _FEWEST_CARDS:
        return None
    firsts, seconds = ({key[n]: values[n] for key, values in pairs.items()} for n in (0, 1))
    are_numbers = [all(map(is_number, each.values())) for each in (firsts, seconds)]
    suit_first = are_numbers[1] if sum(are_numbers) == 1 else len(firsts) <= len(seconds)
    suits, ranks = (firsts, seconds) if suit_first else (seconds, firsts)
    is_a_board = all(are_numbers) and len(suits) == len(ranks)
    is_full = len(pairs) >= _FULL_ENOUGH * len(suits) * len(ranks)
    if is_a_board or not (is_full and len(suits) in _SUITS and len(ranks) in _RANKS):
        return None
    rising = sorted(ranks, key=lambda label: (_height(ranks[label]), label))
    return Deck({"suits": sorted(suits), "ranks": rising, "suit_first": suit_first, "split": split})


def _height(rank: Any) -> float:
    """Guess where a rank stands. A wrong order only makes the game harder to learn."""
    if isinstance(rank, Enum) and not is_number(rank):
        return list(type(rank)).index(rank)
    if is_number(rank) or str(rank).isdecimal():
        return float(rank)
    return _FACES.get(str(rank).upper(), -1)


def _are_held(deck: Deck, played: Sequence[tuple[Any, Any]]) -> bool:
    """Return whether players see the cards that they play, as they would not see an empty cell."""
    held = [
        set(cards) <= set(_cards_seen(deck, view))
        for move, view in played[:: len(played) // 50 + 1]
        if (cards := deck.take_apart(move)[0])
    ]
    return bool(held) and sum(held) >= _NEARLY_ALWAYS * len(held)


def _cards_seen(deck: Deck, value: Any) -> Iterator[int | None]:
    for key, pile in piles_in(value) if _has_piles(deck, value) else ():
        suit = deck.suits[label_of(key)]
        yield from (deck.card_in(item, suit)[0] for item in items_in(pile, deck))
    if form_of(value) == "dict" or is_collection(value, deck):
        for part in parts_in(value):
            yield from _cards_seen(deck, part)
    yield deck.card_in(value)[0]


def _has_piles(deck: Deck, value: Any) -> bool:
    if form_of(value) != "dict" and not (type(value) is list and len(value) == len(deck.suits)):
        return False
    return all(label_of(key) in deck.suits for key, _ in piles_in(value))


def cards_schema(deck: Deck, values: Sequence[Any]) -> dict[str, Any] | None:
    """Return a schema for what one place of the observation held, if that was cards alone."""
    values = [x for x in values[:: len(values) // _MOST_SAMPLES + 1] if x is not None]
    piles: list[tuple[int | None, Any]]
    if all(_has_piles(deck, value) for value in values):
        piles = [(deck.suits[label_of(key)], x) for value in values for key, x in piles_in(value)]
        if schema := _schema_of_piles(deck, "piles", piles):
            return schema
    are_collections = {is_collection(value, deck) for value in values}
    if len(are_collections) != 1:
        return None
    holder = "items" if are_collections.pop() else "one"
    return _schema_of_piles(deck, holder, [(None, value) for value in values])


def _schema_of_piles(
    deck: Deck, holder: str, piles: list[tuple[int | None, Any]]
) -> dict[str, Any] | None:
    held: dict[tuple[int | None, str], tuple[int, str]] = {}
    rows, ranks = [], len(deck.ranks)
    for suit, pile in piles:
        row = []
        for item in items_in(pile, deck):
            if (key := (suit, text_of(item))) not in held:
                card, tag = deck.card_in(item, suit)
                if card is None or suit not in (None, card // ranks) or _holds_more(deck, item):
                    return None
                held[key] = card, tag
            row.append(held[key][0])
        if form_of(pile) == "list" and is_collection(pile, deck):
            rows.append(row)
    cards, tags = {card for card, _ in held.values()}, sorted({tag for _, tag in held.values()})
    is_tagged = len(set(held.values())) > len(cards)  # else a card settles the rest, as its points
    if len({card % ranks for card in cards}) < _FULL_ENOUGH * ranks:
        return None  # a few small numbers are no cards
    if is_tagged and (holder == "one" or len(tags) > _MOST_TAGS):
        return None
    longest = 0 if _are_sorted(rows, ranks) else max(map(len, rows))
    order = {"ends": longest if longest <= _SHORT_PILE else 1, "depth": longest > _SHORT_PILE}
    return {
        "kind": "cards",
        "deck": deck.stored,
        "holder": holder,
        "tags": tags * is_tagged,
    } | order


def _holds_more(deck: Deck, item: Any) -> bool:
    """Return whether an item is more than a card with a label or two, such as a hand of one."""
    inner = chain([item], pieces_of(item) or ())
    return any(type(x) in (list, set, frozenset) for x in inner)


def _are_sorted(rows: list[list[int]], ranks: int) -> bool:
    """Return whether the cards always come in one order, which then says nothing."""
    in_order = {pair for row in rows for pair in pairwise(row) if pair[0] != pair[1]}
    if any((other, one) in in_order for one, other in in_order):
        return False
    return len(in_order) >= ranks or all(len(row) < 2 for row in rows)


def beside_the_cards(deck: Deck, inputs: Inputs, parts: Parts, moves: Sequence[Any]) -> Any:
    """Find the other inputs that belong to a suit or a rank, and the uses that a card can have."""
    by_key = [*(container.items for container in inputs.containers), *inputs.choices]
    return {
        "by_suit": _inputs_for(deck.suits, by_key, set(inputs.cards)),
        "by_rank": _inputs_for(deck.ranks, inputs.choices, set(inputs.cards)),
        "uses": _uses_of_a_card(deck, parts, moves),
    }


def _inputs_for(labels: Sequence[str] | Any, by_key: list[Any], taken: set[int]) -> list[list[int]]:
    """Return a row of inputs for each label, from all that is keyed by those labels."""
    rows: list[list[int]] = [[] for _ in labels]
    for items in by_key:
        keys = {text.strip("'"): text for text in items if text != "None"}
        if keys.keys() == set(labels):
            spans = [list(items[keys[label]]) for label in labels]
            is_even = len(set(map(len, spans))) == 1 and len(spans[0]) <= _WIDEST_ITEM
            if is_even and taken.isdisjoint(spans[0]):
                taken.update(spans[0])
                rows = [row + span for row, span in zip(rows, spans, strict=True)]
    return rows


def _uses_of_a_card(deck: Deck, parts: Parts, moves: Sequence[Any]) -> list[int]:
    """Return the parts that say what is done with a card, such as to play it or to discard it."""
    by_card = defaultdict(list)
    for move in moves:
        if len(cards := deck.take_apart(move)[0]) == 1:
            by_card[cards[0]].append(set(parts.of(move)))
    few = set(range(parts.first_letter))  # the kinds
    for role, first in zip(parts.roles, parts.firsts, strict=True):
        if 1 < size_of(role) <= _MOST_USES:
            few.update(range(first, first + size_of(role)))
    differing = [set.union(*own) - set.intersection(*own) for own in by_card.values()]
    counts = Counter(chain.from_iterable(differing))
    return sorted(x for x in few if counts[x] >= _FULL_ENOUGH * len(by_card))
