"""A small dense network with ReLUs, one observation at a time. Inputs that are 0 cost nothing."""

from math import sqrt
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Int64, Shaped

from sparring.base.kernels import kernel

NORM_EPSILON = 1e-5  # as in models/layers.py, which must not load Numba
ABSENT = -1
LAYER = np.dtype([(name, np.int64) for name in ("inputs", "outputs", "weight", "bias", "gain")])
"""A layer's sizes, and where each of its arrays starts among the weights, or ABSENT."""

Vector = Float32[np.ndarray, " units"]


class Scratch(NamedTuple):
    """Each is as long as the widest layer or the input, and a little more."""

    units: Vector
    places: Int64[np.ndarray, " units"]  # of a layer's inputs that are not 0
    values: Vector  # and those inputs


@kernel
def forward(
    weights: Vector,
    layers: np.ndarray,
    scaling: Float32[np.ndarray, "2 inputs"],
    observations: Shaped[np.ndarray, "batch inputs"],
    scratch: Scratch,
    outputs: Float32[np.ndarray, "batch outputs"],
) -> None:
    """Fill `outputs` from the last layer. `scaling` is a row of shifts and a row of scales."""
    units = scratch.units
    for row in range(len(observations)):
        for i in range(observations.shape[1]):
            units[i] = (np.float32(observations[row, i]) - scaling[0, i]) * scaling[1, i]
        for depth in range(len(layers)):
            layer = layers[depth]
            _multiply(weights, layer, _gather(layer.inputs, scratch), scratch)
            if layer.gain != ABSENT:
                _normalise(units[: layer.outputs], weights[layer.gain :])
            if depth < len(layers) - 1:
                for i in range(layer.outputs):
                    units[i] = max(units[i], np.float32(0))
        for i in range(outputs.shape[1]):
            outputs[row, i] = units[i]


@kernel
def _gather(inputs: int, scratch: Scratch) -> int:
    """List the units that are not 0, padded with zeros to a multiple of four."""
    count = 0
    for i in range(inputs):  # with no branch, which the processor could not predict
        scratch.places[count], scratch.values[count] = i, scratch.units[i]
        count += scratch.units[i] != 0
    while count % 4:
        scratch.places[count], scratch.values[count] = 0, 0
        count += 1
    return count


@kernel
def _multiply(weights: Vector, layer: np.record, count: int, scratch: Scratch) -> None:
    """Sum the listed inputs' rows of weights, four at a time so that the sums are stored seldom."""
    (units, places, values), width = scratch, layer.outputs
    bias = weights[max(layer.bias, 0) :]
    for i in range(width):
        units[i] = bias[i] if layer.bias != ABSENT else np.float32(0)
    matrix = weights[layer.weight :]
    for k in range(0, count, 4):
        a, b = matrix[places[k] * width :], matrix[places[k + 1] * width :]
        c, d = matrix[places[k + 2] * width :], matrix[places[k + 3] * width :]
        of_a, of_b, of_c, of_d = values[k], values[k + 1], values[k + 2], values[k + 3]
        for i in range(width):
            units[i] += (of_a * a[i] + of_b * b[i]) + (of_c * c[i] + of_d * d[i])


@kernel
def _normalise(units: Vector, gain: Vector) -> None:
    total = squares = 0.0
    for unit in units:
        total, squares = total + unit, squares + np.float64(unit) * unit
    mean = total / len(units)
    factor = np.float32(1 / sqrt(max(squares / len(units) - mean * mean, 0.0) + NORM_EPSILON))
    for i in range(len(units)):
        units[i] = (units[i] - np.float32(mean)) * factor * gain[i]
