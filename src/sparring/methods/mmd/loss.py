"""The loss of magnetic mirror descent: PPO's, with pulls that keep the policy mixed."""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from sparring.learning.distributions import barrier, divergence, legal_softmax
from sparring.learning.optimiser import Weights
from sparring.learning.q_learning import taken
from sparring.methods.actor_critic.update import Batch, surrogate
from sparring.methods.updates import Context, Stats

RATES, STATS = ("magnet", "barrier"), ("magnet_divergence",)
AVERAGE = "average"  # among the arrays that are kept


def mmd_loss(
    weights: Weights, context: Context, batch: Batch, update: Array
) -> tuple[Array, Stats]:
    seen, mask, action = batch.moves
    logits, value, advantages = context.network.all_heads(weights, context.scaling, seen)
    loss, stats = surrogate(logits, value[:, 0], context, batch)
    rates, stats["magnet_divergence"] = context.rates, jnp.zeros(())
    if not context.settings.magnet.is_always(0):
        magnet = context.forward(context.kept[AVERAGE], seen)
        stats["magnet_divergence"] = divergence(legal_softmax(logits, mask), magnet, mask).mean()
        loss += rates["magnet"] * stats["magnet_divergence"]
    # So every line of play keeps coming up, and the reply to it keeps being learnt.
    loss += rates["barrier"] * barrier(logits, mask).mean()
    q = jax.lax.stop_gradient(value[:, 0]) + taken(advantages, action)
    loss += jnp.square(q - batch.target).mean()
    loss, of_terms = context.with_terms(loss, weights, logits, batch, update)
    return loss, stats | of_terms
