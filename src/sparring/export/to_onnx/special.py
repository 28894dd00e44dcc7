"""Functions of a number that ONNX lacks, from those that it has, to about float32's precision."""

from collections.abc import Callable
from functools import reduce
from math import log, pi
from typing import Any

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from sparring.export.to_onnx.graph import onnx_nodes

_SHIFT = 4  # Stirling's series is precise enough from here on


def _integer_power(x: Array, *, y: int) -> Array:
    if y < 0:
        return 1 / _integer_power(x, y=-y)
    if y < 2:
        return x if y else jnp.ones_like(x)
    root = _integer_power(x, y=y // 2)
    return root * root * x if y % 2 else root * root


def _log1p(x: Array, **_: Any) -> Array:
    """Use a series near 0, which keeps the digits that adding 1 would lose."""
    return jnp.where(abs(x) < 0.01, x * (1 - x * (1 / 2 - x / 3)), jnp.log(1 + x))


def _expm1(x: Array, **_: Any) -> Array:
    return jnp.where(abs(x) < 0.01, x * (1 + x * (1 / 2 + x / 6)), jnp.exp(x) - 1)


def _atan2(y: Array, x: Array, **_: Any) -> Array:
    angle = jnp.arctan(y / jnp.where(x == 0, 1, x))
    turned = jnp.where(x < 0, angle + jnp.where(y < 0, -pi, pi), angle)
    return jnp.where(x == 0, jnp.sign(y) * (pi / 2), turned)


def _round(x: Array, *, rounding_method: lax.RoundingMethod) -> Array:
    if rounding_method == lax.RoundingMethod.AWAY_FROM_ZERO:
        return jnp.sign(x) * jnp.floor(abs(x) + 0.5)
    return onnx_nodes(lambda graph, x: graph.node("Round", x), x, shape=x.shape)


def _polynomial(x: Array, *coefficients: Any, **_: Any) -> Array:
    """Evaluate a polynomial whose coefficients start at the lowest degree."""
    return reduce(
        lambda y, c: y * x + c, coefficients[-2::-1], coefficients[-1] + jnp.zeros_like(x)
    )


def _lgamma(x: Array, **_: Any) -> Array:
    z = jnp.where(x < 0.5, 1 - x, x)
    w = z + _SHIFT
    series = _polynomial(1 / (w * w), 1 / 12, -1 / 360, 1 / 1260) / w
    y = (w - 0.5) * jnp.log(w) - w + log(2 * pi) / 2 + series
    y -= sum(jnp.log(z + n) for n in range(_SHIFT))
    return jnp.where(x < 0.5, jnp.log(pi / abs(jnp.sin(pi * (x - jnp.round(x))))) - y, y)


SPECIAL: dict[str, Callable[..., Array]] = {
    "atan2": _atan2,
    "cbrt": lambda x, **_: jnp.sign(x) * abs(x) ** (1 / 3),
    "clamp": lambda low, x, high: jnp.minimum(jnp.maximum(x, low), high),
    "cospi": lambda x, **_: jnp.cos(pi * x),
    "erfc": lambda x, **_: 1 - lax.erf(x),
    "exp2": lambda x, **_: jnp.exp(x * log(2)),
    "expm1": _expm1,
    "fma": lambda a, b, c: a * b + c,
    "fmuladd": lambda a, b, c: a * b + c,
    "integer_pow": _integer_power,
    "is_finite": lambda x, **_: abs(x) < jnp.inf,
    "lgamma": _lgamma,
    "log1p": _log1p,
    "log2": lambda x, **_: jnp.log(x) / log(2),
    "ne": lambda x, y: ~(x == y),
    "one_minus_square": lambda x, **_: (1 - x) * (1 + x),
    "polynomial": _polynomial,
    "round": _round,
    "rsqrt": lambda x, **_: 1 / jnp.sqrt(x),
    "sinpi": lambda x, **_: jnp.sin(pi * x),
    "square": lambda x, **_: x * x,
}
