"""Blocks of floats that a kernel holds in vector registers, and computes with as with numbers.

Numba vectorises only loops over arrays, which load and store their sums at every turn. LLVM lowers
these blocks to whatever registers the processor has. Nothing here checks a bound.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
BLOCK = 32 if "+avx512f" in _FEATURES else 16  # four must fit in the registers, with room to spare
_FLOAT, _FLOAT_BYTES = ir.FloatType(), 4
_VECTOR = ir.VectorType(_FLOAT, BLOCK)


class BlockType(types.Type):
    def __init__(self) -> None:
        super().__init__("Block")


_block = BlockType()


@register_model(BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: BlockType) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Let an operator take two blocks."""

    def typed(context: Any) -> Any:
        return lambda left, right: _block if left == right == _block else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # With "contract", one instruction multiplies and adds, where the processor has it.
        return getattr(builder, instruction)(*arguments, flags=("contract",))

    type_callable(operation)(typed)
    lower_builtin(operation, BlockType, BlockType)(emit)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: ir.Type) -> Any:
    """Point at what the first two arguments name: a flat array, and a place in it."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), of.as_pointer())


def _everywhere(builder: Any, number: Any) -> Any:
    in_first_place = builder.insert_element(_VECTOR(None), number, cgutils.int32_t(0))
    first_place = ir.VectorType(cgutils.int32_t, BLOCK)(None)
    return builder.shuffle_vector(in_first_place, in_first_place, first_place)


def _call(builder: Any, name: str, result: ir.Type, *arguments: Any, **flags: Any) -> Any:
    form = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, form, f"llvm.{name}.v{BLOCK}f32")
    return builder.call(function, arguments, **flags)


def _emitting(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: emit(builder, *arguments)


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`load(array, start)` is `array[start : start + BLOCK]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _VECTOR)
        return builder.load(address, align=_FLOAT_BYTES)

    return _block(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, block: Any) -> Any:
    """`store(array, start, block)` is `array[start : start + BLOCK] = block`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, _VECTOR)
        builder.store(arguments[2], address, align=_FLOAT_BYTES)

    return types.none(array, types.intp, _block), emit


@intrinsic
def repeated(_: Any, number: Any) -> Any:
    """`repeated(number)` has it in every place."""
    return _block(types.float32), _emitting(_everywhere)


@intrinsic
def repeated_from(_: Any, array: Any, place: Any) -> Any:
    """`repeated(array[place])`, without Numba's test for a place that counts from the back."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _FLOAT)
        return _everywhere(builder, builder.load(address))

    return _block(array, types.intp), emit


@intrinsic
def summed(_: Any, block: Any) -> Any:
    """`summed(block)` is the sum of its elements."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms = _FLOAT(-0.0), arguments[0]
        return _call(builder, "vector.reduce.fadd", _FLOAT, *terms, fastmath=("reassoc",))

    return types.float32(_block), emit


@intrinsic
def roots(_: Any, block: Any) -> Any:
    """`roots(block)` is `np.sqrt(block)`."""
    return _block(_block), _emitting(lambda builder, x: _call(builder, "sqrt", _VECTOR, x))


@intrinsic
def where_positive(_: Any, test: Any, block: Any) -> Any:
    """`where_positive(test, block)` is `np.where(test <= 0, 0, block)`, so NaN gets through."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_positive = builder.fcmp_unordered(">", arguments[0], _VECTOR(None))
        return builder.select(is_positive, arguments[1], _VECTOR(None))

    return _block(_block, _block), emit


@intrinsic
def nonzero_bits(_: Any, block: Any) -> Any:
    """`nonzero_bits(block)` is an integer with a bit set for each element that is not 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_unordered("!=", arguments[0], _VECTOR(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(BLOCK)), ir.IntType(64))

    return types.int64(_block), emit


@intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    """`bit_count(bits)` is `bits.bit_count()`."""
    return types.int64(types.int64), _emitting(lambda builder, x: builder.ctpop(x))
