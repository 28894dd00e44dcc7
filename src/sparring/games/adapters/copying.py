"""Copying a game's objects for a search or a bot: quickly, and with other luck than its own."""

import copy
import io
import operator
import random
import sys
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache, partial
from itertools import chain
from types import BuiltinMethodType, CellType, FunctionType, MethodType, ModuleType
from typing import Any, Self

import numpy as np

from sparring.runtime.errors import GameError

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_RESOURCES = (io.IOBase, type(threading.Lock()), type(threading.RLock()))  # such as an open log
_NEVER_CHANGED = (Enum, type, np.generic, *_RESOURCES)
# The types whose values are shared. It grows as subclasses of those above are met.
_shared: set[type] = {type(None), bool, int, float, complex, str, bytes, range}
_ONLY_TUPLES, _ONLY_LISTS = {tuple}, {list}
_are_shared, _flat = _shared.issuperset, chain.from_iterable
_MOST_KEPT = 100_000
_DEEPEST_CALLS = 100_000  # for a history that is kept as a chain of links

Memo = dict[int, Any]
"""The copies made so far, by the ids of their originals."""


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
    """Does what `copy.deepcopy` does, several times faster, but swaps every random generator.

    It also copies what a lambda has closed over.
    """

    def __init__(
        self, seed: int, constants: Mapping[int, Any] | None = None, luck: Luck | None = None
    ) -> None:
        """`constants` are objects, by their ids, that copies share with the original."""
        self.luck, self._seed, self._constants = luck or Luck(seed), seed, constants or {}
        self._bits: np.random.PCG64 | None = None  # made only for a game with NumPy's luck
        self._seen_bits: Any = None
        # The ids of all that copies share. Holding those objects keeps their ids from being reused.
        self._kept, self._held = set(self._constants), list[Any]()

    def copy(self, game: Any) -> Any:
        # Known from the start, in case `deepcopy` meets one first, within some other object.
        held = getattr(game, "__dict__", {}).values()
        return self._whole(
            game, {id(x): self._generator_for(x) for x in held if type(x) in _RANDOMS}
        )

    def copy_again(self, game: Any) -> Any:
        """Copy one of its own copies, whose generators are swapped already."""
        return self._whole(game, {})

    def reseed(self, seed: int) -> None:
        """Start afresh the luck of all its copies."""
        self.luck.seed(seed)
        if self._bits:
            self._bits.state = self._seen_bits = np.random.PCG64(seed).state

    def was_drawn_from(self) -> bool:
        """Return whether any copy has drawn luck since the last call."""
        was_drawn, self.luck.was_drawn = self.luck.was_drawn, False
        if self._bits and (state := self._bits.state) != self._seen_bits:
            was_drawn, self._seen_bits = True, state
        return was_drawn

    def _generator_for(self, real: Any) -> Any:
        if isinstance(real, random.Random):
            return self.luck
        if not self._bits:
            bits = self._bits = np.random.PCG64(self._seed)
            self._numpy_luck = np.random.Generator(bits), np.random.RandomState(bits)
            self._seen_bits = bits.state
        return self._numpy_luck[isinstance(real, np.random.RandomState)]

    def _whole(self, game: Any, memo: Memo) -> Any:
        try:
            try:
                return self._copy(game, memo.copy())
            except RecursionError:
                return self._copy_deep(game, memo)
        except (TypeError, RecursionError, copy.Error) as error:
            raise GameError(
                f"The game's `{self._uncopyable_in(game)}` cannot be copied ({error}), and bots "
                "and searches play in copies. Keep the state of a game in data."
            ) from None

    def _copy_deep(self, game: Any, memo: Memo) -> Any:
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(max(usual, _DEEPEST_CALLS))
        try:
            return self._copy(game, memo)
        finally:
            sys.setrecursionlimit(usual)

    def _uncopyable_in(self, game: Any) -> str:
        for name, item in getattr(game, "__dict__", {}).items():
            try:
                self._copy_deep(item, {id(game): game})
            except (TypeError, RecursionError, copy.Error):
                return str(name)
        return "state"

    def _copy(self, thing: Any, memo: Memo) -> Any:
        if (kind := type(thing)) in _shared or (key := id(thing)) in self._kept:
            return thing
        if (new := memo.get(key)) is None:
            new = memo[key] = _ways[kind](self, thing, memo)
        return new

    def _are_kept(self, items: Collection[Any]) -> bool:
        """Return whether a copy may hold these very items."""
        return _are_shared(map(type, items)) or self._kept.issuperset(map(id, items))

    def _keep(self, thing: Any) -> Any:
        """Note something that never changes, so that it is not looked into again."""
        if len(self._held) < _MOST_KEPT:
            self._held.append(thing)
            self._kept.add(id(thing))
        return thing

    def _each(self, items: Collection[Any], memo: Memo) -> Iterable[Any]:
        if _ONLY_LISTS.issuperset(map(type, items)) and _are_shared(map(type, _flat(items))):
            return map(memo.setdefault, map(id, items), map(list.copy, items))  # such as a board
        return [item if type(item) in _shared else self._copy(item, memo) for item in items]

    def _copy_list(self, thing: list[Any], memo: Memo) -> list[Any]:
        new = memo[id(thing)] = thing[:]
        if not self._are_kept(thing):
            new[:] = self._each(thing, memo)
        return new

    def _copy_deque(self, thing: deque[Any], memo: Memo) -> deque[Any]:
        new = memo[id(thing)] = deque[Any](maxlen=thing.maxlen)
        new.extend(thing if self._are_kept(thing) else self._each(thing, memo))
        return new

    def _copy_set(self, thing: set[Any], memo: Memo) -> set[Any]:
        are_kept = self._are_kept(thing) or _are_flat_tuples(thing)
        return set(thing if are_kept else self._each(thing, memo))

    def _copy_dict(self, thing: dict[Any, Any], memo: Memo) -> dict[Any, Any]:
        new = memo[id(thing)] = dict.__new__(type(thing))
        if type(thing) is defaultdict:
            new.default_factory = self._copy(thing.default_factory, memo)  # type: ignore[attr-defined]
        if not (self._are_kept(thing) or _are_flat_tuples(thing)):
            keys, items = self._each(thing, memo), self._each(thing.values(), memo)
            dict.update(new, zip(keys, items, strict=True))
        elif self._are_kept(items := thing.values()):
            dict.update(new, thing)
        else:
            dict.update(new, zip(thing, self._each(items, memo), strict=True))
        return new

    def _copy_frozen(self, thing: Any, memo: Memo) -> Any:
        """Copy a tuple or a frozenset, unless nothing in it can change."""
        if self._are_kept(thing) or _are_the_same(items := list(self._each(thing, memo)), thing):
            return self._keep(thing)
        base: Any = tuple if isinstance(thing, tuple) else frozenset
        return base.__new__(type(thing), items)

    def _copy_object(self, thing: Any, memo: Memo) -> Any:
        kind: Any = type(thing)
        new = memo[id(thing)] = object.__new__(kind)
        (held := new.__dict__).update(thing.__dict__)
        for name, item in thing.__dict__.items():
            if type(item) not in _shared:
                held[name] = self._copy(item, memo)
        # A move that holds a frozen object does not get a copy of it either.
        is_fixed = _is_frozen(kind) and _are_the_same(held.values(), vars(thing).values())
        return self._keep(thing) if is_fixed else new

    def _copy_array(self, thing: np.ndarray, memo: Memo) -> np.ndarray:
        return self._copy_other(thing, memo) if thing.dtype.hasobject else thing.copy("K")

    def _copy_other(self, thing: Any, memo: Memo) -> Any:
        if isinstance(thing, _GENERATORS):
            return memo.setdefault(id(thing), self._generator_for(thing))
        if isinstance(thing, ModuleType):  # a program may hand a game `random` itself as its rng
            return self.luck if thing is random else thing
        if isinstance(thing, FunctionType):
            return self._copy_function(thing, memo)
        if isinstance(thing, MethodType):
            return MethodType(thing.__func__, self._copy(thing.__self__, memo))
        if isinstance(thing, BuiltinMethodType) and thing.__self__ is not None:
            return getattr(self._copy(thing.__self__, memo), thing.__name__)
        if type(thing) is partial:
            function, arguments = self._copy(thing.func, memo), self._copy(thing.args, memo)
            return partial(function, *arguments, **self._copy(thing.keywords, memo))
        if isinstance(thing, _NEVER_CHANGED):
            _shared.add(type(thing))
            return thing
        if self._constants and next(iter(self._constants)) not in memo:
            memo.update(self._constants)
        return copy.deepcopy(thing, memo)

    def _copy_function(self, function: FunctionType, memo: Memo) -> FunctionType:
        if not (function.__closure__ or function.__defaults__ or function.__kwdefaults__):
            return function
        old = function.__closure__ or ()
        unfilled = [cell for cell in old if id(cell) not in memo]  # functions may share cells
        cells = tuple(memo.setdefault(id(cell), CellType()) for cell in old)
        new = FunctionType(function.__code__, function.__globals__, function.__name__, None, cells)
        memo[id(function)], new.__dict__ = new, function.__dict__
        for cell in unfilled:
            with suppress(ValueError):  # it is not yet assigned
                memo[id(cell)].cell_contents = self._copy(cell.cell_contents, memo)
        new.__defaults__ = self._copy(function.__defaults__, memo)
        new.__kwdefaults__ = self._copy(function.__kwdefaults__, memo)
        return new


