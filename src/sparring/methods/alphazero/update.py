"""The compiled half of AlphaZero: its loss, and a round of updates."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from sparring.learning.distributions import divergence
from sparring.learning.experience.streams import Moves
from sparring.learning.optimiser import Weights
from sparring.methods import updates
from sparring.methods.alphazero.replay import Targets
from sparring.methods.alphazero.settings import AlphaZeroSettings
from sparring.methods.one_network import Trained, gradient_step
from sparring.methods.terms.protocol import Kept, Terms
from sparring.methods.updates import Context, Stats, Vector
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import Scaling
from sparring.runtime.team import ALONE, Team

RATES = ("value_weight",)
STATS = ("loss", "value", "policy_loss", "value_loss", "gradient_norm")
_Q_WEIGHT = 0.5


class Batch(NamedTuple):
    moves: Moves
    targets: Targets
    labels: dict[str, Any]


def alphazero_loss(
    weights: Weights, context: Context[AlphaZeroSettings], batch: Batch, update: Array
) -> tuple[Array, Stats]:
    (seen, mask, _), targets = batch.moves, jax.tree.map(lambda x: jnp.float32(x), batch.targets)
    logits, values, advantages = context.network.all_heads(weights, context.scaling, seen)
    q_errors = jax.lax.stop_gradient(values[:, :1]) + advantages - targets.q
    q_loss = jnp.where(mask, jnp.square(q_errors), 0).sum(axis=-1) / mask.sum(axis=-1)

    def mean(losses: Array) -> Array:
        return (losses * targets.is_searched).sum() / jnp.maximum(targets.is_searched.sum(), 1)

    stats = {
        "value": values[:, 0].mean(),
        "policy_loss": mean(divergence(targets.policy, logits, mask)),
        "value_loss": mean(jnp.square(values - targets.value).mean(axis=-1)),
    }
    of_values = stats["value_loss"] + _Q_WEIGHT * mean(q_loss * (mask.sum(axis=-1) > 1))
    loss = stats["policy_loss"] + context.rates["value_weight"] * of_values
    loss, of_terms = context.with_terms(loss, weights, logits, batch, update)
    return loss, stats | of_terms


@cache
def compiled_round(
    settings: AlphaZeroSettings, network: Architecture, terms: Terms, team: Team = ALONE
) -> Callable[..., tuple[Trained, Vector]]:
    def learning_round(
        trained: Trained, scaling: Scaling, samples: Batch, rate_vector: Vector, kept: Kept
    ) -> tuple[Trained, Vector]:
        rates = updates.named_rates(RATES, terms, rate_vector)
        context = Context(settings, network, terms, scaling, rates, kept)

        def update(trained: Trained, batch: Batch) -> tuple[Trained, Vector]:
            trained, stats = gradient_step(alphazero_loss, context, team, trained, batch)
            return trained, updates.stat_vector(STATS, terms, stats)

        batches = jax.tree.map(lambda x: x.reshape(settings.updates, -1, *x.shape[1:]), samples)
        trained, stats = jax.lax.scan(update, trained, batches)
        return trained, updates.unless_diverged(team.mean(stats.mean(axis=0)), trained.weights)

    return team.compiled(learning_round, own_arguments=[2])
