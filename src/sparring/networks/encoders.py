"""From the game's compact observations to what a network takes in."""

from functools import reduce
from operator import getitem
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box, Space
from jaxtyping import Array, Float32, Shaped

from sparring.games.plain.encoding import CARDS
from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf, Observations
from sparring.networks.settings import NetworkSettings, place_axes

_UNBOUNDED = 1e9  # games often write the largest float for "no bound"
_LEAST_SPREAD = 1 / 8  # of a number's range
_MOST_KINDS, _MOST_KIND_INPUTS = 16, 4096


class LeafScaling(NamedTuple):
    """The network sees (x - shift) * scale. Both broadcast against one observation."""

    shift: Float32[np.ndarray, "..."]
    scale: Float32[np.ndarray, "..."]


Scaling = tuple[LeafScaling, ...]


def no_scaling(spec: GameSpec) -> Scaling:
    return tuple(_scaling(0, 1) for _ in spec.leaves)


def cell_kinds_in(spec: GameSpec, seen: Observations, network: NetworkSettings) -> int:
    """Return how many kinds of thing a game's small grids of small whole numbers name, or 0."""
    pairs = zip(spec.leaves, seen, strict=True)
    grids = [x for leaf, x in pairs if network.changed(cell_kinds=1).kinds_in(leaf)]
    if not grids or min(grid.min() for grid in grids) < 0:
        return 0
    highest = int(max(grid.max() for grid in grids))
    kinds = highest + 2  # with one for all that random play did not meet
    inputs = kinds * sum(grid[0].size for grid in grids)
    return kinds if 1 < highest < _MOST_KINDS and inputs <= _MOST_KIND_INPUTS else 0


def measure_scaling(
    spec: GameSpec, seen: Observations, network: NetworkSettings, centres_images: bool = False
) -> Scaling:
    """Bring observations like those seen to about unit size. Declared bounds are often loose."""
    pairs = zip(spec.leaves, seen, strict=True)
    first, *others = (
        _scaling(0, 1) if _is_cards(spec, leaf) else _measure(leaf, own, network, centres_images)
        for leaf, own in pairs
    )
    return _alike_for_cards(
        first, seen[0], *network.card_rows
    ) if network.card_rows else first, *others


def _is_cards(spec: GameSpec, leaf: Leaf) -> bool:
    """A plain game's cards stay as they are, so that all of them can share weights."""
    return spec.has_slots and leaf.label == CARDS


def drifted_scaling(
    spec: GameSpec, seen: Observations, network: NetworkSettings, was: Scaling, rate: float
) -> Scaling:
    """Move the scaling of vectors of numbers this share of the way to what suits `seen`."""

    def drifted(leaf: Leaf, own: np.ndarray, old: LeafScaling) -> LeafScaling:
        is_shared = network.is_image(leaf) or network.card_rows or _is_cards(spec, leaf)
        if leaf.dtype != "float32" or is_shared:
            return old
        new = _measure(leaf, own, network, False)
        if new.shift.shape != old.shift.shape:  # one of them saw only flags
            return old
        spread = (1 - rate) / old.scale + rate / new.scale
        return _scaling(old.shift + rate * (new.shift - old.shift), 1 / spread)

    return tuple(map(drifted, spec.leaves, seen, was))


def bounds_scaling(spec: GameSpec, space: Space) -> Scaling:
    """Bring each number with finite bounds to a spread of 1, were it uniform between them."""
    return tuple(_from_bounds(reduce(getitem, leaf.path, space)) for leaf in spec.leaves)  # type: ignore[arg-type]


def _from_bounds(space: Space) -> LeafScaling:
    if not isinstance(space, Box):
        return _scaling(0, 1)
    known = (space.low > -_UNBOUNDED) & (space.high < _UNBOUNDED) & (space.low < space.high)
    low, high = (np.where(known, bound, 0).astype(float) for bound in (space.low, space.high))
    return _scaling((low + high) / 2, 1 / np.where(known, (high - low) / np.sqrt(12), 1))


