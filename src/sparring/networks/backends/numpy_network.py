"""A small dense network in NumPy, for a few observations. A call into JAX alone takes longer."""

from math import sqrt
from typing import Any

import numpy as np
from jaxtyping import Float32

from sparring.games.spaces import Leaf
from sparring.learning.experience.frames import Stacks
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import LeafScaling
from sparring.networks.layers import NORM_EPSILON
from sparring.networks.models import NetworkArrays

_ZERO = np.zeros((), np.float32)  # NumPy would convert a plain 0 at each call


class NumpyNetwork:
    """Whatever is linear is worked into the weights beforehand."""

    def __init__(self, network: Architecture, arrays: NetworkArrays) -> None:
        settings, named = network.settings, network.split(arrays.weights)
        pairs = zip(network.spec.leaves, arrays.scaling, strict=True)
        self._encoders = [_Encoder(leaf, scaling) for leaf, scaling in pairs]
        self._is_relu, self._hidden = settings.activation == "relu", list[Any]()
        for depth in range(len(settings.hidden)):
            weight, bias, gain = (
                named.get(f"hidden.{depth}.{x}") for x in ("weight", "bias", "gain")
            )
            if gain is not None:
                weight, bias = _centred(weight), _centred(bias)
            self._hidden.append((weight, bias, gain))

        def head(name: str) -> np.ndarray:
            """Return its weights, with the bias as one more row."""
            weight = named[f"{name}.weight"]
            return np.vstack([weight, named.get(f"{name}.bias", np.zeros_like(weight[0]))])

        outputs = head("head")
        if settings.dueling:
            outputs = _centred(outputs[:, :-1]) + outputs[:, -1:]
        value = head("extra_heads.0")[:, 0] if network.extra_heads else outputs.mean(axis=-1)
        both = np.column_stack([outputs, value])
        self._weight, self._bias = both[:-1], both[-1] + np.float32(settings.optimism)

    def __call__(self, stacks: Stacks) -> Float32[np.ndarray, "batch actions_and_one"]:
        """Return what `Architecture.heads` does: the action outputs, and then the state value."""
        parts = [encode(stack) for encode, stack in zip(self._encoders, stacks, strict=True)]
        x = np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]
        x = x[0] if (is_one := len(x) == 1) else x  # NumPy is quicker with one axis
        for weight, bias, gain in self._hidden:
            x = x.dot(weight) + bias
            if gain is not None and is_one:
                x *= gain / sqrt(float(x.dot(x)) / len(gain) + NORM_EPSILON)
            elif gain is not None:
                x *= gain / np.sqrt(np.vecdot(x, x)[:, None] / len(gain) + NORM_EPSILON)
            x = np.maximum(x, _ZERO) if self._is_relu else np.tanh(x)
        outputs = x.dot(self._weight) + self._bias
        return outputs[None] if is_one else outputs


class _Encoder:
    def __init__(self, leaf: Leaf, scaling: LeafScaling) -> None:
        self._scaling, self._inputs = tuple(map(np.asarray, scaling)), leaf.inputs
        self._offsets = np.cumsum((0, *leaf.categories[:-1])) if leaf.categories else None

    def __call__(self, stack: np.ndarray) -> Float32[np.ndarray, "batch inputs"]:
        if self._offsets is None:
            shift, scale = self._scaling
            amounts = (stack.astype(np.float32, copy=False) - shift) * scale
            return amounts.reshape(-1, self._inputs)
        one_hot = np.zeros((len(stack), self._inputs), np.float32)
        places = self._offsets + stack.reshape(-1, len(self._offsets))
        one_hot[np.arange(len(stack))[:, None], places] = 1
        return one_hot


def _centred(array: Any) -> Any:
    return array - array.mean(axis=-1, keepdims=True)
