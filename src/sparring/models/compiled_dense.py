"""A small dense network as Numba's kernels take it, with each row of weights padded."""

from math import prod

import numpy as np

from sparring.base.memory import aligned_zeros
from sparring.learning.dense import passes
from sparring.learning.dense.blocks import BLOCK
from sparring.learning.dense.passes import CHUNK, Plan, Seen, Tape, Vector
from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import Logits
from sparring.learning.optimiser import Weights
from sparring.models.encoders import Scaling
from sparring.models.networks import Architecture

_MOST_WEIGHTS = 300_000  # past that they leave the cache, and XLA's matrix products win


class CompiledDense:
    def __init__(self, network: Architecture, scaling: Scaling) -> None:
        settings, (leaf,), shapes = network.settings, network.spec.leaves, network.shapes
        self._actions, self._size, starts, places = network.spec.actions, 0, {}, []
        for name, (*rows, outputs) in shapes.items():
            starts[name], width = self._size, _in_whole_blocks(outputs)
            block = self._size + np.arange(prod(rows) * width).reshape(-1, width)
            places.append(block[:, :outputs].ravel())
            self._size += block.size
        self._places = np.concatenate(places)  # of each weight in a padded vector

        layers = []
        for name in (*(f"hidden.{depth}" for depth in range(len(settings.hidden))), "head"):
            outputs = shapes[f"{name}.weight"][1]
            parts = (starts.get(f"{name}.{x}", passes.ABSENT) for x in ("weight", "bias", "gain"))
            layers.append((outputs, _in_whole_blocks(outputs), *parts))
        stack = (network.frames, *leaf.shape)
        one_hot = np.cumsum([0, *leaf.categories * network.frames] if leaf.categories else [])
        self.plan = Plan(
            np.array(layers, passes.LAYER),
            np.array([np.broadcast_to(part, stack).ravel() for part in scaling[0]]),
            one_hot.astype(np.uint32),
            settings.dueling,
            float(settings.optimism),
        )
        self._tape = self.new_tape()

    @staticmethod
    def suits(network: Architecture) -> bool:
        settings, (leaf, *others) = network.settings, network.spec.leaves
        is_plain = settings.is_only_dense and settings.activation == "relu"
        is_one_array = not others and leaf.dtype != "float16"  # which Numba lacks
        return is_plain and is_one_array and network.size <= _MOST_WEIGHTS

    def padded(self, weights: Weights) -> Vector:
        vector = aligned_zeros(self._size, np.float32)
        vector[self._places] = weights
        return vector

    def unpadded(self, vector: Vector) -> Weights:
        return vector[self._places]

    def new_tape(self) -> Tape:
        """Make room for the passes of one thread."""
        layers, elements = self.plan.layers, self.plan.scaling.shape[1]
        listed = CHUNK * (elements + layers["outputs"].sum()) + 1
        by_unit = len(layers), CHUNK, layers["width"].max()
        return Tape(
            starts=np.zeros((len(layers), CHUNK + 1), np.uint32),
            places=np.zeros(listed, np.uint32),
            values=np.zeros(listed, np.float32),
            units=aligned_zeros(prod(by_unit), np.float32).reshape(by_unit),
            factors=np.zeros(by_unit[:2], np.float32),
            deltas=aligned_zeros(prod(by_unit), np.float32).reshape(by_unit),
            row=aligned_zeros(max(elements, by_unit[-1]), np.float32),
        )

    def __call__(self, padded: Vector, stacks: Stacks) -> Logits:
        outputs = np.empty((len(stacks[0]), self._actions), np.float32)
        passes.q_values(self.plan, padded, as_rows(stacks), self._tape, outputs)
        return outputs


def as_rows(stacks: Stacks) -> Seen:
    # Writable, or Numba would compile everything again for what compressed replay gives.
    return np.require(stacks[0], requirements="CW").reshape(len(stacks[0]), -1)


def _in_whole_blocks(count: int) -> int:
    return -(-count // BLOCK) * BLOCK
