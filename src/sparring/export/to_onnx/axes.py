"""Splitting, joining, accumulating and sorting along an axis, as JAX functions of simpler ones."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from sparring.export.to_onnx.graph import onnx_nodes


def _split(x: Array, *, sizes: Sequence[int], axis: int) -> list[Array]:
    ends = zip(accumulate(sizes), sizes, strict=True)
    return [lax.slice_in_dim(x, end - size, end, axis=axis) for end, size in ends]


def stack(*xs: Array, axis: int) -> Array:
    return lax.concatenate([lax.expand_dims(x, [axis]) for x in xs], axis)


def unstack(x: Array, *, axis: int) -> list[Array]:
    return [lax.index_in_dim(x, index, axis, keepdims=False) for index in range(x.shape[axis])]


def _tile(x: Array, *, reps: Sequence[int]) -> Array:
    for axis, count in enumerate(reps):
        x = lax.concatenate([x] * count, axis)
    return x


def _cumulative(combine: Callable[..., Array], x: Array, *, axis: int, reverse: bool) -> Array:
    """Accumulate in rounds, each of which doubles how far back an element has looked."""
    x, reach, size = jnp.flip(x, axis) if reverse else x, 1, x.shape[axis]
    while reach < size:
        part = partial(lax.slice_in_dim, x, axis=axis)
        joined = combine(part(0, size - reach), part(reach, size))
        x, reach = lax.concatenate([part(0, reach), joined], axis), 2 * reach
    return jnp.flip(x, axis) if reverse else x


def _sort(*xs: Array, dimension: int, num_keys: int, **_: Any) -> list[Array]:
    """Sort by the last key first. TopK is stable, so the first key is left to decide."""
    rows = [jnp.moveaxis(x, dimension, -1) for x in xs]
    for key in reversed(range(num_keys)):
        signed = rows[key].astype(jnp.int32) if rows[key].dtype.kind in "bu" else rows[key]
        order = lax.top_k(-signed, signed.shape[-1])[1]
        rows = [
            onnx_nodes(lambda g, *t: g.node("GatherElements", *t, axis=-1), x, order, shape=x.shape)
            for x in rows
        ]
    return [jnp.moveaxis(x, -1, dimension) for x in rows]


AXES: dict[str, Callable[..., Any]] = {
    "cumlogsumexp": partial(_cumulative, jnp.logaddexp),
    "cummax": partial(_cumulative, jnp.maximum),
    "cummin": partial(_cumulative, jnp.minimum),
    "cumprod": partial(_cumulative, jnp.multiply),
    "sort": _sort,
    "split": _split,
    "stack": stack,
    "tile": _tile,
    "unstack": unstack,
}