def _measure(
    leaf: Leaf,
    seen: Shaped[np.ndarray, "samples ..."],
    network: NetworkSettings,
    centres_images: bool,
) -> LeafScaling:
    if leaf.categories or leaf.is_slots:
        return _scaling(0, 1)
    if kinds := network.kinds_in(leaf):
        # A rare kind stands out, where among 0s and 1s the walls would drown it.
        shares = np.stack(
            [(seen.clip(0, kinds - 1) == kind).mean(axis=0) for kind in range(kinds)], -1
        )
        spread = np.maximum(np.sqrt(shares * (1 - shares)), _LEAST_SPREAD)
        return _scaling(shares, 1 / np.where((shares > 0) & (shares < 1), spread, 1))
    low, high = seen.min(axis=0).astype(float), seen.max(axis=0).astype(float)
    if network.is_image(leaf):
        # One factor a channel, so that every place is treated alike. With no shift, blank stays 0.
        frames = (0,) if len(leaf.shape) == 4 else ()
        places = (*frames, *place_axes(leaf, network.channels))
        if centres_images:
            axes = (0, *(axis % len(leaf.shape) + 1 for axis in places))
            mean, spread = (f(seen, axes, float, keepdims=True)[0] for f in (np.mean, np.std))
            return _scaling(mean, 1 / np.where(spread > 0, spread, 1))
        peak = np.maximum(-low, high).max(axis=places, keepdims=True)
        return _scaling(0, 1 / np.where(peak > 0, peak, peak.max() or 1))
    if np.isin(seen, (0, 1)).all():
        return _scaling(0, 1)
    mean = seen.mean(axis=0, dtype=float)
    # The floor keeps a rare spike, such as a flag that is seldom set, from being blown up.
    spread = np.maximum(seen.std(axis=0, dtype=float), (high - low) * _LEAST_SPREAD)
    steady = spread <= 1e-6 * np.maximum(abs(mean), 1e-6)
    return _scaling(mean, 1 / np.where(steady, np.maximum(abs(mean), 1), spread))


def _alike_for_cards(
    measured: LeafScaling, seen: Shaped[np.ndarray, "samples inputs"], rows: int, cards: int
) -> LeafScaling:
    """Give each row of cards one factor and no shift, so that all cards can share weights."""
    by_row = seen[:, : rows * cards].reshape(len(seen), rows, cards).astype(float)
    usual = np.sqrt(np.square(by_row).sum((0, 2)) / np.count_nonzero(by_row, (0, 2)).clip(1))
    shift, scale = (np.resize(part, seen.shape[1]) for part in measured)
    shift[: rows * cards], scale[: rows * cards] = 0, 1 / np.where(usual, usual, 1).repeat(cards)
    return LeafScaling(shift, scale)


def _scaling(shift: np.ndarray | float, scale: np.ndarray | float) -> LeafScaling:
    return LeafScaling(np.asarray(shift, np.float32), np.asarray(scale, np.float32))


def encode(
    leaf: Leaf, scaling: LeafScaling, stack: Shaped[Array, "batch frames ..."], kinds: int = 0
) -> Float32[Array, "batch frames ..."]:
    if leaf.is_slots:
        return stack
    if kinds:  # the last also stands for any beyond it
        stack = stack.astype(jnp.float32).clip(0, kinds - 1)[..., None] == np.arange(
            kinds, dtype="f"
        )
    if not leaf.categories:
        return (stack.astype(jnp.float32) - scaling.shift) * scaling.scale
    elements = stack.reshape(*stack.shape[:2], -1).astype(jnp.int32)
    if len(set(leaf.categories)) == 1:
        return jax.nn.one_hot(elements, leaf.categories[0])
    owner = np.repeat(np.arange(len(leaf.categories)), leaf.categories)
    value = np.concatenate([np.arange(count) for count in leaf.categories])
    return (elements[..., owner] == value).astype(jnp.float32)
