"""From the game's compact observations to what a network takes in."""

from collections.abc import Callable
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box, Space
from jaxtyping import Array, Bool, Float32, Shaped

from sparring.games.protocol import GameSpec, Indices
from sparring.games.spaces import Leaf, Observations
from sparring.models.settings import NetworkSettings, place_axes

Stacks = Observations
"""Each leaf as [batch, frames, ...], oldest frame first."""

_SMALLEST_BATCH = 16
_UNBOUNDED = 1e9  # games often write the largest float for "no bound"


class LeafScaling(NamedTuple):
    """The network sees (x - shift) * scale. Both broadcast against one observation."""

    shift: Float32[np.ndarray, "..."]
    scale: Float32[np.ndarray, "..."]


Scaling = tuple[LeafScaling, ...]


def no_scaling(spec: GameSpec) -> Scaling:
    return tuple(_scaling(0, 1) for _ in spec.leaves)


def measure_scaling(spec: GameSpec, seen: Observations, network: NetworkSettings) -> Scaling:
    """Bring observations like those seen to about unit size. Declared bounds are often loose."""
    return tuple(_measure(*pair, network) for pair in zip(spec.leaves, seen, strict=True))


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
    leaf: Leaf, seen: Shaped[np.ndarray, "samples ..."], network: NetworkSettings
) -> LeafScaling:
    if leaf.categories:
        return _scaling(0, 1)
    low, high = seen.min(axis=0).astype(float), seen.max(axis=0).astype(float)
    if network.is_image(leaf):
        # One factor a channel and no shift: every place is treated alike, and blank stays 0.
        frames = (0,) if len(leaf.shape) == 4 else ()
        places = (*frames, *place_axes(leaf, network.channels))
        peak = np.maximum(-low, high).max(axis=places, keepdims=True)
        return _scaling(0, 1 / np.where(peak > 0, peak, peak.max() or 1))
    if np.isin(seen, (0, 1)).all():
        return _scaling(0, 1)
    mean = seen.mean(axis=0, dtype=float)
    # The floor keeps a rare spike, such as a flag that is seldom set, from being blown up.
    spread = np.maximum(seen.std(axis=0, dtype=float), (high - low) / 8)
    steady = spread <= 1e-6 * np.maximum(abs(mean), 1e-6)
    return _scaling(mean, 1 / np.where(steady, np.maximum(abs(mean), 1), spread))


def _scaling(shift: np.ndarray | float, scale: np.ndarray | float) -> LeafScaling:
    return LeafScaling(np.asarray(shift, np.float32), np.asarray(scale, np.float32))


def encode(
    leaf: Leaf, scaling: LeafScaling, stack: Shaped[Array, "batch frames ..."]
) -> Float32[Array, "batch frames ..."]:
    if not leaf.categories:
        return (stack.astype(jnp.float32) - scaling.shift) * scaling.scale
    elements = stack.reshape(*stack.shape[:2], -1).astype(jnp.int32)
    if len(set(leaf.categories)) == 1:
        return jax.nn.one_hot(elements, leaf.categories[0])
    owner = np.repeat(np.arange(len(leaf.categories)), leaf.categories)
    value = np.concatenate([np.arange(count) for count in leaf.categories])
    return (elements[..., owner] == value).astype(jnp.float32)


class FrameMemory:
    """The latest frames of each stream. A new episode's first frame fills its whole stack."""

    def __init__(self, spec: GameSpec, streams: int, frames: int) -> None:
        self.earlier = spec.empty_observations(streams, frames - 1)
        self.is_fresh: Bool[np.ndarray, " streams"] = np.ones(streams, bool)

    def forget(self, streams: Indices) -> None:
        self.is_fresh[streams] = True

    def stack(self, streams: Indices, observations: Observations) -> Stacks:
        """The observations on top of their earlier frames, without remembering them."""
        stacks = []
        for earlier, now in zip(self.earlier, observations, strict=True):
            stack = now[:, None]
            if earlier.shape[1]:
                stack = np.concatenate([earlier[streams], stack], axis=1)
                fresh = self.is_fresh[streams]
                stack[fresh] = now[fresh, None]
            stacks.append(stack)
        return tuple(stacks)

    def push(self, streams: Indices, observations: Observations) -> Stacks:
        stacks = self.stack(streams, observations)
        for earlier, stack in zip(self.earlier, stacks, strict=True):
            earlier[streams] = stack[:, 1:]
        self.is_fresh[streams] = False
        return stacks

    def arrays(self) -> list[np.ndarray]:
        return [self.is_fresh, *self.earlier]

    def restore(self, saved: list[np.ndarray]) -> None:
        for array, content in zip(self.arrays(), saved, strict=True):
            array[...] = content


def in_few_sizes(rate: Callable[..., Any], usual: int, *batches: Any) -> np.ndarray:
    """Call a compiled function on batches padded to a power of two, as each size is compiled."""
    count = len(jax.tree.leaves(batches)[0])
    size = max(2 ** (count - 1).bit_length(), _SMALLEST_BATCH)
    if count != usual:
        rows = np.minimum(np.arange(min(size, usual) if count < usual else size), count - 1)
        batches = jax.tree.map(lambda array: array[rows], batches)
    return np.asarray(rate(*batches))[:count]
