"""Matrix products. A matrix is a flat array, whose rows are padded with zeros to whole blocks."""

import numpy as np
from jaxtyping import Float32

from sparring.networks.backends.blocks import (
    BLOCK,
    bit_count,
    load,
    nonzero_bits,
    repeated_from,
    store,
)
from sparring.runtime.kernels import inner_kernel

ROWS_AT_ONCE = 4  # a product writes this many, so its matrices need room for a multiple
_SPARSE = 0.2  # with a smaller share of its elements in use, it pays to skip a matrix's zeros

Vector = Float32[np.ndarray, " padded"]


@inner_kernel
def add_product(
    out: Vector,
    left: Vector,
    right: Vector,
    shape: tuple[int, int],
    width: int,
    transposed: np.bool,
) -> None:
    """Add `left @ right` to `out`, or `left.T @ right` if `transposed`.

    `shape` is that of `left` before padding. `width` is that of the other two, with padding.
    The flag is NumPy's, because Numba compiles a function anew for each literal.
    """
    rows, columns = shape
    pitch, in_use = -(-columns // BLOCK) * BLOCK, 0
    for start in range(0, rows * pitch, BLOCK):
        in_use += bit_count(nonzero_bits(load(left, start)))
    if in_use < _SPARSE * rows * columns:
        _add_sparse(out, left, right, rows, pitch, width, transposed)
    elif transposed:
        _add_dense(out, left, right, (columns, rows), (1, pitch), width)
    else:
        _add_dense(out, left, right, (rows, columns), (pitch, 1), width)


@inner_kernel
def _add_sparse(
    out: Vector, left: Vector, right: Vector, rows: int, pitch: int, width: int, transposed: np.bool
) -> None:
    """Each element of `left` that is not 0 adds a multiple of one row to another."""
    for row in range(rows):
        for start in range(0, pitch, BLOCK):
            bits = nonzero_bits(load(left, row * pitch + start))
            while bits:
                column = start + bit_count((bits - 1) & ~bits)  # of the lowest bit
                bits &= bits - 1
                factor = repeated_from(left, row * pitch + column)
                to, source = (column, row) if transposed else (row, column)
                for i in range(0, width, BLOCK):
                    added = factor * load(right, source * width + i)
                    store(out, to * width + i, load(out, to * width + i) + added)


@inner_kernel
def _add_dense(
    out: Vector,
    left: Vector,
    right: Vector,
    shape: tuple[int, int],
    strides: tuple[int, int],
    width: int,
) -> None:
    """The sums of four rows stay in registers, and share each block that is loaded."""
    down, across = strides
    for column in range(0, width, BLOCK):
        for row in range(0, shape[0], ROWS_AT_ONCE):
            at = row * width + column
            first, second = load(out, at), load(out, at + width)
            third, fourth = load(out, at + 2 * width), load(out, at + 3 * width)
            for k in range(shape[1]):
                block, top = load(right, k * width + column), row * down + k * across
                first += repeated_from(left, top) * block
                second += repeated_from(left, top + down) * block
                third += repeated_from(left, top + 2 * down) * block
                fourth += repeated_from(left, top + 3 * down) * block
            store(out, at, first)
            store(out, at + width, second)
            store(out, at + 2 * width, third)
            store(out, at + 3 * width, fourth)
