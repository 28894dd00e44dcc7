"""The forward and backward passes of a Q-network of dense layers, layer norms and ReLUs.

A layer's inputs are listed without their zeros, so a product is a sum of rows of weights. Each row
is padded with zeros to whole blocks. `models/networks.py` is the slow twin.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Shaped, UInt32
from numpy import float32, uint32

from sparring.base.kernels import kernel, maths_kernel
from sparring.learning.dense.blocks import BLOCK, load, multiply_add, repeated, store, summed

NORM_EPSILON = 1e-5  # as in models/layers.py, which must not load Numba
ABSENT = -1
LAYER = np.dtype([(name, np.int64) for name in ("outputs", "width", "weight", "bias", "gain")])
"""A layer's outputs, the padded length of its rows, and where each array starts, or ABSENT."""
CHUNK = 32  # samples in one pass: few enough for the tape to stay in the cache

Vector = Float32[np.ndarray, " padded"]
Seen = Shaped[np.ndarray, "samples elements"]


class Plan(NamedTuple):
    """All about a network but its weights."""

    layers: np.ndarray
    scaling: Float32[np.ndarray, "2 elements"]  # shifts and scales, if elements are amounts
    one_hot: UInt32[np.ndarray, " elements_and_one"]  # or else where each one's inputs start
    is_dueling: bool
    optimism: float


class Tape(NamedTuple):
    """What a forward pass leaves for the backward one."""

    # The inputs that are not 0. Those of a layer and sample run from its start to the next one.
    starts: UInt32[np.ndarray, "layers chunk_and_one"]
    places: UInt32[np.ndarray, " listed"]
    values: Float32[np.ndarray, " listed"]
    units: Float32[np.ndarray, "layers chunk widest"]  # normalised, before gain and ReLU
    factors: Float32[np.ndarray, "layers chunk"]  # by which the layer norm multiplied
    deltas: Float32[np.ndarray, "layers chunk widest"]  # the loss's gradient at the units
    row: Float32[np.ndarray, " longest"]  # one sample's inputs, with their zeros


@kernel
def q_values(
    plan: Plan, weights: Vector, seen: Seen, tape: Tape, out: Float32[np.ndarray, "samples actions"]
) -> None:
    for first in range(0, len(seen), CHUNK):
        chunk = seen[first : first + CHUNK]
        forward(plan, weights, chunk, tape)
        for sample in range(len(chunk)):
            for action in range(out.shape[1]):
                out[first + sample, action] = tape.units[-1, sample, action]


@kernel
def forward(plan: Plan, weights: Vector, seen: Seen, tape: Tape) -> None:
    """Take at most a chunk of samples. Each row of `tape.units[-1]` then begins with Q-values."""
    for sample in range(len(seen)):
        start = tape.starts[0, sample]
        if len(plan.one_hot):
            tape.starts[0, sample + 1] = _list_categories(plan, seen[sample], tape, start)
        else:
            for i in range(seen.shape[1]):
                tape.row[i] = (float32(seen[sample, i]) - plan.scaling[0, i]) * plan.scaling[1, i]
            tape.starts[0, sample + 1] = _list_row(seen.shape[1], tape, start)
    _through_layers(plan, weights, tape, len(seen))


@kernel
def _list_categories(plan: Plan, elements: np.ndarray, tape: Tape, end: int) -> int:
    for i in range(len(elements)):
        place = plan.one_hot[i] + int(elements[i])
        if plan.one_hot[i] <= place < plan.one_hot[i + 1]:
            tape.places[end], tape.values[end] = place, 1
            end += 1
    return end


@kernel
def _list_row(length: int, tape: Tape, start: int) -> int:
    """Append what is not 0 in `tape.row` to the lists, and return their new end."""
    end = uint32(start)  # unsigned, or each index is first tested for counting from the back
    for i in range(length):  # with no branch, which the processor could not predict
        value = tape.row[i]
        tape.places[end], tape.values[end] = i, value
        end = uint32(end + (value != 0))
    return end


@maths_kernel
def _through_layers(plan: Plan, weights: Vector, tape: Tape, samples: int) -> None:
    for depth in range(len(plan.layers) - 1):
        layer, starts = plan.layers[depth], tape.starts[depth + 1]
        _multiply(weights, layer, tape, depth, samples)
        starts[0], gain = tape.starts[depth, samples], weights[layer.gain :]
        for sample in range(samples):
            units = tape.units[depth, sample, : layer.outputs]
            if layer.gain == ABSENT:
                for i in range(len(units)):
                    tape.row[i] = max(units[i], float32(0))
            else:
                tape.factors[depth, sample] = _normalise(units)
                for i in range(len(units)):
                    tape.row[i] = max(units[i] * gain[i], float32(0))
            starts[sample + 1] = _list_row(len(units), tape, starts[sample])
    head = plan.layers[-1]
    _multiply(weights, head, tape, len(plan.layers) - 1, samples)
    for sample in range(samples):
        outputs = tape.units[-1, sample, : head.outputs - plan.is_dueling]
        shift = float32(plan.optimism)
        if plan.is_dueling:  # the state's value comes last
            shift += tape.units[-1, sample, len(outputs)] - _mean(outputs)
        for action in range(len(outputs)):
            outputs[action] += shift


