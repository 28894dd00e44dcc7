"""Padding, convolution and pooling, as JAX functions around ONNX's narrower operators."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun
from jaxtyping import Array

from sparring.export.to_onnx.graph import Unsupported, ints, is_static, onnx_nodes

Sizes = Sequence[int]
Margins = Sequence[tuple[int, int]]

_MOST_POOLED_AXES = 3


def _pad(x: Array, filler: Array, *, padding_config: Sequence[tuple[int, int, int]]) -> Array:
    lows, highs, gaps = map(list, zip(*padding_config, strict=True))
    for axis, gap in enumerate(gaps):
        if gap:  # put a gap after every element, and take the last one off below
            after = [gap * (other == axis + 1) for other in range(x.ndim + 1)]
            x = _with_margins(jnp.expand_dims(x, axis + 1), filler, [0] * len(after), after)
            x, highs[axis] = lax.collapse(x, axis, axis + 2), highs[axis] - gap
    x = _with_margins(x, filler, [max(n, 0) for n in lows], [max(n, 0) for n in highs])
    ends = [size + min(high, 0) for size, high in zip(x.shape, highs, strict=True)]
    return lax.slice(x, [max(-low, 0) for low in lows], ends)


def _with_margins(x: Array, filler: Array, lows: Sizes, highs: Sizes) -> Array:
    if not any([*lows, *highs]):
        return x
    shape = list(map(sum, zip(lows, x.shape, highs, strict=True)))
    if 0 in x.shape:
        return jnp.full(shape, filler)
    pads = ints([*lows, *highs])
    return onnx_nodes(lambda graph, x, v: graph.node("Pad", x, pads, v), x, filler, shape=shape)


def _spread(x: Array, filler: Any, margins: Margins, dilation: Sizes) -> Array:
    config = [(*pair, step - 1) for pair, step in zip(margins, dilation, strict=True)]
    return _pad(x, jnp.array(filler, x.dtype), padding_config=config)


def _places(sizes: Sizes, window: Sizes, strides: Sizes, dilation: Sizes) -> list[int]:
    """Return how often a window fits along each axis."""
    axes = zip(sizes, window, strides, dilation, strict=True)
    return [(size - (side - 1) * step - 1) // stride + 1 for size, side, stride, step in axes]


def _convolve(
    x: Array,
    kernel: Array,
    *,
    window_strides: Sizes,
    padding: Margins,
    lhs_dilation: Sizes,
    rhs_dilation: Sizes,
    dimension_numbers: lax.ConvDimensionNumbers,
    feature_group_count: int,
    batch_group_count: int,
    preferred_element_type: Any,
    **_: Any,
) -> Array:
    if batch_group_count != 1:
        raise Unsupported("with batch_group_count above 1")
    if not is_static([feature_group_count]):
        raise Unsupported("with a kernel that depends on the observation")
    dtype = preferred_element_type or x.dtype
    x = x.transpose(dimension_numbers.lhs_spec).astype(jnp.float32)
    kernel = kernel.transpose(dimension_numbers.rhs_spec).astype(jnp.float32)
    if max(lhs_dilation) > 1 or np.min(padding) < 0:
        x = _spread(x, 0, [(0, 0), (0, 0), *padding], [1, 1, *lhs_dilation])
        padding = [(0, 0)] * len(padding)
    padded = [size + sum(pair) for size, pair in zip(x.shape[2:], padding, strict=True)]
    places = _places(padded, kernel.shape[2:], window_strides, rhs_dilation)
    attributes = {
        "kernel_shape": kernel.shape[2:],
        "strides": window_strides,
        "dilations": rhs_dilation,
        "pads": np.transpose(padding).ravel().tolist(),
        "group": feature_group_count,
    }
    shape = x.shape[0], kernel.shape[0], *places
    y = onnx_nodes(lambda graph, *t: graph.node("Conv", *t, **attributes), x, kernel, shape=shape)
    return y.transpose(np.argsort(dimension_numbers.out_spec)).astype(dtype)


def _pool(
    combine: Callable[..., Array],
    x: Array,
    *,
    window_dimensions: Sizes,
    window_strides: Sizes,
    padding: Margins,
    base_dilation: Sizes,
    window_dilation: Sizes,
) -> Array:
    window, strides = window_dimensions, window_strides
    x = _spread(x, _neutral(combine, x.dtype), padding, base_dilation)
    places = _places(x.shape, window, strides, window_dilation)
    pooled = [axis for axis in range(x.ndim) if (window[axis], strides[axis]) != (1, 1)]
    if not 0 < len(pooled) <= _MOST_POOLED_AXES or max(window_dilation) > 1 or x.dtype.kind != "f":
        return _pool_by_slices(combine, x, window, strides, window_dilation)

    def pool(operator: str, x: Array) -> Array:
        order = [axis for axis in range(x.ndim) if axis not in pooled] + pooled
        sides, steps, sizes, counts = (
            [each[axis] for axis in pooled] for each in (window, strides, x.shape, places)
        )
        planes = x.transpose(order).reshape(-1, 1, *sizes)
        y = onnx_nodes(
            lambda graph, x: graph.node(operator, x, kernel_shape=sides, strides=steps),
            planes,
            shape=(*planes.shape[:2], *counts),
        )
        return y.reshape([places[axis] for axis in order]).transpose(np.argsort(order))

    if combine is jnp.add:
        return pool("AveragePool", x) * prod(window)
    return pool("MaxPool", x) if combine is jnp.maximum else -pool("MaxPool", -x)


def _pool_by_slices(
    combine: Callable[..., Array], x: Array, window: Sizes, strides: Sizes, dilation: Sizes
) -> Array:
    for axis, count in enumerate(_places(x.shape, window, strides, dilation)):
        span, step = (count - 1) * strides[axis] + 1, dilation[axis]
        starts = range(0, window[axis] * step, step)
        x = reduce(combine, [lax.slice_in_dim(x, n, n + span, strides[axis], axis) for n in starts])
    return x


def _pool_with_function(x: Array, start: Array, *others: Array, jaxpr: Any, **params: Any) -> Array:
    x = _spread(x, start, params["padding"], params["base_dilation"])
    sizes = (params[f"window_{name}"] for name in ("dimensions", "strides", "dilation"))
    return _pool_by_slices(_elementwise(jaxpr, others), x, *sizes)


def _reduce_with_function(
    x: Array, start: Array, *others: Array, jaxpr: Any, dimensions: Sizes, **_: Any
) -> Array:
    combine, ones = _elementwise(jaxpr, others), [1] * x.ndim
    window = [size if axis in dimensions else 1 for axis, size in enumerate(x.shape)]
    x = lax.squeeze(_pool_by_slices(combine, x, window, ones, ones), dimensions)
    return combine(x, jnp.full_like(x, start))


def _elementwise(jaxpr: Any, others: Sequence[Array]) -> Callable[..., Array]:
    """Make an elementwise function from a user's one that combines two numbers."""
    if others:
        raise Unsupported("over several arrays")
    scalar = jaxpr_as_fun(jaxpr if hasattr(jaxpr, "consts") else ClosedJaxpr(jaxpr, ()))
    return lambda a, b: jax.vmap(scalar)(a.ravel(), b.ravel())[0].reshape(a.shape)


def _neutral(combine: Callable[..., Array], dtype: Any) -> Any:
    if combine is jnp.add:
        return 0
    if jnp.issubdtype(dtype, jnp.integer):
        return jnp.iinfo(dtype).min if combine is jnp.maximum else jnp.iinfo(dtype).max
    if dtype == jnp.bool_:
        return combine is jnp.minimum
    return -jnp.inf if combine is jnp.maximum else jnp.inf


WINDOWS: dict[str, Callable[..., Array]] = {
    "conv_general_dilated": _convolve,
    "pad": _pad,
    "reduce": _reduce_with_function,
    "reduce_window": _pool_with_function,
    "reduce_window_max": partial(_pool, jnp.maximum),
    "reduce_window_min": partial(_pool, jnp.minimum),
    "reduce_window_sum": partial(_pool, jnp.add),
}
