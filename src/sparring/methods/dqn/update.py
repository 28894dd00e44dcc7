"""The compiled half of DQN: its loss, and a round of updates."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float32, Int

from sparring.base.team import ALONE, Team
from sparring.learning import q_learning
from sparring.learning.experience.replay import Moves, Outcomes
from sparring.learning.q_learning import PerSample, Values
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.terms.protocol import Kept, LossInputs, Terms, mean_loss
from sparring.models.encoders import Scaling
from sparring.models.networks import Architecture, Weights

RATES = ("learning_rate", "target_rate", "alpha", "anchor", "monte_carlo", "td_weight")
"""The schedules that a round is given, followed by the weight of each loss term."""

_ADAM = optax.scale_by_adam()


class Learner(NamedTuple):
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


class Findings(NamedTuple):
    statistics: dict[str, Array]
    errors: PerSample | None  # TD errors, where sampling needs them


def dqn_loss(
    settings: DQNSettings,
    network: Architecture,
    terms: Terms,
    online: Weights,
    target: Weights,
    scaling: Scaling,
    batch: Batch,
    rates: dict[str, Array],
    kept: Kept,
    update: Int[Array, ""],
) -> tuple[Array, Findings]:
    moves: Any = batch.moves
    rate = partial(network, online, scaling)
    values = rate(moves.observation)
    losses, errors = _td_losses(settings, network, online, target, scaling, batch, values, rates)
    assert losses.shape == moves.action.shape
    loss = (losses if batch.importance is None else batch.importance * losses).mean()
    if settings.td_weight.is_always(0):
        loss = jnp.zeros(())  # so that pure imitation pays nothing for targets
    elif not settings.td_weight.is_always(1):
        loss *= rates["td_weight"]

    statistics = {"value": q_learning.taken(values, moves.action).mean()}
    labels: Any = batch.labels or {}
    weights = network.named(online)
    inputs = LossInputs(
        values, moves.mask, moves.action, moves.observation, rate, weights, labels, kept, update
    )
    for name, term in terms:
        statistics[f"{name}_loss"] = mean_loss(name, term, inputs)
        loss += rates[name] * statistics[f"{name}_loss"]
    return loss, Findings(statistics, None if batch.importance is None else errors)


def _td_losses(
    settings: DQNSettings,
    network: Architecture,
    online: Weights,
    target: Weights,
    scaling: Scaling,
    batch: Batch,
    values: Values,
    rates: dict[str, Array],
) -> tuple[PerSample, PerSample]:
    """Each sample's loss and TD error."""
    moves = batch.moves
    delta = settings.huber_delta if settings.loss == "huber" else None
    value = q_learning.taken(values, moves.action)
    old_values = network(target, scaling, moves.observation)  # compiled away when unused

    def error_from(outcomes: Outcomes) -> PerSample:
        next_values = preferences = network(target, scaling, outcomes.observation)
        if settings.double:
            preferences = network(jax.lax.stop_gradient(online), scaling, outcomes.observation)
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
        drift = q_learning.anchoring_loss(values, old_values, moves.action, moves.mask, delta)
        losses += rates["anchor"] * drift
    return losses, errors


def statistic_names(terms: Terms) -> tuple[str, ...]:
    return ("loss", "value", "gradient_norm", *(f"{name}_loss" for name, _ in terms))


@cache
def compiled_round(
    settings: DQNSettings, network: Architecture, terms: Terms, team: Team = ALONE
) -> Callable[..., tuple[Learner, Float32[Array, " statistics"], PerSample | None]]:
    """Several updates in one call, which pays Python's overhead once."""
    loss_and_gradient = jax.value_and_grad(
        partial(dqn_loss, settings, network, terms), has_aux=True
    )

    def learning_round(
        learner: Learner,
        scaling: Scaling,
        samples: Batch,
        rate_vector: Float32[Array, " rates"],
        kept: Kept,
    ) -> Any:
        rates = dict(zip((*RATES, *dict(terms)), rate_vector, strict=True))

        def update(learner: Learner, batch: Batch) -> tuple[Learner, Any]:
            (loss, findings), gradient = loss_and_gradient(
                learner.online, learner.target, scaling, batch, rates, kept, learner.adam.count
            )
            gradient = team.mean(gradient)
            norm = jnp.linalg.norm(gradient)
            clipped = gradient * jnp.minimum(1, settings.max_grad_norm / norm)
            direction, adam = _ADAM.update(clipped, learner.adam)
            online = learner.online - rates["learning_rate"] * direction
            if settings.target_update == "soft":
                target = optax.incremental_update(online, learner.target, rates["target_rate"])
            else:
                target = jnp.where(adam.count % settings.target_every == 0, online, learner.target)
            found = findings.statistics | {"loss": loss, "gradient_norm": norm}
            statistics = jnp.stack([found[name] for name in statistic_names(terms)])
            return Learner(online, target, adam, gradient), (statistics, findings.errors)

        # Samples come as [updates * members * batch]: each member has batches of its own.
        members = (settings.members,) if settings.members > 1 else ()
        shape = (settings.updates, *members, settings.batch_size)
        batches = jax.tree.map(lambda x: x.reshape(*shape, *x.shape[1:]), samples)
        step = jax.vmap(update) if members else update
        learner, (statistics, errors) = jax.lax.scan(step, learner, batches)
        means = team.mean(statistics.reshape(-1, statistics.shape[-1]).mean(axis=0))
        is_sound = jnp.isfinite(learner.online).all()
        return learner, jnp.where(is_sound, means, jnp.nan), errors

    return team.compiled(learning_round, own_arguments=[2])


@cache
def compiled_ratings(network: Architecture, members: int) -> Callable[..., Any]:
    """Gives [batch, actions], or with several members [members, batch, actions]."""
    return jax.jit(jax.vmap(network, (0, None, None)) if members > 1 else network.__call__)
