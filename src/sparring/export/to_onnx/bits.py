"""Operations on the bits of integers, which this opset lacks, on an axis of booleans instead."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array


def _worths(dtype: Any) -> np.ndarray:
    """Return the worth of each bit, lowest first. That of a sign bit is negative."""
    return np.ones(1, dtype) << np.arange(np.iinfo(dtype).bits, dtype=dtype)


def _bits(x: Array) -> Array:
    worths = _worths(x.dtype)
    bits = x[..., None] // worths[worths > 0] % 2 == 1
    return jnp.concatenate([bits, x[..., None] < 0], axis=-1) if worths[-1] < 0 else bits


def _number(bits: Array, dtype: Any) -> Array:
    return jnp.where(bits, _worths(dtype), 0).sum(axis=-1, dtype=dtype)


def _bitwise(combine: Callable[..., Array], *xs: Array) -> Array:
    return _number(combine(*map(_bits, xs)), xs[0].dtype)


def _shifted(direction: int, keeps_sign: bool, x: Array, by: Array) -> Array:
    x, by = jnp.broadcast_arrays(x, by)
    bits = _bits(x)
    width = bits.shape[-1]
    sources = np.arange(width) + direction * by[..., None].astype(jnp.int32)
    moved = jnp.take_along_axis(bits, jnp.clip(sources, 0, width - 1), axis=-1, mode="clip")
    return _number(moved if keeps_sign else moved & (sources >= 0) & (sources < width), x.dtype)


BITS: dict[str, Callable[..., Array]] = {
    "and": partial(_bitwise, jnp.logical_and),
    "not": partial(_bitwise, jnp.logical_not),
    "or": partial(_bitwise, jnp.logical_or),
    "shift_left": partial(_shifted, -1, False),
    "shift_right_arithmetic": partial(_shifted, 1, True),
    "shift_right_logical": partial(_shifted, 1, False),
    "xor": partial(_bitwise, jnp.logical_xor),
}
