"""Copies of a plain game, as a search or a bot gets them.

All the games of a class may share objects, such as two sides called RED and BLUE. Code may compare
those constants by identity, so a copy has to hold the very same ones.
"""

import dis
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

from sparring.games.adapters.copying import Copier, Luck
from sparring.games.plain.values import is_constant, is_record, parts_in, text_of

_MOST_VISITED = 50_000
_orders: dict[int, tuple[str, Any]] = {}  # by id, with the card, so that no id is used again


def copier_for(game: Any, seed: int, luck: Luck | None = None) -> Copier:
    kind: Any = type(game)
    return Copier(seed, constants_of(kind), luck)


def redeal(copy: Any, luck: Luck) -> None:
    """Call `resample` on a copy that draws from `luck`. Whatever that shuffles is sorted first.

    Any shuffle is fair, but only so does a seed give the same deal whatever was hidden.
    """
    luck.order = _order_of
    copy.resample(copy.player)
    luck.order, luck.was_drawn = None, False


def _order_of(card: Any) -> str:
    if known := _orders.get(id(card)):
        return known[0]
    text = text_of((card, getattr(card, "__dict__", None)))
    if is_constant(card):
        if len(_orders) >= _MOST_VISITED:
            _orders.clear()
        _orders[id(card)] = text, card
    return text


@cache
def constants_of(kind: type) -> dict[int, Any]:
    """Return, by their ids, the objects that the class's code reaches without any game."""
    visited: dict[int, Any] = {}  # which holds them, so that no id is used again
    waiting: list[Any] = [kind]
    while waiting and len(visited) < _MOST_VISITED:
        thing = waiting.pop()
        if id(thing) not in visited and not isinstance(thing, (kind, random.Random, str, int)):
            visited[id(thing)] = thing
            waiting += _reached_from(thing, kind.__module__.partition(".")[0])
    return {
        key: thing
        for key, thing in visited.items()
        if is_record(thing) or type(thing) in (object, FunctionType)
    }


def _reached_from(thing: Any, package: str) -> Iterator[Any]:
    if isinstance(thing, type | FunctionType) and not _is_authors(thing.__module__, package):
        return
    if isinstance(thing, type):
        yield from (*thing.__bases__, *vars(thing).values())
    elif isinstance(thing, FunctionType):
        yield from _named_by(thing)
    elif isinstance(thing, property):
        yield thing.fget
    elif not isinstance(thing, ModuleType):
        yield from parts_in(thing)
        yield type(thing)
        with suppress(AttributeError):  # as under a decorator
            yield object.__getattribute__(thing, "__wrapped__")


def _is_authors(module: str | None, package: str) -> bool:
    top, file = str(module).partition(".")[0], getattr(sys.modules.get(str(module)), "__file__", "")
    return top == package or not (top in sys.stdlib_module_names or "-packages" in str(file))


def _named_by(function: FunctionType) -> Iterator[Any]:
    yield function.__defaults__, function.__kwdefaults__
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is not yet assigned
            yield cell.cell_contents
    codes, named = [function.__code__], None
    for step in (step for code in codes for step in dis.get_instructions(code)):
        if isinstance(step.argval, CodeType):
            codes.append(step.argval)
        if step.opname == "LOAD_GLOBAL":
            named = function.__globals__.get(step.argval)
        elif isinstance(named, ModuleType) and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            named = vars(named).get(step.argval)
        else:
            named = None
        yield named
