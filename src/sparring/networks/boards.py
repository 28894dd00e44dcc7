"""A trunk that knows a board: residual convolutions with global pooling (Wu 2019)."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32

from sparring.games.plain.wiring import Wiring
from sparring.networks.layers import Dense, outlined_dense
from sparring.networks.settings import NetworkSettings

Planes = Float32[Array, "batch rows columns channels"]

_SIDE, _SUMMARY_CHANNELS = 3, 4
_BRANCH_SHARE = 0.5  # keeps the sum of the blocks near unit size, with no normalising layer


def _convolved(x: Planes, layer: Dense) -> Planes:
    kernel = layer.weight.reshape(_SIDE, _SIDE, x.shape[-1], -1)
    axes = "NHWC", "HWIO", "NHWC"
    x = jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=axes)
    return x if layer.bias is None else x + layer.bias


def _pooled(x: Planes) -> Float32[Array, "batch channels"]:
    return x.mean(axis=(1, 2))


class Block(eqx.Module):
    first: Dense
    second: Dense
    from_pool: Dense  # tells every cell of the whole board

    def __call__(self, x: Planes) -> Planes:
        y = jax.nn.relu(_convolved(jax.nn.relu(x), self.first))
        y = _convolved(y, self.second) + self.from_pool(_pooled(y))[:, None, None]
        return x + _BRANCH_SHARE * y


class BoardTrunk(eqx.Module):
    stem: Dense
    from_rest: Dense  # tells every cell of what is not on the board
    blocks: list[Block]
    squeeze: Dense
    summary_size: int = eqx.field(static=True)

    @classmethod
    def outlined(cls, wiring: Wiring, settings: NetworkSettings) -> Self | None:
        if wiring.planes is None or not settings.board_blocks:
            return None
        (rows, columns, channels), filters = wiring.planes.shape, settings.board_filters

        def convolution(inputs: int, biased: bool = False) -> Dense:
            return outlined_dense(_SIDE**2 * inputs, filters, False, biased)

        def block() -> Block:
            from_pool = outlined_dense(filters, filters, False)
            return Block(convolution(filters, biased=True), convolution(filters), from_pool)

        return cls(
            convolution(channels + 1),
            outlined_dense(len(wiring.off_board) + len(wiring.order), filters, False),
            [block() for _ in range(settings.board_blocks)],
            outlined_dense(filters, _SUMMARY_CHANNELS, False),
            rows * columns * _SUMMARY_CHANNELS + filters,
        )

    @property
    def filters(self) -> int:
        return self.stem.weight.shape[-1]

    def __call__(
        self, planes: Planes, rest: Float32[Array, "batch inputs"]
    ) -> tuple[Planes, Float32[Array, "batch summary"]]:
        """Return the features of each cell, and a summary of the board."""
        # A plane of ones shows where the edge is.
        planes = jnp.pad(planes, [(0, 0)] * 3 + [(0, 1)], constant_values=np.float32(1))
        x = _convolved(planes, self.stem) + _BRANCH_SHARE * self.from_rest(rest)[:, None, None]
        for block in self.blocks:
            x = block(x)
        x = jax.nn.relu(x)
        squeezed = jax.nn.relu(self.squeeze(x)).reshape(x.shape[0], -1)
        return x, jnp.hstack([squeezed, _pooled(x)])
