"""A small dense network as Numba's kernels take it, with each row of weights padded."""

from math import prod

import numpy as np

from sparring.base.memory import aligned_zeros
from sparring.games.protocol import Indices, Masks
from sparring.learning.dense import passes
from sparring.learning.dense.blocks import BLOCK
from sparring.learning.dense.passes import CHUNK, Plan, Seen, Tape
from sparring.learning.dense.products import ROWS_AT_ONCE, Vector
from sparring.learning.experience.frames import Stacks, StreamMemory
from sparring.learning.exploration import Logits
from sparring.learning.optimiser import Weights
from sparring.models.encoders import Scaling
from sparring.models.kinds import QNetwork
from sparring.models.networks import Architecture
from sparring.models.policy import Policy

_MOST_WEIGHTS = 300_000  # past that they leave the cache, and XLA's matrix products win


class CompiledDense:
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
        self.plan = Plan(
            layers,
            np.array([np.broadcast_to(part, stack).ravel() for part in scaling[0]]),
            one_hot.astype(np.int64),
            (np.arange(layers["width"].max()) < layers["outputs"][:, None]).astype(np.float32),
            settings.dueling,
            float(settings.optimism),
        )
        self._tape = self.new_tape()

    @staticmethod
    def suits(network: Architecture) -> bool:
        is_plain = network.settings.is_only_dense and network.settings.activation == "relu"
        return is_plain and len(network.spec.leaves) == 1 and network.size <= _MOST_WEIGHTS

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


class _CompiledPolicy(Policy):
    def __init__(self, policy: Policy, network: Architecture) -> None:
        super().__init__(policy.model, policy.arrays, policy.game, policy.step)
        self._dense = CompiledDense(network, policy.arrays.scaling)
        self._padded = self._dense.padded(policy.arrays.weights)

    def logits_of(self, stacks: Stacks, masks: Masks) -> Logits:
        return self._dense(self._padded, stacks)

    def advance(
        self, memory: StreamMemory, streams: Indices, stacks: Stacks, masks: Masks, usual: int = 0
    ) -> Logits:
        return self.logits_of(stacks, masks)


def compiled_twin(policy: Policy) -> Policy:
    """Return a small Q-network as one that plays without XLA, and any other policy as it is."""
    if isinstance(policy.model, QNetwork) and CompiledDense.suits(policy.model.architecture):
        return _CompiledPolicy(policy, policy.model.architecture)
    return policy


def as_rows(stacks: Stacks) -> Seen:
    """Give writable bytes or floats, since Numba compiles anew for each kind of array."""
    rows = stacks[0].reshape(len(stacks[0]), -1)
    if rows.dtype in (bool, np.uint8):
        return np.require(rows.view(np.uint8), np.uint8, ["C", "W"])
    return np.require(rows, np.float32, ["C", "W"])


def _rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit
