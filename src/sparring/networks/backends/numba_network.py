"""A small dense network as Numba's kernels take it, with each row of weights padded."""

from math import prod

import numpy as np

from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import Logits
from sparring.learning.optimiser import Weights
from sparring.networks.architecture import Architecture
from sparring.networks.backends import passes
from sparring.networks.backends.blocks import BLOCK
from sparring.networks.backends.passes import CHUNK, NetworkLayout, Seen, Tape
from sparring.networks.backends.products import ROWS_AT_ONCE, Vector
from sparring.networks.encoders import Scaling
from sparring.runtime.memory import aligned_zeros


class NumbaNetwork:
    def __init__(self, network: Architecture, scaling: Scaling) -> None:
        settings, (leaf,), shapes = network.settings, network.spec.leaves, network.shapes
        self._actions, self._size, starts, places = network.spec.actions, 0, {}, []
        for name, (*rows, outputs) in shapes.items():
            starts[name], width = self._size, _rounded_up(outputs, BLOCK)
            block = self._size + np.arange(prod(rows) * width).reshape(-1, width)
            places.append(block[:, :outputs].ravel())
            self._size += (_rounded_up(rows[0], ROWS_AT_ONCE) if rows else 1) * width
        self._places = np.concatenate(places)  # of each weight in a padded vector

        names = *(f"hidden.{depth}" for depth in range(len(settings.hidden))), "head"
        layers = np.zeros(len(names), passes.LAYER)
        for depth, name in enumerate(names):
            sizes = (n for x in shapes[f"{name}.weight"] for n in (x, _rounded_up(x, BLOCK)))
            parts = (starts.get(f"{name}.{x}", passes.ABSENT) for x in ("weight", "bias", "gain"))
            layers[depth] = *sizes, *parts
        stack = (network.frames, *leaf.shape)
        one_hot = np.cumsum([0, *leaf.categories * network.frames] if leaf.categories else [])
        self.plan = NetworkLayout(
            layers,
            np.array([np.broadcast_to(part, stack).ravel() for part in scaling[0]]),
            one_hot.astype(np.int64),
            (np.arange(layers["width"].max()) < layers["outputs"][:, None]).astype(np.float32),
            settings.dueling,
            float(settings.optimism),
        )
        self._tape = self.new_tape()

    def padded(self, weights: Weights) -> Vector:
        vector = aligned_zeros(self._size, np.float32)
        vector[self._places] = weights
        return vector

    def unpadded(self, vector: Vector) -> Weights:
        return vector[self._places]

    def new_tape(self) -> Tape:
        """Make room for the passes of one thread."""
        layers = self.plan.layers
        pitch, width = layers["pitch"], layers["width"]

        def by_layer(length: int) -> np.ndarray:
            return aligned_zeros(len(layers) * length, np.float32).reshape(len(layers), length)

        return Tape(
            inputs=by_layer(CHUNK * pitch.max()),
            units=by_layer(CHUNK * width.max()),
            factors=by_layer(CHUNK),
            deltas=by_layer(CHUNK * width.max()),
            transposed=by_layer((pitch * width)[1:].max(initial=0)),
        )

    def __call__(self, padded: Vector, stacks: Stacks) -> Logits:
        outputs = np.empty((len(stacks[0]), self._actions), np.float32)
        passes.q_values(self.plan, padded, as_rows(stacks), self._tape, outputs)
        return outputs


def as_rows(stacks: Stacks) -> Seen:
    """Give writable bytes or floats, since Numba compiles anew for each kind of array."""
    rows = stacks[0].reshape(len(stacks[0]), -1)
    if rows.dtype in (bool, np.uint8):
        return np.require(rows.view(np.uint8), np.uint8, ["C", "W"])
    return np.require(rows, np.float32, ["C", "W"])


def _rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit
