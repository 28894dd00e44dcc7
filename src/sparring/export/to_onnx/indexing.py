"""XLA's gather and scatter, as JAX functions that read or write the rows of a table.

Both move windows of an operand, at starts that `indices` gives. The operand's axes are of three
kinds: *shared* with the indices, *moving* where the window is shorter than the axis, and *whole*.
The table is [*shared, rows, *whole], with the moving axes flattened into its rows.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from sparring.export.to_onnx.graph import Graph, Shape, Tensor, Unsupported, is_static, onnx_nodes

Mode = lax.GatherScatterMode


class _Windows:
    def __init__(
        self, shape: Shape, sizes: Shape, indices: Array, numbers: lax.GatherDimensionNumbers
    ) -> None:
        axes, shared = range(len(shape)), list(numbers.operand_batching_dims)
        moving = [axis for axis in axes if axis not in shared and sizes[axis] != shape[axis]]
        whole = [axis for axis in axes if axis not in shared + moving]
        if not is_static(shape[axis] for axis in moving):
            raise Unsupported("along the batch")
        self.order = shared + moving + whole
        self.shared = [shape[axis] for axis in shared]
        self.whole = [shape[axis] for axis in whole]
        self.rows = prod(shape[axis] for axis in moving)

        lookups = list(numbers.start_indices_batching_dims)
        lookups += [axis for axis in range(indices.ndim - 1) if axis not in lookups]
        indices = indices.transpose(*lookups, indices.ndim - 1).astype(jnp.int32)
        window = [sizes[axis] for axis in moving]
        strides = [prod(shape[axis] for axis in moving[n + 1 :]) for n in range(len(moving))]
        first = jnp.zeros(indices.shape[:-1], jnp.int32)
        self.is_inside = jnp.ones(indices.shape[:-1], bool)
        for column, axis in enumerate(numbers.start_index_map):
            start = lax.index_in_dim(indices, column, -1, keepdims=False)
            clipped = jnp.clip(start, 0, shape[axis] - sizes[axis])
            self.is_inside &= start == clipped
            if axis in moving:
                first += clipped * strides[moving.index(axis)]
        offsets = np.tensordot(np.array(strides, int), np.indices(window), 1).ravel()
        self.places = first[..., None] + offsets.astype(np.int32)
        """[*shared, *other lookups, rows of a window]"""

        # Where the axes of the table's windows are in what gather gives and scatter takes.
        kept = [axis for axis in axes if axis not in (*shared, *numbers.collapsed_slice_dims)]
        offset_of = dict(zip(kept, numbers.offset_dims, strict=True))
        others = [n for n in range(len(lookups) + len(kept)) if n not in numbers.offset_dims]
        kept = [axis for axis in self.order if axis in kept]
        self.outer_axes = [others[axis] for axis in lookups] + [offset_of[axis] for axis in kept]
        self.inner_shape = (*first.shape, *(sizes[axis] for axis in kept))


def _take(table: Array, places: Array, shared: int) -> Array:
    """Return the rows at `places`. The first `shared` axes of both go together."""
    shape = places.shape + table.shape[shared + 1 :]
    if not shared:
        return onnx_nodes(lambda graph, *t: graph.node("Gather", *t), table, places, shape=shape)

    def add(graph: Graph, table: Tensor, places: Tensor) -> Tensor:
        return graph.node("GatherND", table, graph.cast(places, np.int64), batch_dims=shared)

    return onnx_nodes(add, table, places[..., None], shape=shape)


def _gather(
    x: Array,
    indices: Array,
    *,
    dimension_numbers: lax.GatherDimensionNumbers,
    slice_sizes: Shape,
    mode: Mode = Mode.CLIP,
    fill_value: Any = None,
    **_: Any,
) -> Array:
    windows = _Windows(x.shape, slice_sizes, indices, dimension_numbers)
    table = x.transpose(windows.order).reshape(*windows.shared, windows.rows, *windows.whole)
    found = _take(table, windows.places, len(windows.shared)).reshape(windows.inner_shape)
    if mode == Mode.FILL_OR_DROP:
        inside = lax.expand_dims(windows.is_inside, range(windows.is_inside.ndim, found.ndim))
        found = jnp.where(inside, found, np.array(fill_value, x.dtype))
    return lax.transpose(found, np.argsort(windows.outer_axes).tolist())


def _scatter(
    combine: Callable[..., Array] | None,
    x: Array,
    indices: Array,
    updates: Array,
    *,
    dimension_numbers: lax.ScatterDimensionNumbers,
    unique_indices: bool = True,
    mode: Mode = Mode.CLIP,
    update_jaxpr: Any = None,
    **_: Any,
) -> Array:
    if combine is None and update_jaxpr is not None:
        raise Unsupported("with a function to apply")
    fields: tuple[Any, ...] = dimension_numbers  # a gather has the same, under other names
    numbers = lax.GatherDimensionNumbers(*fields)
    dropped = (*numbers.collapsed_slice_dims, *numbers.operand_batching_dims)
    sides = (updates.shape[axis] for axis in numbers.offset_dims)
    sizes = tuple(1 if axis in dropped else next(sides) for axis in range(x.ndim))
    windows = _Windows(x.shape, sizes, indices, numbers)
    groups, rows, width = prod(windows.shared), windows.rows, prod(windows.whole)

    places = windows.places
    if mode != Mode.CLIP:  # what falls outside goes to a spare row
        places = jnp.where(windows.is_inside[..., None], places, rows)
    places = places.reshape(groups, -1)
    updates = lax.transpose(updates, windows.outer_axes).reshape(*places.shape, width)
    table = x.transpose(windows.order).reshape(groups, rows, width)
    table = jnp.concatenate([table, table[:, :1]], axis=1)
    if combine is None:
        table = _put(table, places, updates)
    elif unique_indices:
        table = _put(table, places, combine(_take(table, places, 1), updates))
    else:
        table = combine(table, _collected(combine, table, places, updates))
    x = table[:, :rows].reshape([x.shape[axis] for axis in windows.order])
    return x.transpose(np.argsort(windows.order))


def _put(table: Array, places: Array, updates: Array) -> Array:
    arrays = table, jnp.broadcast_to(places[..., None], updates.shape), updates
    return onnx_nodes(
        lambda g, *t: g.node("ScatterElements", *t, axis=1), *arrays, shape=table.shape
    )


def _collected(combine: Callable[..., Array], table: Array, places: Array, updates: Array) -> Array:
    """Join all the updates of each row into one. In this opset, a scatter cannot combine them."""
    hits = places[:, None] == np.arange(table.shape[1], dtype=np.int32)[:, None]
    if combine in (jnp.add, jnp.subtract):
        return hits.astype(updates.dtype) @ updates
    if combine is jnp.multiply:
        return jnp.where(hits[..., None], updates[:, None], 1).prod(axis=2, dtype=table.dtype)
    offers = jnp.where(hits[..., None], updates[:, None], table[:, :, None])
    return offers.max(axis=2) if combine is jnp.maximum else offers.min(axis=2)


def _dynamic_slice(x: Array, *starts: Array, slice_sizes: Sequence[int]) -> Array:
    axes = tuple(range(x.ndim))
    numbers = lax.GatherDimensionNumbers(axes, (), axes)
    return _gather(x, jnp.stack(starts), dimension_numbers=numbers, slice_sizes=tuple(slice_sizes))


def _dynamic_update(x: Array, update: Array, *starts: Array) -> Array:
    axes = tuple(range(x.ndim))
    numbers = lax.ScatterDimensionNumbers(axes, (), axes)
    return _scatter(None, x, jnp.stack(starts), update, dimension_numbers=numbers)


INDEXING: dict[str, Callable[..., Array]] = {
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update,
    "gather": _gather,
    "scatter": partial(_scatter, None),
    "scatter-add": partial(_scatter, jnp.add),
    "scatter-max": partial(_scatter, jnp.maximum),
    "scatter-min": partial(_scatter, jnp.minimum),
    "scatter-mul": partial(_scatter, jnp.multiply),
    "scatter-sub": partial(_scatter, jnp.subtract),
}
