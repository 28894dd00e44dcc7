"""The maths of A2C and PPO, as pure functions over legal actions."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sparring.learning.distributions import legal_log_softmax
from sparring.learning.q_learning import Actions, Masks, PerSample, Values, taken

ByMove = Float[Array, "moves games"]


def state_value(ratings: Values) -> PerSample:
    """A softmax ignores the mean of its logits, which leaves that mean free to be the value.

    In a dueling network it is exactly the value head, and the other head is the policy's.
    """
    return ratings.mean(axis=-1)


def log_chance(ratings: Values, mask: Masks, actions: Actions) -> PerSample:
    return taken(legal_log_softmax(ratings, mask), actions)


def entropy(ratings: Values, mask: Masks) -> PerSample:
    log_chances = legal_log_softmax(ratings, mask)
    return -jnp.where(mask, jnp.exp(log_chances) * log_chances, 0).sum(axis=-1)


def advantages(
    rewards: ByMove,
    values: ByMove,
    goes_on: Bool[Array, "moves games"],
    last_values: Float[Array, " games"],
    gamma: float,
    gae_lambda: float,
) -> ByMove:
    """GAE (Schulman et al. 2016). A cut episode's last reward holds the value of the rest."""
    next_values = jnp.concatenate([values[1:], last_values[None]])
    errors = rewards + gamma * goes_on * next_values - values

    def earlier(later: Array, move: tuple[Array, Array]) -> tuple[Array, Array]:
        error, carries_over = move
        advantage = error + gamma * gae_lambda * carries_over * later
        return advantage, advantage

    return jax.lax.scan(earlier, jnp.zeros_like(last_values), (errors, goes_on), reverse=True)[1]


def clipped_gain(ratio: PerSample, advantage: PerSample, clip: Float[Array, ""]) -> PerSample:
    """PPO's objective (Schulman et al. 2017), for the ratio of a move's new chance to its old."""
    return jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)
