"""A small dense network in NumPy, for one observation. A call into JAX alone takes longer."""

from math import sqrt
from typing import Any

import numpy as np
from jaxtyping import Float32

from sparring.games.spaces import Leaf
from sparring.learning.experience.frames import Stacks
from sparring.models.encoders import LeafScaling
from sparring.models.kinds import Model, Network, NetworkArrays
from sparring.models.layers import NORM_EPSILON

_MOST_WEIGHTS = 100_000
_ZERO = np.zeros((), np.float32)  # NumPy would convert a plain 0 at each call

Vector = Float32[np.ndarray, " units"]


class EagerNetwork:
    """Whatever is linear is worked into the weights beforehand."""

    def __init__(self, model: Network, arrays: NetworkArrays) -> None:
        settings, named = model.architecture.settings, model.architecture.split(arrays.weights)
        pairs = zip(model.spec.leaves, arrays.scaling, strict=True)
        self._encoders = [_Encoder(leaf, scaling) for leaf, scaling in pairs]
        self._is_relu, self._hidden = settings.activation == "relu", list[Any]()
        for depth in range(len(settings.hidden)):
            weight, bias, gain = (
                named.get(f"hidden.{depth}.{x}") for x in ("weight", "bias", "gain")
            )
            if gain is not None:
                weight, bias = _centred(weight), _centred(bias)
            self._hidden.append((weight, bias, gain))
        head: Any = named["head.weight"]
        head = head, named.get("head.bias", np.zeros(head.shape[1], np.float32))
        if settings.dueling:
            head = [_centred(part[..., :-1]) + part[..., -1:] for part in head]
        self._weight, self._bias = head[0], head[1] + np.float32(settings.optimism)

    def __call__(self, stacks: Stacks) -> Float32[np.ndarray, "1 actions"]:
        parts = [encode(stack) for encode, stack in zip(self._encoders, stacks, strict=True)]
        x = np.concatenate(parts) if len(parts) > 1 else parts[0]
        for weight, bias, gain in self._hidden:
            x = x.dot(weight) + bias
            if gain is not None:
                x *= gain / sqrt(float(x.dot(x)) / len(x) + NORM_EPSILON)
            x = np.maximum(x, _ZERO) if self._is_relu else np.tanh(x)
        return (x.dot(self._weight) + self._bias)[None]


class _Encoder:
    def __init__(self, leaf: Leaf, scaling: LeafScaling) -> None:
        self._scaling, self._inputs = scaling, leaf.inputs
        self._offsets = np.cumsum((0, *leaf.categories[:-1])) if leaf.categories else None

    def __call__(self, stack: np.ndarray) -> Vector:
        if self._offsets is None:
            shift, scale = self._scaling
            return ((stack[0, 0].astype(np.float32, copy=False) - shift) * scale).ravel()
        one_hot = np.zeros(self._inputs, np.float32)
        one_hot[self._offsets + stack.ravel()] = 1
        return one_hot


def eager_twin(model: Model, arrays: Any) -> EagerNetwork | None:
    """Return the model's logits in NumPy, if it is that simple."""
    if not isinstance(model, Network) or model.size > _MOST_WEIGHTS or model.frames > 1:
        return None
    return EagerNetwork(model, arrays) if model.architecture.settings.is_only_dense else None


def _centred(array: Any) -> Any:
    return array - array.mean(axis=-1, keepdims=True)
