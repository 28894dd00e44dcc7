"""The forward and backward passes of a Q-network of dense layers, layer norms and ReLUs.

`networks/architecture.py` is the slow twin.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Int64, Shaped
from numpy import float32

from sparring.networks.backends.blocks import BLOCK, load, repeated, store, summed, where_positive
from sparring.networks.backends.products import Vector, add_product
from sparring.runtime.kernels import inner_kernel, kernel

NORM_EPSILON = 1e-5  # as in networks/layers.py, which must not load Numba
ABSENT = -1
_FIELDS = "inputs", "pitch", "outputs", "width", "weight", "bias", "gain"
LAYER = np.dtype([(name, np.int64) for name in _FIELDS])
"""Its inputs and its outputs, each also with padding, and where its arrays start, or ABSENT."""
CHUNK = 32  # samples in one pass: few enough for the tape to stay in the cache

Seen = Shaped[np.ndarray, "samples elements"]
ByLayer = Float32[np.ndarray, "layers _"]


class NetworkLayout(NamedTuple):
    """All about a network but its weights."""

    layers: np.ndarray
    scaling: Float32[np.ndarray, "2 elements"]  # shifts and scales, if elements are amounts
    one_hot: Int64[np.ndarray, " elements_and_one"]  # or else where each one's inputs start
    is_real: ByLayer  # 1 for a unit, and 0 for padding
    is_dueling: bool
    optimism: float


class Tape(NamedTuple):
    """What a forward pass leaves for the backward one. A matrix has a row for each sample."""

    inputs: ByLayer
    units: ByLayer  # normalised, before gain and ReLU
    factors: ByLayer  # by which the layer norm multiplied
    deltas: ByLayer  # the loss's gradient at the units
    transposed: ByLayer  # the weights


@kernel
def q_values(
    plan: NetworkLayout,
    weights: Vector,
    seen: Seen,
    tape: Tape,
    out: Float32[np.ndarray, "samples actions"],
) -> None:
    for first in range(0, len(seen), CHUNK):
        count = min(CHUNK, len(seen) - first)
        take_in(plan, seen, first, count, tape.inputs[0])
        forward(plan, weights, tape, count)
        for sample in range(count):
            for action in range(out.shape[1]):
                out[first + sample, action] = tape.units[
                    -1, sample * plan.layers[-1].width + action
                ]


@inner_kernel
def take_in(plan: NetworkLayout, seen: Seen, first: int, count: int, inputs: Vector) -> None:
    """Write the first layer's inputs for a chunk of samples."""
    pitch, shifts, scales = plan.layers[0].pitch, plan.scaling[0], plan.scaling[1]
    for sample in range(count):
        elements, row = seen[first + sample], inputs[sample * pitch :]
        if len(plan.one_hot):
            clear(row, pitch)
            for i in range(len(elements)):
                place = plan.one_hot[i] + int(elements[i])
                if plan.one_hot[i] <= place < plan.one_hot[i + 1]:
                    row[place] = 1
        else:
            for i in range(len(elements)):
                row[i] = (float32(elements[i]) - shifts[i]) * scales[i]


@inner_kernel
def clear(vector: Vector, length: int) -> None:
    for i in range(0, length, BLOCK):
        store(vector, i, repeated(0))


@inner_kernel
def forward(plan: NetworkLayout, weights: Vector, tape: Tape, samples: int) -> None:
    """After `take_in`. Each row of the last layer's units then begins with Q-values."""
    for depth in range(len(plan.layers)):
        layer, units = plan.layers[depth], tape.units[depth]
        for row in range(0, samples * layer.width, layer.width):
            for i in range(0, layer.width, BLOCK):
                bias = repeated(0) if layer.bias == ABSENT else load(weights, layer.bias + i)
                store(units, row + i, bias)
        shape, matrix = (samples, layer.inputs), weights[layer.weight :]
        add_product(units, tape.inputs[depth], matrix, shape, layer.width, np.False_)
        if depth + 1 < len(plan.layers):
            _activate(layer, weights, units, samples, tape.factors[depth], tape.inputs[depth + 1])

    head, units = plan.layers[-1], tape.units[-1]
    actions = head.outputs - plan.is_dueling
    for row in range(0, samples * head.width, head.width):
        shift, total = plan.optimism, repeated(0)
        if plan.is_dueling:  # the state's value comes after the advantages
            for i in range(0, head.width, BLOCK):
                total += load(units, row + i)
            shift += units[row + actions] - (summed(total) - units[row + actions]) / actions
        for i in range(row, row + head.width, BLOCK):
            store(units, i, load(units, i) + repeated(shift))


