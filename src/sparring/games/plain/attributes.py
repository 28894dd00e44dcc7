"""Naming the attribute behind a fault. Whether there is one is judged by play alone."""

import gc
import random
import zlib
from collections.abc import Iterator
from enum import Enum
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from sparring.games.plain.values import form_of, is_record, parts_in

_ATOMS = (type(None), int, float, complex, str, bytes, range, Enum, np.generic, type, ModuleType)
_MOST_NAMED = 3

Digests = dict[str, int]


def digests_of(game: Any, with_luck: bool = False) -> Digests:
    """Return a checksum of all that each attribute holds, with its sets in their own order."""

    def digest(value: Any) -> int:
        texts = []
        for thing in _held_by(value, game):
            if isinstance(thing, random.Random):
                texts.append(str(hash(thing.getstate()[1])) if with_luck else "")
            else:
                texts.append(repr(thing) if isinstance(thing, _ATOMS) else type(thing).__name__)
        return zlib.crc32(ascii(texts).encode())

    return {name: digest(value) for name, value in attributes_of(game).items()}


def differing(one: Digests, other: Digests) -> list[str]:
    return [name for name in one | other if one.get(name) != other.get(name)]


def tied_to(copy: Any, game: Any) -> list[str]:
    """Name the attributes of a copy that still lead to its original."""
    held = attributes_of(copy).items()
    return [name for name, value in held if any(x is game for x in _held_by(value, copy))]


def holding_shared_objects(game: Any, other: Any) -> list[str]:
    """Name the attributes that hold an object which another game holds too."""
    theirs = {id(x) for value in attributes_of(other).values() for x in _held_by(value, other)}
    return [
        name
        for name, value in attributes_of(game).items()
        if any(is_record(x) and id(x) in theirs for x in _held_by(value, game))
    ]


def quoted(names: list[str], otherwise: str = "its state") -> str:
    return " and ".join(f"`{name}`" for name in names[:_MOST_NAMED]) or otherwise


def attributes_of(game: Any) -> dict[str, Any]:
    """Return its own attributes, and the data that it takes from its class."""
    found = dict(getattr(game, "__dict__", {}))
    for name in (name for name in dir(game) if name not in found and not name.startswith("__")):
        member = getattr(type(game), name, None)
        is_slot = hasattr(member, "__objclass__") and hasattr(game, name)
        if is_slot or not hasattr(member, "__get__"):
            found[name] = getattr(game, name, None)
    return found


def _held_by(value: Any, game: Any) -> Iterator[Any]:
    """Yield all that it holds at any depth, without going through the game itself."""
    waiting, visited = [value], {id(game): game}
    while waiting:
        yield (thing := waiting.pop())
        if isinstance(thing, (*_ATOMS, random.Random)) or id(thing) in visited:
            continue
        if not isinstance(thing, tuple):  # equal ones may or may not be one object
            visited[id(thing)] = thing
        if isinstance(thing, FunctionType):
            waiting += thing.__closure__, thing.__defaults__
        elif isinstance(thing, MethodType):
            waiting.append(thing.__self__)
        else:
            waiting += parts_in(thing) if form_of(thing) else gc.get_referents(thing)
