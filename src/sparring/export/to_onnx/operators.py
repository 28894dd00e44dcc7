"""The JAX primitives that ONNX has an operator for.

A rule takes the graph, the shape and type of the (first) result, and the primitive's own arguments.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
from jax.core import ShapedArray

from sparring.export.to_onnx.graph import (
    ONNX_NODES,
    Graph,
    Tensor,
    Unsupported,
    Value,
    carrier,
    ints,
    is_static,
)

Axes = Sequence[int]

_SAME_NAME = "abs acos acosh add asin asinh atan atanh ceil cos cosh div erf exp floor log max min"
_SAME_NAME += " mul neg pow sign sin sinh sqrt sub tan tanh"
_ARITHMETIC = {name: name.title() for name in _SAME_NAME.split()}
_ARITHMETIC |= {"add_any": "Add", "logistic": "Sigmoid"}
_COMPARISONS = {
    "eq": "Equal",
    "eq_to": "Equal",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "le_to": "LessOrEqual",
    "lt": "Less",
    "lt_to": "Less",
}
_REDUCTIONS = {
    "reduce_max": "ReduceMax",
    "reduce_min": "ReduceMin",
    "reduce_prod": "ReduceProd",
    "reduce_sum": "ReduceSum",
}
_IDENTITIES = "copy device_put name optimization_barrier sharding_constraint stop_gradient"


def _numeric(dtype: Any) -> Any:
    """Turn booleans into numbers, since few operators take them."""
    return np.int32 if dtype == np.bool_ else dtype


def _as_result(graph: Graph, out: ShapedArray, tensor: Tensor) -> Tensor:
    """Undo `_numeric`."""
    return graph.cast(tensor, np.bool_) if out.dtype == np.bool_ else tensor


def _broadcasting(rule: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Apply an elementwise rule before its arguments are expanded, and not after."""

    def applied(graph: Graph, out: ShapedArray, *xs: Value, **_: Any) -> Tensor:
        small = list(map(graph.unexpanded, xs))
        columns = zip(*(x.shape for x in small if x.shape), strict=True)
        shape = tuple(next((size for size in sizes if size != 1), 1) for sizes in columns)
        return graph.expand(Value(rule(graph, out, *small), shape, out.dtype), out.shape).tensor

    return applied


def _arithmetic(
    operator: str, graph: Graph, out: ShapedArray, *xs: Value, **attributes: Any
) -> Tensor:
    tensors = [graph.carried(x, _numeric(out.dtype)) for x in xs]
    last = tensors[-1]
    if operator == "Max" and out.dtype == np.float32 and _is_scalar_zero(last):
        return graph.node("Relu", tensors[0])  # runtimes fuse this one with the layer before
    if operator in ("Div", "Mod") and isinstance(last, str) and carrier(out.dtype).kind == "i":
        # An integer division by 0 would end the process. JAX leaves its result undefined.
        is_zero = graph.node("Equal", last, np.zeros((), out.dtype))
        tensors[-1] = graph.node("Where", is_zero, np.ones((), out.dtype), last)
    return _as_result(graph, out, graph.node(operator, *tensors, **attributes))


def _is_scalar_zero(tensor: Tensor) -> bool:
    return not isinstance(tensor, str) and not tensor.shape and not tensor


def _comparison(operator: str, graph: Graph, out: ShapedArray, *xs: Value) -> Tensor:
    return graph.node(operator, *(graph.carried(x, _numeric(x.dtype)) for x in xs))


def _logic(operator: str, graph: Graph, out: ShapedArray, *xs: Value) -> Tensor:
    return graph.node(operator, *(x.tensor for x in xs))


def _select(graph: Graph, out: ShapedArray, which: Value, *cases: Value) -> Tensor:
    result, *others = (graph.carried(case, _numeric(out.dtype)) for case in cases)
    for index, case in enumerate(others, 1):
        chosen = which.tensor
        if which.dtype != np.bool_:
            chosen = graph.node("Equal", chosen, np.array(index, which.dtype))
        result = graph.node("Where", chosen, case, result)
    return _as_result(graph, out, result)


