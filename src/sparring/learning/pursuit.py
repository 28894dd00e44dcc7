"""The maths of BDPI (Steckelmacher et al. 2019), as pure functions over legal actions."""

import jax.numpy as jnp
from jaxtyping import Array, Bool

from sparring.learning.distributions import legal_softmax
from sparring.learning.q_learning import Actions, Masks, PerSample, Scalar, Values, taken


def moved_values(values: Values, actions: Actions, goal: PerSample, rate: Scalar) -> Values:
    """Move the values of the actions taken `rate` of the way to the goal."""
    return jnp.where(_one_hot(actions, values), values + rate * (goal[:, None] - values), values)


def direction(
    pursuit: str, opinion: Values, probs: Values, actions: Actions, mask: Masks, temperature: float
) -> Values:
    """Return the distribution that a critic's opinion draws an actor with these `probs` toward."""
    greedy = _one_hot(jnp.where(mask, opinion, -jnp.inf).argmax(axis=-1), opinion)
    if pursuit == "reward-inaction":
        was_greedy = (greedy & _one_hot(actions, opinion)).any(axis=-1, keepdims=True)
        return jnp.where(was_greedy, greedy, probs)
    if pursuit == "generalized":
        favoured = greedy | (mask & (opinion > taken(opinion, actions)[:, None]))
        return favoured / favoured.sum(axis=-1, keepdims=True)
    if pursuit == "mimic" and temperature:
        return legal_softmax(opinion / temperature, mask)
    return greedy.astype(opinion.dtype)


def squared_error(outputs: Values, targets: Values, mask: Masks) -> Scalar:
    return jnp.square(jnp.where(mask, outputs - targets, 0)).mean()


def _one_hot(actions: Actions | Array, like: Values) -> Bool[Array, "batch actions"]:
    return jnp.arange(like.shape[1]) == actions[:, None]
