"""Networks over any mix of images and vectors, with all their weights in one flat vector.

With one vector, an optimiser step or a target update is a few fused loops instead of several for
each layer, which is most of the cost for small networks on a CPU.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod, sqrt
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32

from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.experience.frames import Stacks
from sparring.learning.optimiser import Weights
from sparring.models.encoders import Scaling, encode
from sparring.models.settings import NetworkSettings, image_shape, place_axes

Heads = tuple[Float32[Array, "batch actions"], Float32[Array, " batch"]]

_HEAD_SHRINK = 0.1  # first values near 0 keep early targets from chasing noise


class Dense(eqx.Module):
    weight: Float32[Array, "inputs outputs"]
    bias: Float32[Array, " outputs"] | None
    gain: Float32[Array, " outputs"] | None  # of the layer norm, if there is one

    def __call__(self, x: Float32[Array, "batch inputs"]) -> Float32[Array, "batch outputs"]:
        x = x @ self.weight if self.bias is None else x @ self.weight + self.bias
        if self.gain is None:
            return x
        x = x - x.mean(axis=-1, keepdims=True)
        return x * jax.lax.rsqrt(jnp.square(x).mean(axis=-1, keepdims=True) + 1e-5) * self.gain


class Convolution(eqx.Module):
    """Patches times a matrix: inside `lax.scan` on a CPU, several times faster than XLA's own."""

    dense: Dense
    kernel: tuple[int, int] = eqx.field(static=True)
    stride: int = eqx.field(static=True)
    pool: tuple[int, int] = eqx.field(static=True, default=(1, 1))

    def places(self, rows: int, columns: int) -> tuple[int, int]:
        """Return how often the kernel fits, before pooling."""
        height, width = self.kernel
        return (rows - height) // self.stride + 1, (columns - width) // self.stride + 1

    def __call__(
        self, x: Float32[Array, "batch rows columns channels"]
    ) -> Float32[Array, "batch fewer_rows fewer_columns filters"]:
        rows, columns = self.places(*x.shape[1:3])
        (height, width), stride = self.kernel, self.stride
        strips = [x[:, :, c : c + columns * stride : stride] for c in range(width)]
        x = jnp.concatenate(strips, axis=-1)
        strips = [x[:, r : r + rows * stride : stride] for r in range(height)]
        patches = jnp.concatenate(strips, axis=-1)
        flat = self.dense(patches.reshape(-1, patches.shape[-1]))
        x, (height, width) = flat.reshape(x.shape[0], rows, columns, -1), self.pool
        if self.pool == (1, 1):
            return x
        x = x[:, : rows - rows % height, : columns - columns % width]
        x = x.reshape(x.shape[0], rows // height, height, columns // width, width, -1)
        return x.max(axis=(2, 4))


class CardHead(eqx.Module):
    """Weighs each card's own numbers, so that what is learnt of one card serves for all.

    The weights come from the last hidden layer, with a set for each row of actions.
    """

    dense: Dense
    rows: int = eqx.field(static=True)
    cards: int = eqx.field(static=True)

    def __call__(
        self, hidden: Float32[Array, "batch units"], latest: Float32[Array, "batch inputs"]
    ) -> Float32[Array, "batch uses*cards"]:
        weights = self.dense(hidden).reshape(hidden.shape[0], self.rows, -1, 1)
        numbers = latest[:, : self.rows * self.cards].reshape(-1, self.rows, 1, self.cards)
        weighed: Any = sum(weights[:, row] * numbers[:, row] for row in range(self.rows))
        return weighed.reshape(hidden.shape[0], -1)


class Network(eqx.Module):
    towers: list[list[Convolution]]  # one for each leaf; empty where the leaf is only flattened
    hidden: list[Dense]
    head: Dense
    extra_heads: list[Dense]
    card_head: CardHead | None
    activation: str = eqx.field(static=True)
    is_residual: bool = eqx.field(static=True)

    def __call__(self, leaves: list[Float32[Array, "batch ..."]]) -> list[Array]:
        """Return each head's outputs. One that nobody reads is compiled away."""
        features = []
        for x, tower in zip(leaves, self.towers, strict=True):
            for convolution in tower:
                x = jax.nn.relu(convolution(x))
            features.append(x.reshape(x.shape[0], -1))
        x = skipping = jnp.concatenate(features, axis=-1)
        for depth, layer in enumerate(self.hidden):
            x, ends_a_pair = layer(x), depth % 2 == 0
            if self.is_residual and depth and ends_a_pair and x.shape == skipping.shape:
                x += skipping
            x = getattr(jax.nn, self.activation)(x)
            skipping = x if ends_a_pair else skipping
        outputs, *extra = (head(x) for head in (self.head, *self.extra_heads))
        if self.card_head:
            of_cards = self.card_head(x, leaves[0][:, -1])
            outputs += jnp.pad(of_cards, [(0, 0), (0, outputs.shape[1] - of_cards.shape[1])])
        return [outputs, *extra]


@dataclass(frozen=True)
class Architecture:
    """Everything about a network but its weights. It gives an output for each action."""

    spec: GameSpec
    settings: NetworkSettings
    frames: int
    extra_heads: tuple[int, ...] = ()  # the number of outputs of each further head

    def __call__(
        self, weights: Weights, scaling: Scaling, stacks: Stacks
    ) -> Float32[Array, "batch actions"]:
        return self.forward(weights, self.encode(scaling, stacks))

    def encode(self, scaling: Scaling, stacks: Stacks) -> list[Array]:
        """Do the first half of a call, which needs no weights and so can serve many."""
        return list(map(encode, self.spec.leaves, scaling, map(jnp.asarray, stacks)))

    def forward(self, weights: Weights, encoded: list[Array]) -> Float32[Array, "batch actions"]:
        return self.heads(weights, encoded)[0]

    def heads(self, weights: Weights, encoded: list[Array]) -> Heads:
        """Return the action outputs and the state value, which without a head is their mean."""
        outputs, value, extra = self._heads(self._network(weights), encoded)
        value = extra[0][:, 0] if extra else value  # the first of those is the mover's value
        value, optimism = outputs.mean(axis=-1) if value is None else value, self.settings.optimism
        return (outputs + optimism, value + optimism) if optimism else (outputs, value)

    def all_heads(self, weights: Weights, scaling: Scaling, stacks: Stacks) -> list[Array]:
        """Return the action outputs, and then those of each extra head."""
        outputs, _, extra = self._heads(self._network(weights), self.encode(scaling, stacks))
        return [outputs, *extra]

    def _network(self, weights: Weights) -> Any:
        return jax.tree.unflatten(jax.tree.structure(self._outline), self.named(weights).values())

    def _heads(self, network: Any, encoded: list[Array]) -> tuple[Array, Array | None, list[Array]]:
        outputs, *extra = network(list(map(self._arrange, self.spec.leaves, encoded)))
        if not self.settings.dueling:
            return outputs, None, extra
        # The mean is over all actions, so that an action's value does not depend on the mask.
        value, advantages = outputs[:, -1:], outputs[:, :-1]
        return value + advantages - advantages.mean(axis=-1, keepdims=True), value[:, 0], extra

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each array of weights by name, in their order in the flat vector."""
        arrays = jax.tree.leaves_with_path(self._outline)
        return {jax.tree_util.keystr(p, simple=True, separator="."): a.shape for p, a in arrays}

    @property
    def size(self) -> int:
        return sum(map(prod, self.shapes.values()))

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        # NumPy draws them, because each JAX call here would compile.
        variance = 2 if self.settings.init == "he" else 1
        named = {}
        for name, shape in self.shapes.items():
            layer, _, part = name.rpartition(".")
            spread = sqrt(variance / self.shapes[f"{layer}.weight"][0])
            if part == "weight":
                shrink = _HEAD_SHRINK if "head" in layer else 1
                named[name] = rng.normal(0, spread * shrink, shape)
            elif part == "bias" and f"{layer}.gain" in self.shapes:
                # With no bias, the layer norm would hide how large the input is.
                named[name] = rng.normal(0, spread, shape)
            else:
                named[name] = np.full(shape, part == "gain")
        return self.join(named)

    def named(self, weights: Weights) -> dict[str, Any]:
        """Split the flat vector into views. JAX's own `split` has the cheapest gradient."""
        split: Any = np.split if isinstance(weights, np.ndarray) else jnp.split
        parts = zip(self.shapes.items(), split(weights, self._boundaries), strict=True)
        return {name: part.reshape(shape) for (name, shape), part in parts}

    def split(self, weights: Weights) -> dict[str, np.ndarray]:
        return self.named(np.asarray(weights))

    def join(self, named: dict[str, np.ndarray]) -> Weights:
        if {name: array.shape for name, array in named.items()} != self.shapes:
            raise ValueError("the weights do not fit the network")
        return np.concatenate([named[name].ravel() for name in self.shapes], dtype=np.float32)

    @cached_property
    def _boundaries(self) -> list[int]:
        return np.cumsum([prod(shape) for shape in self.shapes.values()])[:-1].tolist()

    def _is_convolved(self, leaf: Leaf) -> bool:
        return self.settings.is_image(leaf) and bool(self.settings.convolutions)

    def _arrange(self, leaf: Leaf, x: Float32[Array, "batch frames ..."]) -> Array:
        """Arrange images as [batch, rows, columns, frames * channels]."""
        if not self._is_convolved(leaf):
            return x
        x = jnp.moveaxis(x, place_axes(leaf, self.settings.channels), (1, 2))
        return x.reshape(*x.shape[:3], -1)

    @cached_property
    def _outline(self) -> Network:
        """The network with shapes in place of its arrays."""
        towers, widths = zip(*map(self._tower, self.spec.leaves), strict=True)
        hidden, width = [], sum(widths)
        for units in self.settings.hidden:
            hidden.append(_dense(width, units, self.settings.layer_norm))
            width = units
        outputs = self.spec.actions + self.settings.dueling
        head = _dense(width, outputs, normalised=False, biased=self.settings.output_bias)
        extra = [_dense(width, size, normalised=False) for size in self.extra_heads]
        style = self.settings.activation, self.settings.residual
        return Network(list(towers), hidden, head, extra, self._card_head(width), *style)

    def _card_head(self, width: int) -> CardHead | None:
        if not self.settings.card_rows:
            return None
        rows, cards = self.settings.card_rows
        return CardHead(_dense(width, rows * (self.spec.actions // cards), False), rows, cards)

    def _tower(self, leaf: Leaf) -> tuple[list[Convolution], int]:
        """Return a leaf's convolutions, and how many features come out."""
        if not self._is_convolved(leaf):
            return [], self.frames * leaf.inputs
        rows, columns, channels = image_shape(leaf, self.settings.channels)
        tower, channels = [], channels * self.frames
        for filters, side, stride in self.settings.convolutions:
            kernel = min(side, rows), min(side, columns)
            dense = _dense(prod(kernel) * channels, filters, self.settings.layer_norm)
            rows, columns = Convolution(dense, kernel, stride).places(rows, columns)
            pool = min(self.settings.pooling, rows), min(self.settings.pooling, columns)
            tower.append(Convolution(dense, kernel, stride, pool))
            rows, columns, channels = rows // pool[0], columns // pool[1], filters
        return tower, rows * columns * channels


def _dense(inputs: int, outputs: int, normalised: bool, biased: bool = True) -> Dense:
    matrix: Any = jax.ShapeDtypeStruct((inputs, outputs), jnp.float32)
    vector: Any = jax.ShapeDtypeStruct((outputs,), jnp.float32)
    return Dense(matrix, vector if biased else None, vector if normalised and outputs > 1 else None)
