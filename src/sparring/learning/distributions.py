"""Distributions over the legal actions, and the ways in which an ensemble joins several."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sparring.learning.q_learning import Masks, PerSample, Values

_ILLEGAL = -1e30  # finite, so that a row with no legal action gives no NaN
_SMALLEST_PROB = 1e-30
_TIE_BREAK = 1e-3  # of one vote
_RARE, _CLEARLY_WORSE, _NEVER = 0.15, 0.1, 30.0


def legal_softmax(logits: Float[Array, "*any actions"], mask: Masks) -> Array:
    return jnp.where(mask, jax.nn.softmax(jnp.where(mask, logits, _ILLEGAL)), 0)


def legal_log_softmax(logits: Values, mask: Masks) -> Values:
    return jax.nn.log_softmax(jnp.where(mask, logits, _ILLEGAL))


def combined_logits(
    logits: Float[Array, "members batch actions"], mask: Bool[Array, "batch actions"], how: str
) -> Values:
    """Return logits whose softmax is the product, mean or vote of the members' distributions."""
    probs = legal_softmax(logits, mask)
    if how == "product":
        return jnp.exp(jnp.log(1 + probs).sum(axis=0))
    share = probs.mean(axis=0)
    if how == "vote":
        choices = jnp.where(mask, logits, _ILLEGAL).argmax(axis=-1, keepdims=True)
        votes = (choices == jnp.arange(logits.shape[-1])).astype(share.dtype).sum(axis=0)
        share = votes + _TIE_BREAK * share
    return jnp.log(jnp.maximum(share, _SMALLEST_PROB))


def divergence(teacher: Values, student_logits: Values, mask: Masks) -> PerSample:
    """Return KL(teacher || softmax(student_logits)), over the legal actions."""
    log_student = legal_log_softmax(student_logits, mask)
    log_teacher = jnp.log(jnp.maximum(teacher, _SMALLEST_PROB))
    return jnp.where(mask, teacher * (log_teacher - log_student), 0).sum(axis=-1)


def barrier(logits: Values, mask: Masks) -> PerSample:
    """Return KL(uniform, policy). Entropy's pull fades as a move gets rare, and this does not."""
    return divergence(legal_softmax(jnp.zeros_like(logits), mask), logits, mask)


def pruned(logits: Values, advantages: Values, mask: Array) -> Values:
    """Rule out each move that is both rare and clearly worse than the policy's mean.

    The moves of a sound mixed strategy are all worth about the same, however rare some are.
    Advantages are in units of a large return.
    """
    odds = legal_softmax(logits, mask)
    deficit = (odds * advantages).sum(axis=-1, keepdims=True) - advantages
    return jnp.where((odds < _RARE) & (deficit > _CLEARLY_WORSE), logits - _NEVER, logits)
