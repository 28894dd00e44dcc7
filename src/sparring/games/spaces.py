"""Any supported observation, as a flat tuple of arrays: its leaves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from sparring.runtime.errors import GameError, SparringError, brief

Observations = tuple[np.ndarray, ...]
"""One array for each leaf, all with the same batch axes in front."""

MASK_KEY = "action_mask"
MAX_INPUTS = 2_000_000
MAX_ACTIONS = 100_000


class MoveParts(spaces.Box):
    """A row for each action, with the numbers of the parts of the move that it now stands for."""


@dataclass(frozen=True)
class Leaf:
    """One array of an observation: numbers, or categories that count from 0."""

    path: tuple[str | int, ...]  # the keys that lead to it in the game's own observation
    shape: tuple[int, ...]
    dtype: str
    categories: tuple[int, ...] = ()  # how many values each element has; empty for numbers
    first_category: tuple[int, ...] = ()  # the game's own number for each element's 0
    is_slots: bool = False  # it holds `MoveParts`, which are scored and are no inputs

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**with_tuples(state))

    @property
    def name(self) -> str:
        return "observation" + "".join(f"[{key!r}]" for key in self.path)

    @property
    def key(self) -> str:
        """Its path in one word, such as `hand.0`."""
        return ".".join(map(str, self.path))

    @property
    def inputs(self) -> int:
        """Its size once categories are one-hot."""
        return 0 if self.is_slots else sum(self.categories) or prod(self.shape)

    @property
    def bytes(self) -> int:
        return prod(self.shape) * np.dtype(self.dtype).itemsize

    @property
    def label(self) -> str:
        """What settings call it."""
        return self.key or "observation"

    def describe(self) -> str:
        if not self.categories:
            return f"{self.name} of {'x'.join(map(str, self.shape)) or 1} {self.dtype}"
        first = f" from {list(self.first_category)}" if any(self.first_category) else ""
        return f"{self.name} of {'/'.join(map(str, self.categories))} categories{first}"

    def find_in(self, observation: Any) -> np.ndarray:
        """Return this leaf of the game's own observation, or of a batch of them, as it is."""
        try:
            for key in self.path:
                observation = observation[key]
            array = np.asarray(observation)
        except (LookupError, TypeError, ValueError):
            raise GameError(f"Found no {self.name} in {brief(observation)}.") from None
        if array.dtype.kind not in "biuf":
            raise GameError(f"The {self.name} should hold numbers, but is {brief(observation)}.")
        return array

    def take_from(self, observation: Any, batch: tuple[int, ...] = ()) -> np.ndarray:
        """Return the same, checked, and with its categories counting from 0."""
        array = self.find_in(observation)
        if array.shape != batch + self.shape:
            raise GameError(
                f"The {self.name} has shape {array.shape}, but its space has shape {self.shape}."
            )
        if self.categories:
            array = self._counted_from_zero(array)
        if array.dtype.kind == "f" and self.dtype != "float32" and (array != array.round()).any():
            raise GameError(f"The {self.name} should hold whole numbers: {brief(array.tolist())}.")
        if array.dtype != self.dtype and self.dtype != "float32" and not self.categories:
            self._require_to_hold(array)
        return array

    def _require_to_hold(self, array: np.ndarray) -> None:
        """Refuse a number that would wrap round in this leaf's type, which is not a float."""
        limits = None if self.dtype == "bool" else np.iinfo(self.dtype)
        low, high = (limits.min, limits.max) if limits else (0, 1)
        for value in (array.min().item(), array.max().item()):
            if not low <= value <= high:
                raise GameError(
                    f"The {self.name} holds {value:g}, but its space declares {self.dtype}, which "
                    f"goes from {low} to {high}. Give the space a wider dtype."
                )

    def _counted_from_zero(self, array: np.ndarray) -> np.ndarray:
        if (
            not array.shape
            and self.first_category == (0,)
            and 0 <= array.item() < self.categories[0]
        ):
            return array  # the usual case, such as a seat, without NumPy's overhead
        index = array.reshape(-1, len(self.categories)) - self.first_category
        if ((index < 0) | (index >= self.categories)).any():
            raise GameError(f"The {self.name} is {brief(array.tolist())}, outside its space.")
        return index.reshape(array.shape)


