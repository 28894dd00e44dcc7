"""Which parts of an outside game's observation an agent sees."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from gymnasium import Space, spaces

from sparring.games.spaces import MASK_KEY
from sparring.runtime.errors import SparringError


class Selection(NamedTuple):
    """Parts of a `Dict` are named by their keys, with dots between those of nested ones."""

    pick: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()

    def require_parts_of(self, *owns: Space) -> None:
        """Refuse a name that none of these spaces has."""
        known = list(dict.fromkeys(name for own in owns for name, _ in _parts(own)))
        for key, names in self._asdict().items():
            for name in (name for name in names if name not in known):
                found = f"its parts are {', '.join(known)}" if known else "it is no Dict"
                raise SparringError(f"game.{key}: the observation has no {name!r}; {found}.")

    def narrowed(self, space: Space, prefix: str = "") -> Space:
        """Leave out what is not wanted, and any text. The observations can stay whole."""
        if not isinstance(space, spaces.Dict):
            return space
        kept = {}
        for key, part in space.items():
            name = f"{prefix}{key}"
            if name == MASK_KEY or (self._is_wanted(name) and not _is_text(part)):
                kept[key] = self.narrowed(part, f"{name}.")
        return spaces.Dict(list(kept.items()))

    def notices(self, space: Space) -> list[str]:
        """Name the text that is left out unasked."""
        return [
            f"The observation's {name} is text, so the agent does not see it."
            for name, part in _parts(space)
            if _is_text(part) and self._is_wanted(name)
        ]

    def _is_wanted(self, name: str) -> bool:
        is_picked = any(_is_within(name, x) or _is_within(x, name) for x in self.pick)
        return (is_picked or not self.pick) and not any(_is_within(name, x) for x in self.drop)


ALL = Selection()


def _is_within(name: str, other: str) -> bool:
    return f"{name}.".startswith(f"{other}.")


def _is_text(space: Space) -> bool:
    """Go by its type of data, as MiniGrid's mission has a space of its own."""
    return space.dtype is not None and np.dtype(space.dtype).kind in "US"


def _parts(space: Space, prefix: str = "") -> Iterator[tuple[str, Space]]:
    for key, part in space.items() if isinstance(space, spaces.Dict) else ():
        yield f"{prefix}{key}", part
        yield from _parts(part, f"{prefix}{key}.")
