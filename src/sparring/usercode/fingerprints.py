"""Checksums of a user's class or function, and of all of the user's own that it reaches.

Names of modules, places in files, comments and docstrings play no part, and neither does the rest
of a script. A library's code counts by its name alone.
"""

import dis
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from sparring.usercode.importing import is_library_file

_CONSTANTS = (type(None), bool, int, float, complex, str, bytes, range, Enum, np.generic, PurePath)
_MOST_OBJECTS, _DEEPEST = 100_000, 100


class Fingerprint(NamedTuple):
    code: int  # its instructions and constants, which only an edit changes
    data: int  # the lists, arrays and objects that it holds, which running it may change too


def fingerprint(thing: object) -> Fingerprint:
    survey = _Walk(set())
    survey.visit(thing, is_data=False, depth=0)
    walk = _Walk(survey.assigned)
    walk.visit(thing, is_data=False, depth=0)
    return Fingerprint(*walk.checksums)


class _Walk:
    def __init__(self, variables: set[str]) -> None:
        """`variables` are the names that the code assigns to, such as a counter's."""
        self._variables = variables
        self.assigned: set[str] = set()
        self.checksums = [0, 0]
        self._seen: dict[tuple[int, bool], object] = {}  # held, so that no id is used again

    def visit(self, thing: Any, is_data: bool, depth: int) -> None:
        if isinstance(thing, _CONSTANTS):
            self._add(thing, is_data)
        elif isinstance(thing, np.ndarray):
            self._add(thing.shape if thing.dtype.hasobject else zlib.crc32(thing.tobytes()), True)
        elif isinstance(thing, tuple) and depth < _DEEPEST:  # equal ones may or may not be shared
            for item in thing:
                self.visit(item, is_data, depth + 1)
        elif (id(thing), is_data) not in self._seen and depth < _DEEPEST:
            if is_data and len(self._seen) > _MOST_OBJECTS:
                return
            self._seen[id(thing), is_data] = thing
            for name, part, is_mutable in self._parts(thing, is_data):
                is_part_data = is_data or is_mutable or name in self._variables
                self._add(name, is_data or is_mutable)
                self.visit(part, is_part_data, depth + 1)

    def _add(self, constant: object, is_data: bool) -> None:
        self.checksums[is_data] = zlib.crc32(ascii(constant).encode(), self.checksums[is_data])

    def _parts(self, thing: Any, is_data: bool) -> Iterator[tuple[str, Any, bool]]:
        """Yield each part with its name, and whether it may change as the program runs."""
        if isinstance(thing, partial):
            yield "", (thing.func, thing.args, *sorted(thing.keywords.items())), False
        elif isinstance(thing, MethodType):
            yield "", (thing.__func__, thing.__self__), False
        elif isinstance(thing, property):
            yield "", (thing.fget, thing.fset), False
        elif isinstance(thing, FunctionType) and not is_library_file(thing.__code__.co_filename):
            parts = self._function_parts(thing, is_data)
            yield from ((name, part, False) for name, part in parts)
        elif isinstance(thing, type):
            yield from ((name, part, False) for name, part in _parts_of_class(thing))
        elif isinstance(thing, ModuleType):
            return  # what is used of it is visited by name
        elif isinstance(thing, Mapping):
            yield from (("", item, True) for item in list(thing.items()))
        elif isinstance(thing, set | frozenset):
            yield "", tuple(sorted(map(_without_address, thing))), isinstance(thing, set)
        elif isinstance(thing, list):
            yield "", tuple(thing), True
        elif (wrapped := _wrapped_by(thing)) is not None:
            yield "", wrapped, False
        elif callable(thing) and hasattr(thing, "__qualname__"):
            yield "", thing.__qualname__, False
        elif _is_own(type(thing)):
            yield "", type(thing), False
            yield "", getattr(thing, "__dict__", None), True
        else:
            yield "", _without_address(thing), True

    def _function_parts(self, function: FunctionType, is_data: bool) -> Iterator[tuple[str, Any]]:
        code, names = function.__code__, dict[str, None]()
        for operation, argument in _instructions(code):
            self._add((operation, argument), is_data)
            if operation.startswith(("STORE_GLOBAL", "STORE_ATTR", "STORE_DEREF")):
                self.assigned.add(argument)
            if operation.startswith(("LOAD_GLOBAL", "LOAD_NAME", "LOAD_ATTR", "LOAD_METHOD")):
                names[argument] = None
        yield "", (function.__defaults__, *(function.__kwdefaults__ or {}).items())
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        used = {name: _content_of(cell) for name, cell in cells}
        used |= {name: function.__globals__[name] for name in names if name in function.__globals__}
        found = list(used.items())
        for name, value in found:  # it grows, so that `package.module.NAME` is followed
            if isinstance(value, ModuleType) and _is_own(value):
                members = ((key, vars(value)[key]) for key in names if key in vars(value))
                found += [pair for pair in members if not any(pair[1] is x for _, x in found)]
            elif not name.startswith("__"):
                yield name, value


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    for instruction in dis.get_instructions(code):
        operation, argument = instruction.opname, instruction.argval
        if isinstance(argument, CodeType):
            yield from _instructions(argument)
        elif isinstance(argument, frozenset):
            yield operation, sorted(map(repr, argument))
        elif operation not in ("NOP", "EXTENDED_ARG"):
            yield operation, argument


def _parts_of_class(kind: type) -> Iterator[tuple[str, Any]]:
    if not _is_own(kind):
        yield "", kind.__qualname__
        return
    yield "", kind.__bases__
    for name, member in sorted(vars(kind).items()):
        # Python and libraries add such members of their own, at times only once it is used.
        if not name.startswith(("__", "_abc_")) or isinstance(member, FunctionType):
            yield name, member


def _is_own(thing: type | ModuleType) -> bool:
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__)
    if module is None or module.__name__ == "__main__":
        return True
    place = vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), "")
    return bool(place) and not is_library_file(place)


def _wrapped_by(thing: Any) -> Any:
    """Return the function behind a decorator, Numba's among them."""
    if isinstance(thing, staticmethod | classmethod):
        return thing.__func__
    own = getattr(thing, "__dict__", {})
    return next((own[x] for x in ("py_func", "__wrapped__", "func") if callable(own.get(x))), None)


def _content_of(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not yet assigned
        return None


def _without_address(thing: object) -> str:
    return re.sub(r"0x[0-9a-fA-F]+", "", repr(thing))
