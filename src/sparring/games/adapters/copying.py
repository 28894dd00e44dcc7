"""Copying a game's objects for a search or a bot: quickly, and with other luck than its own."""

import copy
import random
from collections.abc import Callable, Collection
from enum import Enum
from functools import cache
from itertools import chain
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any, Self

import gymnasium
import numpy as np

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_NEVER_CHANGED = (Enum, type, np.generic, gymnasium.Space, FunctionType, ModuleType)
# The types whose values are shared. It grows as subclasses of those above are met.
_shared: set[type] = {type(None), bool, int, float, complex, str, bytes, range}
_TUPLES, _LISTS = {tuple}, {list}
_are_shared = _shared.issuperset


class Luck(random.Random):
    """The generator that all the copies in one search share. It notes when it is drawn from."""

    was_drawn = False
    order: Callable[[Any], str] | None = None  # to put things in, before it draws from them

    def shuffle(self, x: Any) -> None:
        if self.order and isinstance(x, list):
            x.sort(key=self.order)
        super().shuffle(x)

    def sample(self, population: Any, k: int, *, counts: Any = None) -> list[Any]:
        if self.order and counts is None:
            population = sorted(population, key=self.order)
        return super().sample(population, k, counts=counts)

    def random(self) -> float:
        self.was_drawn = True
        return super().random()

    def getrandbits(self, k: int, /) -> int:
        self.was_drawn = True
        return super().getrandbits(k)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self


_RANDOMS = {random.Random, Luck}


class Copier:
    """Does what `copy.deepcopy` does, several times faster, but swaps every random generator."""

    def __init__(self, seed: int) -> None:
        self.luck, self._bits = Luck(seed), np.random.PCG64(seed)
        self._swaps = self.luck, np.random.Generator(self._bits), np.random.RandomState(self._bits)
        self._has_numpy_luck, self._seen_bits = False, self._bits.state

    def copy(self, game: Any) -> Any:
        # Known from the start, in case `deepcopy` meets one first, within some other object.
        held = getattr(game, "__dict__", {}).values()
        return self._copy(game, {id(x): self.luck for x in held if type(x) in _RANDOMS})

    def copy_again(self, game: Any) -> Any:
        """Copy one of its own copies, whose generators are swapped already."""
        return self._copy(game, {})

    def was_drawn_from(self) -> bool:
        """Return whether any copy has drawn luck since the last call."""
        was_drawn, self.luck.was_drawn = self.luck.was_drawn, False
        if self._has_numpy_luck and (state := self._bits.state) != self._seen_bits:
            was_drawn, self._seen_bits = True, state
        return was_drawn

    def _copy(self, thing: Any, memo: dict[int, Any]) -> Any:
        kind: Any = type(thing)
        if kind in _shared:
            return thing
        if (new := memo.get(id(thing))) is not None:
            return new
        if kind is list:
            new = memo[id(thing)] = thing[:]
            if _are_shared(kinds := set(map(type, thing))):
                return new
            if kinds == _LISTS and _are_shared(map(type, chain.from_iterable(thing))):  # a board
                new[:] = map(memo.setdefault, map(id, thing), map(list.copy, thing))
            else:
                new[:] = [self._copy(item, memo) for item in thing]
        elif kind is dict:
            new = memo[id(thing)] = {}
            if _are_constants(thing):
                self._fill(new, thing, memo)
            else:
                new.update((self._copy(k, memo), self._copy(x, memo)) for k, x in thing.items())
        elif kind in (tuple, set, frozenset):
            items = thing if _are_constants(thing) else [self._copy(x, memo) for x in thing]
            new = memo[id(thing)] = kind(items)
        elif _is_ordinary(kind):
            new = memo[id(thing)] = object.__new__(kind)
            self._fill(new.__dict__, thing.__dict__, memo)
        else:
            new = self._copy_other(thing, memo)
        return new

    def _fill(self, new: dict[Any, Any], old: dict[Any, Any], memo: dict[int, Any]) -> None:
        new.update(old)
        for key, item in old.items():
            if type(item) not in _shared:
                new[key] = self._copy(item, memo)

    def _copy_other(self, thing: Any, memo: dict[int, Any]) -> Any:
        for kind, swap in zip(_GENERATORS, self._swaps, strict=True):
            if isinstance(thing, kind):
                self._has_numpy_luck |= swap is not self.luck
                return swap
        if isinstance(thing, MethodType | BuiltinMethodType) and thing.__self__ is not None:
            return getattr(self._copy(thing.__self__, memo), thing.__name__)
        if isinstance(thing, _NEVER_CHANGED):
            _shared.add(type(thing))
            return thing
        return copy.deepcopy(thing, memo)


def _are_constants(items: Collection[Any]) -> bool:
    """Return whether they are all shared values, or else all flat tuples, such as places."""
    kinds = set(map(type, items))
    return _are_shared(map(type, chain.from_iterable(items)) if kinds == _TUPLES else kinds)


@cache
def _is_ordinary(kind: Any) -> bool:
    """Return whether all that an instance holds is in its `__dict__`.

    Its way of being pickled plays no part: PettingZoo's games unpickle as new ones.
    """
    if kind.__new__ is not object.__new__ or issubclass(kind, (*_NEVER_CHANGED, *_GENERATORS)):
        return False
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    return bool(kind.__dictoffset__) and not has_slots and not hasattr(kind, "__deepcopy__")
