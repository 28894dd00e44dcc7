"""The maths of Q-learning, as pure functions. Masks select; they never multiply."""

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

Values = Float[Array, "batch actions"]
PerSample = Float[Array, " batch"]
Scalar = Float[Array, ""]
# What replay gives is NumPy until it enters a compiled call.
Sampled = Float[Array | np.ndarray, " batch"]
Actions = Int[Array | np.ndarray, " batch"]
Masks = Bool[Array | np.ndarray, "batch actions"]


def taken(values: Values, actions: Actions) -> PerSample:
    # A select and a sum: its gradient fuses, where that of a gather is a slow scatter.
    return jnp.where(actions[:, None] == jnp.arange(values.shape[1]), values, 0).sum(axis=-1)


def bootstrapped_target(
    reward: Sampled,
    discount: Sampled,
    next_values: Values,
    next_mask: Masks,
    next_preferences: Values,
) -> PerSample:
    """Return the reward plus the discounted value of the preferred legal action, if any.

    Preferences equal to the values give DQN's max (Mnih et al. 2015); the online network's give
    double Q-learning (van Hasselt et al. 2016).
    """
    assert reward.shape == discount.shape == next_values.shape[:1]
    best = jnp.where(next_mask, next_preferences, -jnp.inf).argmax(axis=-1)
    not_done = (discount > 0) & next_mask.any(axis=-1)
    return jnp.where(not_done, discount * taken(next_values, best), 0) + reward


def stepped_target(target: PerSample, old_value: PerSample, alpha: Scalar) -> PerSample:
    """Go only `alpha` of the way from the old value to the target, as in tabular Q-learning."""
    return old_value + alpha * (target - old_value)


def regression_loss(error: Float[Array, "*any"], huber_delta: float | None) -> Float[Array, "*any"]:
    """Return half the squared error, growing only linearly past any `huber_delta`."""
    return optax.huber_loss(error, delta=huber_delta) if huber_delta else optax.l2_loss(error)


def anchoring_loss(
    values: Values, old_values: Values, actions: Actions, mask: Masks, huber_delta: float | None
) -> PerSample:
    """Return a loss that holds the legal actions not taken at their old values."""
    untaken = mask & (actions[:, None] != jnp.arange(values.shape[1]))
    return regression_loss(jnp.where(untaken, values - old_values, 0), huber_delta).sum(axis=-1)
