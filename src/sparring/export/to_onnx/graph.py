"""An ONNX graph under construction, whose only unknown size is that of the batch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import onnx
from jax.export import is_symbolic_dim, symbolic_shape
from jax.extend.core import Primitive
from jaxtyping import Array
from onnx import helper, numpy_helper

OPSET, IR_VERSION = 15, 8  # Godot's ONNX Runtime 1.15 and Unity both load these

(BATCH,) = symbolic_shape("batch")

Shape = tuple[Any, ...]
"""Each size is an integer or a multiple of BATCH."""

Tensor = str | np.ndarray
"""The name of something that the graph computes, or a constant."""


class Value(NamedTuple):
    """A tensor, with the shape and the type that it has in JAX."""

    tensor: Tensor
    shape: Shape
    dtype: Any


class Unsupported(Exception):
    """An operation cannot be translated. The message, if any, says in which case."""

    operation = ""
    place = ""  # in the user's code


def is_static(shape: Iterable[Any]) -> bool:
    return not any(map(is_symbolic_dim, shape))


def ints(numbers: Any) -> np.ndarray:
    """Make a constant of sizes or axes, as ONNX wants them."""
    return np.array(numbers, np.int64)


def carrier(dtype: Any) -> np.dtype:
    """Return the type that stands for `dtype` in the graph, as runtimes lack most kernels."""
    if jnp.issubdtype(dtype, jnp.floating):
        return np.dtype(np.float32)
    if jnp.issubdtype(dtype, jnp.integer):
        return np.dtype(np.int32 if np.can_cast(dtype, np.int32) else np.int64)
    if jnp.issubdtype(dtype, jnp.bool_):
        return np.dtype(np.bool_)
    raise Unsupported(f"on {dtype}")


class Graph:
    """The first axis of its first input is the batch. Equal nodes and constants are shared."""

    def __init__(self, inputs: Mapping[str, Value]) -> None:
        self._inputs = inputs
        self._nodes: dict[str, onnx.NodeProto] = {}
        self._constants: dict[tuple[Any, ...], onnx.TensorProto] = {}
        self._before_expansion: dict[str, Value] = {}

    def node(self, operator: str, *inputs: Tensor, **attributes: Any) -> str:
        return self.nodes(operator, 1, *inputs, **attributes)[0]

    def nodes(self, operator: str, count: int, *inputs: Tensor, **attributes: Any) -> list[str]:
        """Add one node with `count` outputs."""
        names = list(map(self._name, inputs))
        key = repr((operator, names, attributes))
        if key not in self._nodes:
            name = f"{operator}_{len(self._nodes)}"
            outputs = [f"{name}_{index}" for index in range(count)]
            self._nodes[key] = helper.make_node(operator, names, outputs, name, **attributes)
        return list(self._nodes[key].output)

    def cast(self, tensor: Tensor, dtype: Any) -> Tensor:
        if not isinstance(tensor, str):
            return tensor.astype(dtype)
        return self.node("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def carried(self, x: Value, dtype: Any) -> Tensor:
        """Return `x` in the type that stands for `dtype`."""
        same = carrier(x.dtype) == carrier(dtype)
        return x.tensor if same else self.cast(x.tensor, carrier(dtype))

    def transpose(self, x: Value, order: Iterable[int]) -> Value:
        axes = list(map(int, order))
        if axes == sorted(axes):
            return x
        if isinstance(x.tensor, str):
            tensor: Tensor = self.node("Transpose", x.tensor, perm=axes)
        else:
            tensor = x.tensor.transpose(axes)
        return Value(tensor, tuple(x.shape[axis] for axis in axes), x.dtype)

    def reshape(self, x: Value, shape: Sequence[Any]) -> Value:
        if x.shape == tuple(shape):
            return x
        if not isinstance(x.tensor, str):
            return Value(x.tensor.reshape(shape), tuple(shape), x.dtype)
        inferred = [-1 if is_symbolic_dim(size) else size for size in shape]
        sizes = self.sizes(inferred if inferred.count(-1) < 2 else shape)
        return Value(self.node("Reshape", x.tensor, sizes), tuple(shape), x.dtype)

    def expand(self, x: Value, shape: Shape) -> Value:
        """Repeat `x`, which is a scalar or has as many axes, along those of size 1."""
        if x.shape == shape:
            return x
        old = x.shape or (1,) * len(shape)
        repeats = [1 if was == size else size for was, size in zip(old, shape, strict=True)]
        name = self.node("Expand", x.tensor, self.sizes(repeats))
        self._before_expansion[name] = x
        return Value(name, shape, x.dtype)

    def unexpanded(self, x: Value) -> Value:
        """Undo `expand`, for the operators that broadcast by themselves."""
        before = self._before_expansion.get(x.tensor, x) if isinstance(x.tensor, str) else x
        return before._replace(dtype=x.dtype)

    def sizes(self, shape: Sequence[Any]) -> Tensor:
        """Return a shape as a vector, which the graph computes if it depends on the batch."""
        if is_static(shape):
            return ints(shape)
        return self.node("Concat", *map(self._size, shape), axis=0)

    def model(self, name: str, outputs: Mapping[str, Value]) -> onnx.ModelProto:
        """Return the finished model, with only what the outputs need."""
        kept = [
            helper.make_node("Identity", [self._name(value.tensor)], [output], output)
            for output, value in outputs.items()
        ]
        needed = {node.input[0] for node in kept}
        for node in reversed(self._nodes.values()):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        constants = [constant for constant in self._constants.values() if constant.name in needed]
        ends = _declared(self._inputs), _declared(outputs)
        return helper.make_model(
            helper.make_graph(kept[::-1], name, *ends, constants),
            producer_name="sparring",
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
        )

    def _size(self, size: Any) -> Tensor:
        if not is_symbolic_dim(size):
            return ints([size])
        factor = size // BATCH
        if is_symbolic_dim(factor) or factor * BATCH != size:
            raise Unsupported(f"with an axis of size {size}")
        batch = self.node("Gather", self.node("Shape", next(iter(self._inputs))), ints([0]))
        return batch if factor == 1 else self.node("Mul", batch, ints([factor]))

    def _name(self, tensor: Tensor) -> str:
        if isinstance(tensor, str):
            return tensor
        array = np.asarray(tensor, carrier(tensor.dtype))
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            name = f"constant_{len(self._constants)}"
            self._constants[key] = numpy_helper.from_array(array, name)
        return self._constants[key].name


def _declared(values: Mapping[str, Value]) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(carrier(value.dtype)),
            [str(size) if is_symbolic_dim(size) else size for size in value.shape],
        )
        for name, value in values.items()
    ]


ONNX_NODES = Primitive("onnx_nodes")
ONNX_NODES.def_abstract_eval(lambda *_, add, shape, dtype: jax.core.ShapedArray(shape, dtype))


def onnx_nodes(add: Callable[..., Tensor], *arrays: Array, shape: Sequence[Any]) -> Array:
    """Return `add(graph, *tensors)` within traced JAX code, in the first array's type."""
    return ONNX_NODES.bind(*arrays, add=add, shape=tuple(shape), dtype=arrays[0].dtype)
