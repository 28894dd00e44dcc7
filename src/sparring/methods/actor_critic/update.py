"""The compiled half of A2C and PPO: their loss, and all the learning from one rollout."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float32, Int

from sparring.base.team import ALONE, Team
from sparring.learning import policy_gradient
from sparring.learning.experience.rollouts import Played
from sparring.learning.q_learning import PerSample
from sparring.methods.actor_critic.settings import ActorCriticSettings, PPOSettings
from sparring.methods.terms.protocol import Kept, LossInputs, Terms, mean_loss
from sparring.models.encoders import Scaling, Stacks
from sparring.models.networks import Architecture, Weights

Rates = dict[str, Array]
Statistics = dict[str, Array]

_ADAM = optax.scale_by_adam(eps=1e-5)


class Learner(NamedTuple):
    weights: Weights
    adam: Any
    gradient: Weights  # the latest, for histograms


class Batch(NamedTuple):
    moves: Any  # as `Moves`
    log_chance: PerSample  # of each move when it was played
    advantage: PerSample
    target: PerSample  # for the value
    labels: dict[str, Any]


def actor_critic_loss(
    settings: ActorCriticSettings,
    network: Architecture,
    terms: Terms,
    weights: Weights,
    scaling: Scaling,
    batch: Batch,
    rates: Rates,
    kept: Kept,
    update: Int[Array, ""],
) -> tuple[Array, Statistics]:
    observation, mask, action = batch.moves
    rate = partial(network, weights, scaling)
    ratings = rate(observation)
    value = policy_gradient.state_value(ratings)
    change = policy_gradient.log_chance(ratings, mask, action) - batch.log_chance
    found = {
        "value": value.mean(),
        "value_loss": jnp.square(value - batch.target).mean() / 2,
        "entropy": policy_gradient.entropy(ratings, mask).mean(),
    }
    gain = change * batch.advantage
    if isinstance(settings, PPOSettings):
        ratio = jnp.exp(change)
        gain = policy_gradient.clipped_gain(ratio, batch.advantage, rates["clip"])
        found["clipped"] = (abs(ratio - 1) > rates["clip"]).mean()
        found["divergence"] = (ratio - 1 - change).mean()
    loss = rates["value_weight"] * found["value_loss"] - gain.mean()
    loss -= rates["entropy"] * found["entropy"]

    named = network.named(weights)
    inputs = LossInputs(ratings, mask, action, observation, rate, named, batch.labels, kept, update)
    for name, term in terms:
        found[f"{name}_loss"] = mean_loss(name, term, inputs)
        loss += rates[name] * found[f"{name}_loss"]
    return loss, found


def batch_of(
    settings: ActorCriticSettings, played: Any, last_values: PerSample, team: Team = ALONE
) -> Batch:
    """A rollout's moves in one row, with what each turned out to be worth."""
    values = policy_gradient.state_value(played.ratings)
    advantage = policy_gradient.advantages(
        played.reward, values, played.goes_on, last_values, settings.gamma, settings.gae_lambda
    )
    target = advantage + values
    if settings.normalise_advantages and advantage.size * team.size > 1:
        advantage -= team.mean(advantage.mean())
        advantage /= jnp.sqrt(team.mean(jnp.square(advantage).mean())) + 1e-8
    moves = played.moves
    log_chance = jax.vmap(policy_gradient.log_chance)(played.ratings, moves.mask, moves.action)
    batch = Batch(moves, log_chance, advantage, target, played.labels)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), batch)


def rate_names(settings: ActorCriticSettings) -> tuple[str, ...]:
    """The schedules that an update is given, followed by the weight of each loss term."""
    names = ("learning_rate", "entropy", "value_weight")
    return (*names, "clip") if isinstance(settings, PPOSettings) else names


def statistic_names(settings: ActorCriticSettings, terms: Terms) -> tuple[str, ...]:
    of_ppo = ("clipped", "divergence") if isinstance(settings, PPOSettings) else ()
    of_terms = (f"{name}_loss" for name, _ in terms)
    return ("loss", "value", "value_loss", "entropy", "gradient_norm", *of_ppo, *of_terms)


@cache
def compiled_update(
    settings: ActorCriticSettings, network: Architecture, terms: Terms, team: Team = ALONE
) -> Callable[..., tuple[Learner, Float32[Array, " statistics"]]]:
    loss_and_gradient = jax.value_and_grad(
        partial(actor_critic_loss, settings, network, terms), has_aux=True
    )

    def learn_from_rollout(
        learner: Learner,
        scaling: Scaling,
        played: Played,
        last_seen: Stacks,
        minibatches: Int[Array, "steps batch"],
        rate_vector: Float32[Array, " rates"],
        kept: Kept,
    ) -> tuple[Learner, Array]:
        rates = dict(zip((*rate_names(settings), *dict(terms)), rate_vector, strict=True))
        last_values = policy_gradient.state_value(network(learner.weights, scaling, last_seen))
        whole = batch_of(settings, played, last_values, team)

        def step(learner: Learner, rows: Array) -> tuple[Learner, Array]:
            batch = jax.tree.map(lambda x: x[rows], whole)
            (loss, found), gradient = loss_and_gradient(
                learner.weights, scaling, batch, rates, kept, learner.adam.count
            )
            gradient = team.mean(gradient)
            norm = jnp.linalg.norm(gradient)
            clipped = gradient * jnp.minimum(1, settings.max_grad_norm / norm)
            direction, adam = _ADAM.update(clipped, learner.adam)
            direction += settings.weight_decay * learner.weights
            weights = learner.weights - rates["learning_rate"] * direction
            found |= {"loss": loss, "gradient_norm": norm}
            statistics = jnp.stack([found[name] for name in statistic_names(settings, terms)])
            return Learner(weights, adam, gradient), statistics

        learner, statistics = jax.lax.scan(step, learner, minibatches)
        is_sound = jnp.isfinite(learner.weights).all()
        return learner, jnp.where(is_sound, team.mean(statistics.mean(axis=0)), jnp.nan)

    return team.compiled(learn_from_rollout, own_arguments=[2, 3, 4])


@cache
def compiled_ratings(network: Architecture) -> Callable[..., Any]:
    return jax.jit(network.__call__)