def _convert(graph: Graph, out: ShapedArray, x: Value) -> Tensor:
    is_narrower = carrier(out.dtype) == np.int32 != out.dtype
    if not is_narrower or np.can_cast(x.dtype, out.dtype):
        return graph.carried(x, out.dtype)
    # Runtimes drop a cast there and back. JAX clips a float, and wraps an integer around.
    low, high = np.array([np.iinfo(out.dtype).min, np.iinfo(out.dtype).max], carrier(x.dtype))
    if low.dtype == np.float32:
        inside = graph.node("Min", graph.node("Max", x.tensor, low), high)
    else:
        above = graph.node("Mod", graph.node("Sub", x.tensor, low), high - low + 1)
        inside = graph.node("Add", above, low)
    return graph.carried(x._replace(tensor=inside), out.dtype)


def _identity(graph: Graph, out: ShapedArray, *xs: Value, **_: Any) -> list[Tensor]:
    return [x.tensor for x in xs]


def _reshape(graph: Graph, out: ShapedArray, x: Value, *, dimensions: Axes, **_: Any) -> Tensor:
    return graph.reshape(graph.transpose(x, dimensions or ()), out.shape).tensor


def _squeeze(graph: Graph, out: ShapedArray, x: Value, **_: Any) -> Tensor:
    return graph.reshape(x, out.shape).tensor


def _transpose(graph: Graph, out: ShapedArray, x: Value, *, permutation: Axes) -> Tensor:
    return graph.transpose(x, permutation).tensor


def _broadcast(
    graph: Graph, out: ShapedArray, x: Value, *, broadcast_dimensions: Axes, **_: Any
) -> Tensor:
    x = graph.unexpanded(x)
    if x.shape:
        sizes = dict(zip(broadcast_dimensions, x.shape, strict=True))
        x = graph.transpose(x, np.argsort(broadcast_dimensions))
        x = graph.reshape(x, [sizes.get(axis, 1) for axis in range(out.ndim)])
    return graph.expand(x, out.shape).tensor


def _iota(graph: Graph, out: ShapedArray, *, dimension: int, **_: Any) -> Tensor:
    size = out.shape[dimension]
    if not is_static([size]):
        raise Unsupported("along the batch")
    numbers = Value(np.arange(size, dtype=out.dtype), (size,), out.dtype)
    return _broadcast(graph, out, numbers, broadcast_dimensions=[dimension])


def _concatenate(graph: Graph, out: ShapedArray, *xs: Value, dimension: int) -> Tensor:
    tensors = [x.tensor for x in xs if x.shape[dimension] != 0]
    return graph.node("Concat", *tensors, axis=int(dimension)) if tensors[1:] else tensors[0]


def _slice(
    graph: Graph,
    out: ShapedArray,
    x: Value,
    *,
    start_indices: Axes,
    limit_indices: Axes,
    strides: Axes | None,
) -> Tensor:
    steps = strides or [1] * out.ndim
    cuts = [
        (start_indices[axis], limit_indices[axis], axis, steps[axis])
        for axis in range(out.ndim)
        if out.shape[axis] != x.shape[axis]
    ]
    return (
        graph.node("Slice", x.tensor, *map(graph.sizes, zip(*cuts, strict=True)))
        if cuts
        else x.tensor
    )


def _reverse(graph: Graph, out: ShapedArray, x: Value, *, dimensions: Axes) -> Tensor:
    cuts = [(-1, np.iinfo(np.int32).min, axis, -1) for axis in dimensions]
    return graph.node("Slice", x.tensor, *map(ints, zip(*cuts, strict=True))) if cuts else x.tensor


