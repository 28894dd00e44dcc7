"""The layers that the built-in networks are made of."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float32

NORM_EPSILON = 1e-5


class Dense(eqx.Module):
    weight: Float32[Array, "inputs outputs"]
    bias: Float32[Array, " outputs"] | None
    gain: Float32[Array, " outputs"] | None  # of the layer norm, if there is one

    def __call__(self, x: Float32[Array, "batch inputs"]) -> Float32[Array, "batch outputs"]:
        x = x @ self.weight if self.bias is None else x @ self.weight + self.bias
        return x if self.gain is None else normalised(x) * self.gain


def normalised(x: Float32[Array, "... units"]) -> Float32[Array, "... units"]:
    x = x - x.mean(axis=-1, keepdims=True)
    return x * jax.lax.rsqrt(jnp.square(x).mean(axis=-1, keepdims=True) + NORM_EPSILON)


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


def outlined_dense(inputs: int, outputs: int, normalised: bool, biased: bool = True) -> Dense:
    """Return a layer with shapes in place of its arrays."""
    matrix: Any = jax.ShapeDtypeStruct((inputs, outputs), jnp.float32)
    vector: Any = jax.ShapeDtypeStruct((outputs,), jnp.float32)
    return Dense(matrix, vector if biased else None, vector if normalised and outputs > 1 else None)
