"""A small dense network in Numba, for acting in training without handing work to a thread."""

from itertools import accumulate
from math import prod

import numpy as np

from sparring.learning.acting import dense
from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import Logits
from sparring.learning.optimiser import Weights
from sparring.models.encoders import Scaling
from sparring.models.networks import Architecture

_MOST_PRODUCTS = 1_000_000  # in a call. Past that, XLA's matrix products win back its overhead.


class CompiledDense:
    def __init__(self, network: Architecture, scaling: Scaling) -> None:
        self._settings, shapes = network.settings, network.shapes
        starts = dict(zip(shapes, accumulate(map(prod, shapes.values()), initial=0), strict=False))
        names = [*(f"hidden.{depth}" for depth in range(len(self._settings.hidden))), "head"]
        rows = [
            (
                *shapes[f"{name}.weight"],
                *(starts.get(f"{name}.{x}", dense.ABSENT) for x in ("weight", "bias", "gain")),
            )
            for name in names
        ]
        self._layers = np.array(rows, dense.LAYER)
        stack = (network.frames, *network.spec.leaves[0].shape)
        self._scaling = np.array([np.broadcast_to(part, stack).ravel() for part in scaling[0]])
        width = 4 + max(max(row[:2]) for row in rows)
        self._scratch = dense.Scratch(
            *(np.zeros(width, x) for x in (np.float32, np.int64, np.float32))
        )
        self._outputs = rows[-1][1]

    @staticmethod
    def suits(network: Architecture, batch: int) -> bool:
        settings, (leaf, *others) = network.settings, network.spec.leaves
        is_plain = settings.is_only_dense and settings.activation == "relu"
        is_one_array = not (others or leaf.categories) and leaf.dtype in ("float32", "uint8")
        return is_plain and is_one_array and network.size * batch <= _MOST_PRODUCTS

    def __call__(self, weights: Weights, stacks: Stacks) -> Logits:
        seen = np.ascontiguousarray(stacks[0]).reshape(len(stacks[0]), -1)
        outputs = np.empty((len(seen), self._outputs), np.float32)
        dense.forward(
            np.asarray(weights), self._layers, self._scaling, seen, self._scratch, outputs
        )
        if self._settings.dueling:
            advantages = outputs[:, :-1]
            mean = advantages.sum(axis=-1, keepdims=True) / advantages.shape[1]
            outputs = outputs[:, -1:] + advantages - mean
        return outputs + self._settings.optimism if self._settings.optimism else outputs