class _Ways(dict[type, Callable[[Copier, Any, Memo], Any]]):
    """How each type is copied."""

    def __missing__(self, kind: Any) -> Callable[[Copier, Any, Memo], Any]:
        way: Any = Copier._copy_object if _is_ordinary(kind) else Copier._copy_other
        is_tuple = issubclass(kind, tuple) and not kind.__dictoffset__
        return self.setdefault(kind, Copier._copy_frozen if is_tuple else way)


_ways = _Ways(dict.fromkeys((dict, Counter, defaultdict), Copier._copy_dict))
_ways.update({list: Copier._copy_list, deque: Copier._copy_deque, set: Copier._copy_set})
_ways.update({frozenset: Copier._copy_frozen, np.ndarray: Copier._copy_array})


def share_in_copies(kind: type) -> None:
    """Note a class whose instances never change."""
    _shared.add(kind)


def _are_flat_tuples(items: Collection[Any]) -> bool:
    """Return whether they are all tuples of shared values, such as places."""
    return _ONLY_TUPLES.issuperset(map(type, items)) and _are_shared(map(type, _flat(items)))


def _are_the_same(ours: Collection[Any], theirs: Collection[Any]) -> bool:
    return all(map(operator.is_, ours, theirs))


def _is_ordinary(kind: Any) -> bool:
    """Return whether all that an instance holds is in its `__dict__`.

    Its way of being pickled plays no part: PettingZoo's games unpickle as new ones.
    """
    if kind.__new__ is not object.__new__ or issubclass(kind, (*_NEVER_CHANGED, *_GENERATORS)):
        return False
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    return bool(kind.__dictoffset__) and not has_slots and not hasattr(kind, "__deepcopy__")


@cache
def _is_frozen(kind: Any) -> bool:
    return bool(getattr(getattr(kind, "__dataclass_params__", None), "frozen", False))
