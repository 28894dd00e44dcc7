"""The compiled half of KLENT: its loss, and one update."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from sparring.learning.distributions import divergence
from sparring.learning.experience.frames import Stacks
from sparring.learning.optimiser import Weights
from sparring.learning.q_learning import taken
from sparring.methods import updates
from sparring.methods.klent.experience import Samples
from sparring.methods.klent.settings import KLENTSettings
from sparring.methods.one_network import Trained, gradient_step
from sparring.methods.terms.protocol import Kept, Terms
from sparring.methods.updates import Context, Stats, Vector
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import Scaling
from sparring.runtime.team import ALONE, Team

RATES = ("value_weight",)
STATS = ("loss", "value", "policy_loss", "value_loss", "advantage_loss", "gradient_norm")


def opinion(network: Architecture, weights: Weights, scaling: Scaling, stacks: Stacks) -> Any:
    """Return the logits, the advantages, and both values for each seat."""
    logits, paid, advantages, shaped = network.all_heads(weights, scaling, stacks)
    return logits, advantages, jnp.stack([paid, shaped], axis=1)


compiled_opinion = jax.jit(opinion, static_argnums=0)


@partial(jax.jit, static_argnums=0)
def shaped_values(
    network: Architecture, weights: Weights, scaling: Scaling, stacks: Stacks
) -> Array:
    return network.all_heads(weights, scaling, stacks)[-1]


def klent_loss(
    weights: Weights, context: Context[KLENTSettings], batch: Samples, update: Array
) -> tuple[Array, Stats]:
    seen, mask, action = batch.moves
    logits, advantages, values = opinion(context.network, weights, context.scaling, seen)
    advantage = taken(advantages, action) - (batch.policy * advantages).sum(axis=-1)
    stats = {
        "value": values[:, 0, 0].mean(),
        "policy_loss": divergence(jnp.asarray(batch.policy), logits, mask).mean(),
        "value_loss": jnp.square(values - batch.value).mean(),
        "advantage_loss": jnp.square(advantage - batch.advantage).mean(),
    }
    of_values = stats["value_loss"] + stats["advantage_loss"]
    loss = stats["policy_loss"] + context.rates["value_weight"] * of_values
    loss, of_terms = context.with_terms(loss, weights, logits, batch, update)
    return loss, stats | of_terms


@cache
def compiled_update(
    settings: KLENTSettings, network: Architecture, terms: Terms, team: Team = ALONE
) -> Callable[..., tuple[Trained, Vector]]:
    """It is no `lax.scan` over a round, inside which XLA's convolutions are slow on a CPU."""

    def update(
        trained: Trained, scaling: Scaling, batch: Samples, rate_vector: Vector, kept: Kept
    ) -> tuple[Trained, Vector]:
        rates = updates.named_rates(RATES, terms, rate_vector)
        context = Context(settings, network, terms, scaling, rates, kept)
        trained, stats = gradient_step(klent_loss, context, team, trained, batch)
        vector = updates.stat_vector(STATS, terms, stats)
        return trained, updates.unless_diverged(team.mean(vector), trained.weights)

    return team.compiled(update, own_arguments=[2])