def _dot(
    graph: Graph, out: ShapedArray, a: Value, b: Value, *, dimension_numbers: Any, **_: Any
) -> Tensor:
    (a_summed, b_summed), (a_shared, b_shared) = dimension_numbers

    def matrices(x: Value, shared: Axes, rows: Axes, columns: Axes) -> Tensor:
        sizes = [prod(x.shape[axis] for axis in axes) for axes in (rows, columns)]
        shape = [*(x.shape[axis] for axis in shared), *sizes]
        x = graph.reshape(graph.transpose(x, [*shared, *rows, *columns]), shape)
        return graph.carried(x, _numeric(out.dtype))

    a_own = [axis for axis in range(len(a.shape)) if axis not in (*a_summed, *a_shared)]
    b_own = [axis for axis in range(len(b.shape)) if axis not in (*b_summed, *b_shared)]
    product = graph.node(
        "MatMul", matrices(a, a_shared, a_own, a_summed), matrices(b, b_shared, b_summed, b_own)
    )
    sizes = [prod(x.shape[axis] for axis in own) for x, own in ((a, a_own), (b, b_own))]
    result = Value(
        _as_result(graph, out, product), (*out.shape[: len(a_shared)], *sizes), out.dtype
    )
    return graph.reshape(result, out.shape).tensor


def _reduce(
    operator: str, graph: Graph, out: ShapedArray, x: Value, *, axes: Axes, **_: Any
) -> Tensor:
    if not axes:
        return x.tensor  # to ONNX, no axes means all of them
    tensor = graph.carried(x, _numeric(x.dtype))
    if operator == "ReduceSum":
        return graph.node(operator, tensor, ints(axes), keepdims=0)
    return _as_result(graph, out, graph.node(operator, tensor, axes=[*map(int, axes)], keepdims=0))


def _reduce_logic(operator: str, graph: Graph, out: ShapedArray, x: Value, **params: Any) -> Tensor:
    if out.dtype != np.bool_:
        raise Unsupported("on the bits of integers")
    return _reduce(operator, graph, out, x, **params)


def _arg_reduce(
    operator: str, graph: Graph, out: ShapedArray, x: Value, *, axes: Axes, **_: Any
) -> Tensor:
    found = graph.node(operator, graph.carried(x, _numeric(x.dtype)), axis=int(axes[0]), keepdims=0)
    return graph.cast(found, carrier(out.dtype))


def _cumulative_sum(
    graph: Graph, out: ShapedArray, x: Value, *, axis: int, reverse: bool
) -> Tensor:
    return graph.node("CumSum", x.tensor, ints(axis), reverse=int(reverse))


def _top(
    graph: Graph, out: ShapedArray, x: Value, *, k: int, axis: int = -1, **_: Any
) -> list[Tensor]:
    tensor = graph.carried(x, _numeric(x.dtype))
    values, places = graph.nodes("TopK", 2, tensor, graph.sizes([k]), axis=int(axis))
    return [_as_result(graph, out, values), graph.cast(places, np.int32)]


def _given(
    graph: Graph, out: ShapedArray, *xs: Value, add: Callable[..., Tensor], **_: Any
) -> Tensor:
    return add(graph, *(x.tensor for x in xs))


_ELEMENTWISE: dict[str, Callable[..., Tensor]] = {
    **{name: partial(_arithmetic, operator) for name, operator in _ARITHMETIC.items()},
    **{name: partial(_comparison, operator) for name, operator in _COMPARISONS.items()},
    **{name: partial(_logic, name.title()) for name in ("and", "not", "or", "xor")},
    "convert_element_type": _convert,
    "rem": partial(_arithmetic, "Mod", fmod=1),
    "select_n": _select,
}

OPERATORS: dict[str, Callable[..., Tensor | list[Tensor]]] = {
    **{name: _broadcasting(rule) for name, rule in _ELEMENTWISE.items()},
    **{name: partial(_reduce, operator) for name, operator in _REDUCTIONS.items()},
    **dict.fromkeys(_IDENTITIES.split(), _identity),
    "argmax": partial(_arg_reduce, "ArgMax"),
    "argmin": partial(_arg_reduce, "ArgMin"),
    "broadcast_in_dim": _broadcast,
    "concatenate": _concatenate,
    "cumsum": _cumulative_sum,
    "dot_general": _dot,
    "iota": _iota,
    "reduce_and": partial(_reduce_logic, "ReduceMin"),
    "reduce_or": partial(_reduce_logic, "ReduceMax"),
    "reshape": _reshape,
    "rev": _reverse,
    "slice": _slice,
    "squeeze": _squeeze,
    "top_k": _top,
    "transpose": _transpose,
    ONNX_NODES.name: _given,
}
