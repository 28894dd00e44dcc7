"""Work out now what does not depend on the inputs, whether or not ONNX has an operator for it."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import JaxprEqn

from sparring.export.to_onnx.graph import ONNX_NODES, Value, is_static


def constant(array: Any, outline: Any) -> Value:
    if not jax.dtypes.issubdtype(outline.dtype, jax.dtypes.prng_key):
        array = np.asarray(array, outline.dtype)
    return Value(array, outline.shape, outline.dtype)


def is_foldable(equation: JaxprEqn, xs: Sequence[Value]) -> bool:
    ends: list[Any] = [*equation.invars, *equation.outvars]
    return (
        equation.primitive.name not in (ONNX_NODES.name, "dim_as_value")
        and not any(isinstance(x.tensor, str) for x in xs)
        and all(is_static(end.aval.shape) for end in ends)
    )


def folded(equation: JaxprEqn, xs: Sequence[Value]) -> list[Value]:
    primitive, params, outs = equation.primitive, equation.params, equation.outvars
    arrays = [np.zeros(x.shape, x.dtype) if 0 in x.shape else x.tensor for x in xs]
    is_plain = all(isinstance(array, np.ndarray) for array in arrays)  # random keys are not
    if is_plain and primitive.name in _MOVES:
        results = [_MOVES[primitive.name](*arrays, **params)]
    elif is_plain and primitive.name in _ELEMENTWISE and not any(params.values()):
        with np.errstate(all="ignore"):
            results = [_ELEMENTWISE[primitive.name](*arrays)]
    else:
        results = primitive.bind(*arrays, **params)
        results = results if primitive.multiple_results else [results]
    return [constant(result, out.aval) for result, out in zip(results, outs, strict=True)]


def _broadcast(x: np.ndarray, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> np.ndarray:
    sizes = dict(zip(broadcast_dimensions, x.shape, strict=True))
    x = x.transpose(np.argsort(broadcast_dimensions))
    return np.broadcast_to(x.reshape([sizes.get(axis, 1) for axis in range(len(shape))]), shape)


def _reshape(x: np.ndarray, *, new_sizes: Any, dimensions: Any, **_: Any) -> np.ndarray:
    return (x.transpose(dimensions) if dimensions else x).reshape(new_sizes)


def _slice(x: np.ndarray, *, start_indices: Any, limit_indices: Any, strides: Any) -> np.ndarray:
    return x[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))]


# JAX would compile each of these for each shape, which would be most of an export's time.
_MOVES: dict[str, Callable[..., Any]] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda *xs, dimension: np.concatenate(xs, dimension),
    "iota": lambda shape, dimension, **_: np.indices(shape)[dimension],
    "reshape": _reshape,
    "select_n": lambda which, *cases: np.choose(which.astype(int), cases, mode="clip"),
    "slice": _slice,
    "squeeze": lambda x, dimensions: x.squeeze(tuple(dimensions)),
    "transpose": lambda x, permutation: x.transpose(permutation),
}
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "add": np.add,
    "and": np.bitwise_and,
    "eq": np.equal,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "lt": np.less,
    "max": np.maximum,
    "min": np.minimum,
    "mul": np.multiply,
    "ne": np.not_equal,
    "sub": np.subtract,
}
