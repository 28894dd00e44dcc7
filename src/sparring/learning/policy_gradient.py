"""The maths of A2C and PPO, as pure functions over legal actions."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sparring.learning.distributions import legal_log_softmax
from sparring.learning.q_learning import Actions, Masks, PerSample, Values, taken

ByMove = Float[Array, "moves games"]


def log_prob(logits: Values, mask: Masks, actions: Actions) -> PerSample:
    return taken(legal_log_softmax(logits, mask), actions)


def entropy(logits: Values, mask: Masks) -> PerSample:
    log_probs = legal_log_softmax(logits, mask)
    return -jnp.where(mask, jnp.exp(log_probs) * log_probs, 0).sum(axis=-1)


def advantages(
    rewards: ByMove,
    values: ByMove,
    not_done: Bool[Array, "moves games"],
    last_values: Float[Array, " games"],
    gamma: float,
    gae_lambda: float,
) -> ByMove:
    """Compute GAE (Schulman et al. 2016). A cut episode's last reward holds the rest's value."""
    next_values = jnp.concatenate([values[1:], last_values[None]])
    errors = rewards + gamma * not_done * next_values - values

    def earlier(later: Array, move: tuple[Array, Array]) -> tuple[Array, Array]:
        error, carries_over = move
        advantage = error + gamma * gae_lambda * carries_over * later
        return advantage, advantage

    return jax.lax.scan(earlier, jnp.zeros_like(last_values), (errors, not_done), reverse=True)[1]


def clipped_gain(ratio: PerSample, advantage: PerSample, clip: Float[Array, ""]) -> PerSample:
    """Return PPO's objective (Schulman et al. 2017), by the ratio of new to old probability."""
    return jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)
