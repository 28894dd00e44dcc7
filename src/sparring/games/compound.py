"""Actions with several parts, as the plain numbered choices that every method makes.

Few combinations are numbered through, with the last part counting fastest. Many are chosen a part
at a time: the observation then also shows the parts chosen so far.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from jaxtyping import Bool

from sparring.games.spaces import MAX_ACTIONS, Leaf, games_own_form, read_action_space, read_mask
from sparring.runtime.errors import GameError, SparringError, brief

MOST_COMBINATIONS, MAX_PARTS = 4096, 256
CHOSEN, OBSERVATION = "chosen", "observation"

_SPACES = spaces.MultiDiscrete | spaces.MultiBinary | spaces.Tuple | spaces.Dict
_BINARY = "int8"  # the type of MultiBinary
_OPTIONS_OF_A_SWITCH = np.array([[1, 0], [0, 1], [1, 1]], bool)  # by Gymnasium's 0, 1 and 2

Mask = Bool[np.ndarray, " options"]


class Compound:
    def __init__(self, text: str) -> None:
        """`text` is as a `GameSpec` holds it."""
        found = json.loads(text)
        self.text, self.in_turn = text, found["in_turn"]
        self._leaves = list(map(Leaf.from_state, found["leaves"]))
        self.sizes = [size for leaf in self._leaves for size in leaf.categories]
        self.actions = max(self.sizes) if self.in_turn else prod(self.sizes)

    def describe(self) -> str:
        how = "chosen in turn" if self.in_turn else "numbered through"
        return f"parts of {'/'.join(map(str, self.sizes))}, {how}"

    def parts_of(self, action: int) -> list[int]:
        """Take apart a combination that was numbered through."""
        return list(map(int, np.unravel_index(action, self.sizes)))

    def number_of(self, own: Any) -> int:
        """Number a combination that is in the game's own form."""
        return int(np.ravel_multi_index(self.parts_in(own), self.sizes))

    def parts_in(self, own: Any, batch: tuple[int, ...] = ()) -> Any:
        """Take apart an action in the game's own form, or a batch of them."""
        parts = [leaf.take_from(own, batch).reshape(*batch, -1) for leaf in self._leaves]
        return np.concatenate(parts, axis=-1).astype(int)

    def own_form(self, parts: Sequence[int]) -> Any:
        """Return the member of the game's action space. Each part counts from 0."""
        rest, leaves, arrays = iter(parts), [], []
        for leaf in self._leaves:
            own = np.array([next(rest) + first for first in leaf.first_category], leaf.dtype)
            # A lone number comes as an int, and an array keeps its space's type.
            leaves.append(replace(leaf, categories=() if leaf.shape else (1,), first_category=(0,)))
            arrays.append(own.reshape(leaf.shape))
        return games_own_form(leaves, arrays)

    def observation_space(self, own: spaces.Space) -> spaces.Space:
        """In `CHOSEN`, 0 stands for a part that is still to come."""
        if not self.in_turn:
            return own
        return spaces.Dict({CHOSEN: spaces.MultiDiscrete(np.add(self.sizes, 1)), OBSERVATION: own})

    def observation(self, own: Any, batch: tuple[int, ...] = ()) -> Any:
        """Return what the first choice of a move is made from."""
        if not self.in_turn:
            return own
        return {CHOSEN: np.zeros((*batch, len(self.sizes)), np.int64), OBSERVATION: own}

    def masks(self, given: Any) -> list[Mask]:
        """Return the mask of each choice in one move, from the game's own or None."""
        if not self.in_turn and self._is_of_combinations(given):
            return [read_mask(given, self.actions)]
        by_part = self._by_part(given)
        if not self.in_turn:
            return [np.logical_and.reduce(np.meshgrid(*by_part, indexing="ij")).ravel()]
        is_live = all(mask.any() for mask in by_part)
        return [np.pad(mask & is_live, (0, self.actions - len(mask))) for mask in by_part]

    def _is_of_combinations(self, given: Any) -> bool:
        return _is_vector(given) and len(given) == self.actions != sum(self.sizes)

    def _by_part(self, given: Any) -> list[Mask]:
        if given is None:
            return [np.ones(size, bool) for size in self.sizes]
        try:
            if _is_vector(given) and len(given) == sum(self.sizes):
                pieces = np.split(np.asarray(given), np.cumsum(self.sizes)[:-1])
            else:
                pieces = [piece for leaf in self._leaves for piece in _pieces_of(leaf, given)]
            return [read_mask(*pair) for pair in zip(pieces, self.sizes, strict=True)]
        except (GameError, LookupError, TypeError, ValueError):
            whole = "" if self.in_turn else f", or one of all {self.actions} combinations"
            raise GameError(
                f"The action mask {brief(given)} does not fit {self.describe()}. Give the parts' "
                f"masks of 0 and 1 joined end to end ({sum(self.sizes)} numbers), or nested as "
                f"the space's sample() takes them{whole}."
            ) from None


def _is_vector(given: Any) -> bool:
    is_sequence = isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim)
    return bool(is_sequence) and len(given) > 0 and np.isscalar(given[0])


def _pieces_of(leaf: Leaf, given: Any) -> list[Any]:
    """Return the masks of a leaf's parts, out of one that is nested as Gymnasium has it."""
    for key in leaf.path:
        given = given[key]
    if (
        leaf.dtype == _BINARY
        and _is_vector(flat := np.ravel(given))
        and len(flat) == prod(leaf.shape)
    ):
        if flat.dtype == bool:  # which can only mean "may", where Gymnasium's 1 means "must"
            raise TypeError
        return list(_OPTIONS_OF_A_SWITCH[flat])
    pieces = [given]
    for _ in leaf.shape:
        pieces = [inner for outer in pieces for inner in outer]
    return pieces


@cache
def compound_from(text: str) -> Compound | None:
    return Compound(text) if text else None


def compound_of(space: spaces.Space) -> Compound | None:
    """Read an action space. Return None if it is not of a kind that has parts."""
    if not isinstance(space, _SPACES):
        return None
    leaves = list(_leaves(space, ()))
    sizes = [size for leaf in leaves for size in leaf.categories]
    if not 1 <= len(sizes) <= MAX_PARTS or max(sizes) > MAX_ACTIONS:
        raise SparringError(
            f"The game's actions have {len(sizes):,} parts of up to {max(sizes, default=0):,} "
            f"options. The limits are 1 to {MAX_PARTS} parts, and {MAX_ACTIONS:,} options."
        )
    in_turn = len(sizes) > 1 and prod(sizes) > MOST_COMBINATIONS
    return Compound(json.dumps({"leaves": list(map(asdict, leaves)), "in_turn": in_turn}))


def _leaves(space: spaces.Space, path: tuple[str | int, ...]) -> Iterator[Leaf]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.spaces
        for key, part in parts.items() if isinstance(parts, Mapping) else enumerate(parts):
            yield from _leaves(part, (*path, key))
    elif isinstance(space, spaces.MultiBinary):
        count = prod(shape := tuple(map(int, space.shape)))
        yield Leaf(path, shape, _BINARY, (2,) * count, (0,) * count)
    elif isinstance(space, spaces.MultiDiscrete):
        sizes, firsts = (tuple(x.ravel().tolist()) for x in (space.nvec, space.start))
        yield Leaf(path, space.shape, np.dtype(space.dtype).name, sizes, firsts)
    else:
        size, first = read_action_space(space)
        yield Leaf(path, (), "int64", (size,), (first,))
