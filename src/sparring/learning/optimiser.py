"""The one gradient step that every method takes."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float32

Weights = Float32[Array | np.ndarray, " weights"]


def fresh_adam(weights: Weights) -> Any:
    """Return Adam's first state, with a step count for each row if `weights` has several."""
    zeros = np.zeros_like(weights)
    return optax.ScaleByAdamState(np.zeros(zeros.shape[:-1], np.int32), zeros, zeros)


class Adam(NamedTuple):
    """Adam (Kingma and Ba 2015), with gradient clipping and decoupled weight decay."""

    epsilon: float = 1e-8
    max_grad_norm: float | None = None
    weight_decay: float | None = None

    def step(
        self, weights: Weights, state: Any, gradient: Weights, learning_rate: Array
    ) -> tuple[Weights, Any, Array]:
        """Return the new weights and state, and the gradient's length before clipping."""
        norm = jnp.linalg.norm(gradient)
        if self.max_grad_norm:
            gradient = gradient * jnp.minimum(1, self.max_grad_norm / norm)
        direction, state = optax.scale_by_adam(eps=self.epsilon).update(gradient, state)
        if self.weight_decay is not None:
            direction += self.weight_decay * weights
        return weights - learning_rate * direction, state, norm