@inner_kernel
def _activate(
    layer: np.record, weights: Vector, units: Vector, samples: int, factors: Vector, out: Vector
) -> None:
    for sample in range(samples):
        row = sample * layer.width
        total = squares = mean = factor = repeated(0)
        if layer.gain != ABSENT:
            for i in range(row, row + layer.width, BLOCK):
                block = load(units, i)
                total, squares = total + block, squares + block * block
            average = summed(total) / layer.outputs
            variance = max(summed(squares) / layer.outputs - average * average, 0.0)
            factors[sample] = 1 / sqrt(variance + NORM_EPSILON)
            mean, factor = repeated(average), repeated(factors[sample])
        for i in range(0, layer.width, BLOCK):
            block = load(units, row + i)
            if layer.gain != ABSENT:
                block = (block - mean) * factor
                store(units, row + i, block)
                block = block * load(weights, layer.gain + i)
            store(out, row + i, where_positive(block, block))


@inner_kernel
def set_slope(plan: NetworkLayout, deltas: Vector, sample: int, action: int, slope: float) -> None:
    """Say how the loss changes with a sample's Q-value of one action, and with no other."""
    actions, row = plan.layers[-1].outputs - plan.is_dueling, sample * plan.layers[-1].width
    share = repeated(-slope / actions if plan.is_dueling else 0.0)
    for i in range(0, plan.layers[-1].width, BLOCK):
        store(deltas, row + i, share * load(plan.is_real[-1], i))
    deltas[row + action] += slope
    if plan.is_dueling:
        deltas[row + actions] = slope


@inner_kernel
def transpose(layers: np.ndarray, weights: Vector, transposed: ByLayer) -> None:
    """Call before `backward`, whenever the weights have changed."""
    for depth in range(1, len(layers)):
        layer = layers[depth]
        for i in range(layer.inputs):
            row = weights[layer.weight + i * layer.width :]
            for j in range(layer.outputs):
                transposed[depth, j * layer.pitch + i] = row[j]


@inner_kernel
def backward(
    plan: NetworkLayout, weights: Vector, tape: Tape, samples: int, gradient: Vector
) -> None:
    """Add to the gradient, after a forward pass and `set_slope` for each of its samples."""
    for depth in range(len(plan.layers) - 1, -1, -1):
        layer, deltas, inputs = plan.layers[depth], tape.deltas[depth], tape.inputs[depth]
        if layer.gain != ABSENT:
            normed = tape.units[depth], tape.factors[depth], plan.is_real[depth]
            _back_through_norm(layer, weights, normed, samples, deltas, gradient)
        if layer.bias != ABSENT:
            for i in range(0, layer.width, BLOCK):
                total = load(gradient, layer.bias + i)
                for sample in range(samples):
                    total += load(deltas, sample * layer.width + i)
                store(gradient, layer.bias + i, total)
        shape = samples, layer.inputs
        add_product(gradient[layer.weight :], inputs, deltas, shape, layer.width, np.True_)
        if depth:
            earlier, shape = tape.deltas[depth - 1], (samples, layer.outputs)
            clear(earlier, samples * layer.pitch)
            add_product(earlier, deltas, tape.transposed[depth], shape, layer.pitch, np.False_)
            for i in range(0, samples * layer.pitch, BLOCK):
                store(earlier, i, where_positive(load(inputs, i), load(earlier, i)))


@inner_kernel
def _back_through_norm(
    layer: np.record,
    weights: Vector,
    normed: tuple[Vector, Vector, Vector],
    samples: int,
    deltas: Vector,
    gradient: Vector,
) -> None:
    units, factors, is_real = normed
    for sample in range(samples):
        row = sample * layer.width
        total = along = repeated(0)
        for i in range(0, layer.width, BLOCK):
            delta, unit = load(deltas, row + i), load(units, row + i)
            store(gradient, layer.gain + i, load(gradient, layer.gain + i) + delta * unit)
            delta = delta * load(weights, layer.gain + i)
            total, along = total + delta, along + delta * unit
            store(deltas, row + i, delta)
        mean = repeated(summed(total) / layer.outputs)
        along = repeated(summed(along) / layer.outputs)
        for i in range(0, layer.width, BLOCK):
            delta = load(deltas, row + i) - mean - along * load(units, row + i)
            store(deltas, row + i, delta * repeated(factors[sample]) * load(is_real, i))
