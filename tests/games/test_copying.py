"""The quick copier, against `copy.deepcopy`."""

import copy
import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sparring.games.adapters.copying import Copier


class Card(NamedTuple):
    suit: str
    marks: object


@dataclass
class Box:
    held: object = field(default_factory=list)


def random_thing(rng, made, depth):
    """Containers of every kind, which now and then hold the very same thing twice."""
    if not depth or rng.random() < 0.2:
        return rng.choice([0, "a", None, (1, 2), Card("hearts", 3), *made[-3:]])
    items = [random_thing(rng, made, depth - 1) for _ in range(rng.randrange(4))]
    by_key = dict(zip([1, (0, 1), Card("clubs", 2)], items, strict=False))
    kinds = [list(items), tuple(items), deque(items, 5), by_key, defaultdict(list, by_key)]
    kinds += [Counter("aab"), {(0, 0), 1}, frozenset({2}), Card("spades", items), Box(items)]
    made.append(rng.choice([*kinds, bytearray(2)]))
    return made[-1]


def changeables_in(thing):
    """List all that can change, in order, and as often as it is reached."""
    if isinstance(thing, dict):
        parts = thing.values()
    else:
        parts = [thing.held] if isinstance(thing, Box) else ()
        parts = thing if isinstance(thing, list | tuple | deque) else parts
    is_fixed = isinstance(thing, int | str | tuple | frozenset | None)
    return [thing] * (not is_fixed) + [x for part in parts for x in changeables_in(part)]


def sharing_in(thing):
    ids = list(map(id, changeables_in(thing)))
    return list(map(ids.index, ids))


def test_a_copy_is_what_deepcopy_makes_and_shares_nothing_that_can_change():
    copier = Copier(0)
    for seed in range(300):
        original = Box(random_thing(random.Random(seed), [], 4))
        new, twin = copier.copy_again(copier.copy(original)), copy.deepcopy(original)
        assert repr(new) == repr(twin) and sharing_in(new) == sharing_in(twin)
        assert {*map(id, changeables_in(new))}.isdisjoint(map(id, changeables_in(original)))


def test_arrays_are_copied_with_the_objects_in_them():
    original = Box([np.zeros(2), np.array([[], [1]], object)])
    numbers, lists = Copier(0).copy(original).held
    numbers += 1
    lists[0].append(1)
    assert original.held[0].tolist() == [0, 0] and original.held[1].tolist() == [[], [1]]