@kernel
def _multiply(weights: Vector, layer: np.record, tape: Tape, depth: int, samples: int) -> None:
    """Go by columns, which then stay in the cache. Two sums at a time keep the processor busy."""
    starts, places, values, width = tape.starts[depth], tape.places, tape.values, layer.width
    for column in range(0, width, 2 * BLOCK):
        matrix, is_pair = weights[layer.weight + column :], column + BLOCK < width
        for sample in range(samples):
            left = right = repeated(0)
            if layer.bias != ABSENT:
                left = load(weights, layer.bias + column)
                right = load(weights, layer.bias + column + is_pair * BLOCK)
            for k in range(starts[sample], starts[sample + 1]):
                value, row = repeated(values[k]), places[k] * width
                left = multiply_add(left, value, load(matrix, row))
                if is_pair:
                    right = multiply_add(right, value, load(matrix, row + BLOCK))
            store(tape.units[depth, sample], column, left)
            if is_pair:
                store(tape.units[depth, sample], column + BLOCK, right)


@maths_kernel
def _mean(numbers: Vector) -> float:
    total = float32(0)
    for i in range(len(numbers)):
        total += numbers[i]
    return total / float32(len(numbers))


@maths_kernel
def _normalise(units: Vector) -> float:
    """Bring them to a mean of 0 and a variance of 1, and return the factor."""
    mean, squares = _mean(units), float32(0)
    for i in range(len(units)):
        units[i] -= mean
        squares += units[i] * units[i]
    factor = float32(1) / sqrt(squares / float32(len(units)) + float32(NORM_EPSILON))
    for i in range(len(units)):
        units[i] *= factor
    return factor


@kernel
def set_slope(plan: Plan, tape: Tape, sample: int, action: int, slope: float) -> None:
    """Say how the loss changes with a sample's Q-value of one action, and with no other."""
    deltas = tape.deltas[-1, sample]
    actions = plan.layers[-1].outputs - plan.is_dueling
    deltas[:actions] = -slope / actions if plan.is_dueling else 0
    deltas[action] += slope
    if plan.is_dueling:
        deltas[actions] = slope


@maths_kernel
def backward(plan: Plan, weights: Vector, tape: Tape, samples: int, gradient: Vector) -> None:
    """Add to the gradient, after a forward pass and `set_slope` for each of its samples."""
    for depth in range(len(plan.layers) - 1, -1, -1):
        layer = plan.layers[depth]
        gain, of_gain, of_bias = (
            weights[layer.gain :],
            gradient[layer.gain :],
            gradient[layer.bias :],
        )
        for sample in range(samples):
            deltas = tape.deltas[depth, sample, : layer.outputs]
            if layer.gain != ABSENT:
                units, factor = tape.units[depth, sample], tape.factors[depth, sample]
                _back_through_norm(units, factor, gain, deltas, of_gain)
            if layer.bias != ABSENT:
                for i in range(len(deltas)):
                    of_bias[i] += deltas[i]
        _add_outer_products(layer, tape, depth, samples, gradient)
        if depth:
            _back_to_inputs(weights, layer, tape, depth, samples)


@maths_kernel
def _back_through_norm(
    units: Vector, factor: float, gain: Vector, deltas: Vector, gain_gradient: Vector
) -> None:
    for i in range(len(deltas)):
        gain_gradient[i] += deltas[i] * units[i]
        deltas[i] *= gain[i]
    along = float32(0)
    for i in range(len(deltas)):
        along += deltas[i] * units[i]
    mean, along = _mean(deltas), along / float32(len(deltas))
    for i in range(len(deltas)):
        deltas[i] = factor * (deltas[i] - mean - along * units[i])


@kernel
def _add_outer_products(
    layer: np.record, tape: Tape, depth: int, samples: int, gradient: Vector
) -> None:
    starts, places, values, width = tape.starts[depth], tape.places, tape.values, layer.width
    for column in range(0, width, 2 * BLOCK):
        matrix, is_pair = gradient[layer.weight + column :], column + BLOCK < width
        for sample in range(samples):
            deltas = tape.deltas[depth, sample]
            left, right = load(deltas, column), load(deltas, column + is_pair * BLOCK)
            for k in range(starts[sample], starts[sample + 1]):
                value, row = repeated(values[k]), places[k] * width
                store(matrix, row, multiply_add(load(matrix, row), value, left))
                if is_pair:
                    store(
                        matrix, row + BLOCK, multiply_add(load(matrix, row + BLOCK), value, right)
                    )


@kernel
def _back_to_inputs(
    weights: Vector, layer: np.record, tape: Tape, depth: int, samples: int
) -> None:
    """Only the listed inputs got through their ReLU, so only they have a gradient."""
    starts, matrix, width = tape.starts[depth], weights[layer.weight :], layer.width
    for sample in range(samples):
        deltas, earlier = tape.deltas[depth, sample], tape.deltas[depth - 1, sample]
        earlier[:] = 0
        for k in range(starts[sample], starts[sample + 1]):
            total, place = repeated(0), tape.places[k]
            for column in range(0, width, BLOCK):
                row = load(matrix, place * width + column)
                total = multiply_add(total, load(deltas, column), row)
            earlier[place] = summed(total)