def with_tuples(state: dict[str, Any]) -> dict[str, Any]:
    """Undo what JSON does to the tuples among some fields."""
    return {key: tuple(item) if isinstance(item, list) else item for key, item in state.items()}


def games_own_form(leaves: Sequence[Leaf], arrays: Sequence[np.ndarray], depth: int = 0) -> Any:
    """Put one observation back together from copies of its leaves."""
    first = leaves[0]
    if len(first.path) == depth:
        if not first.categories:
            return np.array(arrays[0])
        own = arrays[0] + np.reshape(first.first_category, first.shape)
        return own if first.shape else int(own)
    parts = {}
    for key in dict.fromkeys(leaf.path[depth] for leaf in leaves):
        inside = [i for i, leaf in enumerate(leaves) if leaf.path[depth] == key]
        part = [leaves[i] for i in inside], [arrays[i] for i in inside]
        parts[key] = games_own_form(*part, depth + 1)
    return tuple(parts.values()) if list(parts) == list(range(len(parts))) else parts


def read_leaves(space: spaces.Space) -> tuple[Leaf, ...]:
    """Return the leaves of an observation space. A mask at its top level is not one."""
    leaves = tuple(_leaves(space, ()))
    if not leaves:
        raise SparringError(f"The observation space {space} holds nothing to learn from.")
    return leaves


def _refuse_old_gym(space: spaces.Space) -> None:
    if type(space).__module__.startswith("gym."):
        raise SparringError(
            f"The game's {type(space).__name__} space is from the old gym package. Take it from "
            "gymnasium.spaces instead."
        )


def _leaves(space: spaces.Space, path: tuple[str | int, ...]) -> Iterator[Leaf]:
    _refuse_old_gym(space)
    if isinstance(space, spaces.Dict):
        for key in sorted(space.keys(), key=str):
            if path or key != MASK_KEY:
                yield from _leaves(space[key], (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, part in enumerate(space):
            yield from _leaves(part, (*path, index))
    else:
        leaf = _leaf(space, path)
        if leaf.inputs > MAX_INPUTS:
            raise SparringError(
                f"The {leaf.name} has {leaf.inputs:,} inputs, and the limit is {MAX_INPUTS:,}."
            )
        if leaf.inputs or leaf.is_slots:
            yield leaf


def _leaf(space: spaces.Space, path: tuple[str | int, ...]) -> Leaf:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        dtype = "uint8" if sizes.max() <= 256 else "int32"
        first = np.ravel(space.start)
        return Leaf(path, space.shape or (), dtype, tuple(sizes.tolist()), tuple(first.tolist()))
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        own = np.dtype(space.dtype)
        dtype = own.name if own.kind != "f" and own.itemsize <= 4 else "float32"
        return Leaf(
            path, tuple(map(int, space.shape)), dtype, is_slots=isinstance(space, MoveParts)
        )
    raise SparringError(
        f"The {Leaf(path, (), '').name} has a {type(space).__name__} space, which is not "
        "supported. Use Box, Discrete, MultiDiscrete or MultiBinary, or a Tuple or Dict of them."
        + (" game.drop leaves a part of a Dict out." if path else "")
    )


def read_action_space(space: spaces.Space) -> tuple[int, int]:
    """Return the number of actions, and the first one."""
    _refuse_old_gym(space)
    if isinstance(space, spaces.Box):
        raise SparringError(
            f"The game has continuous actions, {brief(space)}. Sparring needs discrete ones."
        )
    if not isinstance(space, spaces.Discrete):
        raise SparringError(
            f"The game's action space is {brief(space)}. Sparring needs Discrete, "
            "MultiDiscrete or MultiBinary, or a Tuple or Dict of them."
        )
    if space.n > MAX_ACTIONS:
        raise SparringError(f"The game has {space.n:,} actions; the limit is {MAX_ACTIONS:,}.")
    return int(space.n), int(space.start)


def read_mask(mask: Any, actions: int) -> np.ndarray:
    array = np.asarray(mask)
    if array.shape != (actions,):
        raise GameError(
            f"The action mask has shape {array.shape}, but there are {actions} actions."
        )
    legal = array.astype(bool)
    if array.dtype.kind != "b" and np.count_nonzero(legal != array):
        raise GameError(f"The action mask should hold only 0 and 1, but is {brief(mask)}.")
    return legal
