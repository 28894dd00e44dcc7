"""The one gradient step that every method takes."""

from math import prod, sqrt
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float32

Weights = Float32[Array | np.ndarray, " weights"]

_MOMENTUM = 0.9
_USUAL_STEP = 0.2  # of Adam's, for one weight, in learning rates (Liu et al., arXiv 2502.16982)


def fresh_adam(weights: Weights) -> Any:
    """Return Adam's first state, with a step count for each row if `weights` has several."""
    zeros = np.zeros_like(weights)
    return optax.ScaleByAdamState(np.zeros(zeros.shape[:-1], np.int32), zeros, zeros)


class Adam(NamedTuple):
    """Adam (Kingma and Ba 2015), with gradient clipping and decoupled weight decay."""

    epsilon: float = 1e-8
    max_grad_norm: float | None = None
    weight_decay: float | None = None
    muon_shapes: tuple[tuple[int, ...], ...] = ()  # of all the arrays, for Muon to find matrices

    def step(
        self, weights: Weights, state: Any, gradient: Weights, learning_rate: Array
    ) -> tuple[Weights, Any, Array]:
        """Return the new weights and state, and the gradient's length before clipping."""
        norm = jnp.linalg.norm(gradient)
        if self.max_grad_norm:
            gradient = gradient * jnp.minimum(1, self.max_grad_norm / norm)
        direction, state = optax.scale_by_adam(_MOMENTUM, eps=self.epsilon).update(gradient, state)
        if self.muon_shapes:
            ahead = _MOMENTUM * state.mu + (1 - _MOMENTUM) * gradient  # Nesterov's momentum
            direction = _by_muon(self.muon_shapes, ahead, direction)
        if self.weight_decay is not None:
            direction += self.weight_decay * weights
        return weights - learning_rate * direction, state, norm


def _by_muon(shapes: tuple[tuple[int, ...], ...], momentum: Weights, by_adam: Weights) -> Array:
    """Move each matrix equally far in every direction of its momentum (Jordan et al. 2024)."""
    muon, ends = optax.contrib.scale_by_muon(beta=0), np.cumsum(list(map(prod, shapes)))[:-1]
    parts = jnp.split(by_adam, ends)
    for number, (shape, own) in enumerate(zip(shapes, jnp.split(momentum, ends), strict=True)):
        if len(shape) == 2:
            even, _ = muon.update(matrix := own.reshape(shape), muon.init(matrix))
            parts[number] = _USUAL_STEP * sqrt(max(shape)) * even.ravel()
    return jnp.concatenate(parts)
