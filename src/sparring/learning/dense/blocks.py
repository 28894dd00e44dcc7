"""Blocks of floats that a kernel holds in vector registers.

Numba vectorises only loops over arrays, which load and store their sums at every turn. LLVM lowers
these blocks to whatever registers the processor has. Nothing here checks a bound.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

BLOCK = 32
_FLOAT, _FLOAT_BYTES = ir.FloatType(), 4
_VECTOR = ir.VectorType(_FLOAT, BLOCK)
_FUSED = ("contract",)  # one instruction multiplies and adds, where the processor has it


class BlockType(types.Type):
    def __init__(self) -> None:
        super().__init__("Block")


_block = BlockType()


@register_model(BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: BlockType) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Point at the block that the first two arguments name: a flat array, and a start in it."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`load(array, start)` is `array[start : start + BLOCK]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=_FLOAT_BYTES)

    return _block(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, start: Any, block: Any) -> Any:
    """`store(array, start, block)` is `array[start : start + BLOCK] = block`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments)
        builder.store(arguments[2], pointer, align=_FLOAT_BYTES)

    return types.none(array, types.intp, _block), emit


@intrinsic
def multiply_add(_: Any, total: Any, left: Any, right: Any) -> Any:
    """`multiply_add(total, left, right)` is `total + left * right`, element by element."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, left, right = arguments
        return builder.fadd(total, builder.fmul(left, right, flags=_FUSED), flags=_FUSED)

    return _block(_block, _block, _block), emit


@intrinsic
def repeated(_: Any, number: Any) -> Any:
    """`repeated(number)` has it in every place."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        in_first_place = builder.insert_element(_VECTOR(None), arguments[0], cgutils.int32_t(0))
        first_place = ir.VectorType(cgutils.int32_t, BLOCK)(None)
        return builder.shuffle_vector(in_first_place, in_first_place, first_place)

    return _block(types.float32), emit


@intrinsic
def summed(_: Any, block: Any) -> Any:
    """`summed(block)` is the sum of its elements."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        form = ir.FunctionType(_FLOAT, [_FLOAT, _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{BLOCK}f32"
        reduce = cgutils.get_or_insert_function(builder.module, form, name)
        return builder.call(reduce, [_FLOAT(-0.0), arguments[0]], fastmath=("reassoc",))

    return types.float32(_block), emit
