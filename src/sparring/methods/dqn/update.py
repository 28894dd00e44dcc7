"""The compiled half of DQN: its loss, and a round of updates."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float32

from sparring.learning import q_learning
from sparring.learning.experience.replay import Outcomes
from sparring.learning.experience.streams import Moves
from sparring.learning.optimiser import Adam, Weights
from sparring.learning.q_learning import PerSample, Values
from sparring.methods import updates
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.terms.protocol import Kept, Shared, Terms
from sparring.methods.updates import Context, Vector
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import Scaling
from sparring.runtime.team import ALONE, Team

RATES = ("target_rate", "alpha", "anchor", "monte_carlo", "td_weight")
STATS = ("loss", "value", "gradient_norm")


class Trained(NamedTuple):
    """All that an update changes. With several members, each array has them as its first axis."""

    online: Weights
    target: Weights
    adam: Any
    gradient: Weights  # the latest, for histograms


class Batch(NamedTuple):
    moves: Moves
    outcomes: Outcomes
    episode_outcomes: Outcomes | None = None  # for the extra Monte Carlo loss
    importance: Float32[np.ndarray, " batch"] | None = None  # where sampling is by TD error
    labels: dict[str, np.ndarray] | None = None


class LossReport(NamedTuple):
    stats: dict[str, Array]
    errors: PerSample | None  # TD errors, where sampling needs them


def dqn_loss(
    online: Weights, target: Weights, context: Context[DQNSettings], batch: Batch, update: Array
) -> tuple[Array, LossReport]:
    moves, settings, rates = batch.moves, context.settings, context.rates
    q_values = context.forward(online, moves.observation)
    losses, errors = _td_losses(online, target, context, batch, q_values)
    assert losses.shape == moves.action.shape
    loss = (losses if batch.importance is None else batch.importance * losses).mean()
    if settings.td_weight.is_always(0):
        loss = jnp.zeros(())  # so that pure imitation pays nothing for targets
    elif not settings.td_weight.is_always(1):
        loss *= rates["td_weight"]

    loss, stats = context.with_terms(loss, online, q_values, batch, update)
    stats["value"] = q_learning.taken(q_values, moves.action).mean()
    return loss, LossReport(stats, None if batch.importance is None else errors)


def _td_losses(
    online: Weights, target: Weights, context: Context[DQNSettings], batch: Batch, q_values: Values
) -> tuple[PerSample, PerSample]:
    """Return each sample's loss and TD error."""
    moves, settings, rates = batch.moves, context.settings, context.rates
    delta = settings.huber_delta if settings.loss == "huber" else None
    value = q_learning.taken(q_values, moves.action)
    old_values = context.forward(target, moves.observation)  # compiled away when unused

    def error_from(outcomes: Outcomes) -> PerSample:
        next_values = preferences = context.forward(target, outcomes.observation)
        if settings.double:
            preferences = context.forward(jax.lax.stop_gradient(online), outcomes.observation)
        goal = q_learning.bootstrapped_target(
            outcomes.reward, outcomes.discount, next_values, outcomes.mask, preferences
        )
        if not settings.alpha.is_always(1):
            old_value = q_learning.taken(old_values, moves.action)
            goal = q_learning.stepped_target(goal, old_value, rates["alpha"])
        return jnp.where(outcomes.known, value - goal, 0)

    errors = error_from(batch.outcomes)
    losses = q_learning.regression_loss(errors, delta)
    if batch.episode_outcomes is not None:
        episode_errors = error_from(batch.episode_outcomes)
        losses += rates["monte_carlo"] * q_learning.regression_loss(episode_errors, delta)
    if not settings.anchor.is_always(0):
        drift = q_learning.anchoring_loss(q_values, old_values, moves.action, moves.mask, delta)
        losses += rates["anchor"] * drift
    return losses, errors


@cache
def compiled_round(
    settings: DQNSettings, network: Architecture, terms: Terms, team: Team = ALONE
) -> Callable[..., tuple[Trained, Vector, PerSample | None]]:
    """Compile several updates into one call, which pays Python's overhead once."""
    optimiser = Adam(max_grad_norm=settings.max_grad_norm)

    def learning_round(
        trained: Trained, scaling: Scaling, samples: Batch, rate_vector: Vector, kept: Kept
    ) -> Any:
        rates = updates.named_rates(RATES, terms, rate_vector)

        def update(trained: Trained, batch: Batch, kept: Kept) -> tuple[Trained, Any]:
            context = Context(settings, network, terms, scaling, rates, kept)
            (loss, report), gradient = jax.value_and_grad(dqn_loss, has_aux=True)(
                trained.online, trained.target, context, batch, trained.adam.count
            )
            gradient = team.mean(gradient)
            online, adam, norm = optimiser.step(
                trained.online, trained.adam, gradient, rates["learning_rate"]
            )
            online = context.after_step(online, rates["learning_rate"])
            if settings.target_update == "soft":
                target = optax.incremental_update(online, trained.target, rates["target_rate"])
            else:
                target = jnp.where(adam.count % settings.target_every == 0, online, trained.target)
            stats = updates.stat_vector(
                STATS, terms, report.stats | {"loss": loss, "gradient_norm": norm}
            )
            return Trained(online, target, adam, gradient), (stats, report.errors)

        # Samples come as [updates * members * batch]: each member has batches of its own.
        members = (settings.members,) if settings.members > 1 else ()
        shape = (settings.updates, *members, settings.batch_size)
        batches = jax.tree.map(lambda x: x.reshape(*shape, *x.shape[1:]), samples)
        kept_axes = {name: None if isinstance(x, Shared) else 0 for name, x in kept.items()}
        step = jax.vmap(update, (0, 0, kept_axes)) if members else update
        trained, (stats, errors) = jax.lax.scan(
            lambda now, batch: step(now, batch, kept), trained, batches
        )
        means = team.mean(stats.reshape(-1, stats.shape[-1]).mean(axis=0))
        return trained, updates.unless_diverged(means, trained.online), errors

    return team.compiled(learning_round, own_arguments=[2])


@cache
def compiled_q_values(network: Architecture, members: int) -> Callable[..., Any]:
    """Compile a function that gives [batch, actions], or else [batch, members, actions]."""
    return jax.jit(jax.vmap(network, (0, None, None), 1) if members > 1 else network.__call__)
