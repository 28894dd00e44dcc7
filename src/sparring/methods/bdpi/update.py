"""The compiled half of BDPI: one learning round."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float32, Int

from sparring.learning import pursuit, q_learning
from sparring.learning.distributions import divergence, legal_softmax
from sparring.learning.experience.replay import Moves, Outcomes
from sparring.learning.lanes import Lanes
from sparring.learning.q_learning import Values
from sparring.methods.bdpi.settings import BDPISettings
from sparring.methods.terms.protocol import LossInputs, Terms, mean_loss
from sparring.models.encoders import Scaling
from sparring.models.networks import Architecture, Weights

RATES = ("critic_rate", "learning_rate", "actor_rate", "actor_learning_rate")
"""The schedules that a round is given, followed by the weight of each loss term."""

Rates = dict[str, Array]
Statistics = dict[str, Array]


class Trainee(NamedTuple):
    """A network's weights, with an optimiser of its own."""

    weights: Weights
    adam: Any

    @classmethod
    def fresh(cls, weights: np.ndarray) -> "Trainee":
        zeros = np.zeros_like(weights)
        return cls(weights, optax.ScaleByAdamState(np.zeros(zeros.shape[:-1], "i"), zeros, zeros))


class Critic(NamedTuple):
    a: Trainee
    b: Trainee


class Learner(NamedTuple):
    actor: Trainee
    critics: Critic  # each array has the critics as its first axis


class Batch(NamedTuple):
    moves: Moves
    outcomes: Outcomes
    labels: dict[str, Any]


def _fit(
    trainee: Trainee,
    loss: Callable[[Weights], tuple[Array, Statistics]],
    rate: Array,
    epochs: int,
    epsilon: float = 1e-8,
) -> tuple[Trainee, Statistics]:
    """Full-batch steps of Adam. The statistics are from before the last one."""

    def epoch(trainee: Trainee, _: None) -> tuple[Trainee, Statistics]:
        gradient, statistics = jax.grad(loss, has_aux=True)(trainee.weights)
        step, adam = optax.scale_by_adam(eps=epsilon).update(gradient, trainee.adam)
        return Trainee(trainee.weights - rate * step, adam), statistics

    trainee, statistics = jax.lax.scan(epoch, trainee, length=epochs)
    return trainee, jax.tree.map(lambda each: each[-1], statistics)


def train_critic(
    settings: BDPISettings,
    network: Architecture,
    scaling: Scaling,
    rates: Rates,
    critic: Critic,
    batch: Batch,
) -> tuple[Critic, Values, Statistics]:
    """Aggressive clipped double Q-learning. Also gives the critic's opinion of its batch."""
    moves, outcomes = batch.moves, batch.outcomes
    now = network.encode(scaling, moves.observation)
    later = network.encode(scaling, outcomes.observation)

    def q_loop(critic: Critic, _: None) -> tuple[Critic, tuple[Values, Statistics]]:
        preferences = network.rate(critic.a.weights, later)
        cautious = jnp.minimum(preferences, network.rate(critic.b.weights, later))
        goal = q_learning.bootstrapped_target(
            outcomes.reward, outcomes.discount, cautious, outcomes.mask, preferences
        )
        values = network.rate(critic.a.weights, now)
        targets = pursuit.moved_values(values, moves.action, goal, rates["critic_rate"])

        def loss(weights: Weights) -> tuple[Array, Statistics]:
            return pursuit.squared_error(network.rate(weights, now), targets, moves.mask), {}

        fitted, _none = _fit(
            critic.a, loss, rates["learning_rate"], settings.critic_epochs, settings.adam_epsilon
        )
        value = q_learning.taken(values, moves.action)
        statistics = {"loss": jnp.square(goal - value).mean() / 2, "value": value.mean()}
        return Critic(a=critic.b, b=fitted), (targets, statistics)

    critic, (targets, statistics) = jax.lax.scan(q_loop, critic, length=settings.q_loops)
    return critic, targets[-1], statistics


def train_actor(
    settings: BDPISettings,
    network: Architecture,
    terms: Terms,
    scaling: Scaling,
    rates: Rates,
    actor: Trainee,
    lesson: tuple[Batch, Values],
) -> tuple[Trainee, Statistics]:
    """A step of conservative policy iteration, toward one critic's opinion."""
    batch, opinion = lesson
    observation, mask, action = jax.tree.map(jnp.asarray, batch.moves)
    seen = network.encode(scaling, observation)
    chances = legal_softmax(network.rate(actor.weights, seen), mask)
    goal = pursuit.direction(settings.pursuit, opinion, chances, action, mask, settings.temperature)

    def loss(weights: Weights) -> tuple[Array, Statistics]:
        ratings = network.rate(weights, seen)
        if settings.pursuit == "mimic":  # cross-entropy, less a constant
            total = divergence(goal, ratings, mask).mean()
        else:
            targets = chances + rates["actor_rate"] * (goal - chances)
            total = pursuit.squared_error(legal_softmax(ratings, mask), targets, mask)
        rate, named = partial(network, weights, scaling), network.named(weights)
        inputs = LossInputs(
            ratings, mask, action, observation, rate, named, batch.labels, {}, actor.adam.count
        )
        extra = {name: mean_loss(name, term, inputs) for name, term in terms}
        total += sum(rates[name] * value for name, value in extra.items())
        return total, {f"{name}_loss": value for name, value in extra.items()}

    actor, statistics = _fit(actor, loss, rates["actor_learning_rate"], settings.actor_epochs)
    return actor, statistics | {"entropy": jax.scipy.special.entr(chances).sum(axis=-1).mean()}


def statistic_names(settings: BDPISettings, terms: Terms) -> tuple[str, ...]:
    of_actor = ("entropy", *(f"{name}_loss" for name, _ in terms))
    return ("loss", "value", *(of_actor if settings.has_actor else ()))


@cache
def compiled_round(
    settings: BDPISettings, network: Architecture, terms: Terms, lanes: Lanes
) -> Callable[..., tuple[Learner, Float32[Array, " statistics"]]]:
    def learning_round(
        learner: Learner,
        scaling: Scaling,
        drawn: Int[Array, "passes critics"],
        samples: Batch,
        rate_vector: Float32[Array, " rates"],
    ) -> tuple[Learner, Array]:
        """`samples` are [passes * critics * batch]. No critic is drawn twice in one pass."""
        rates = dict(zip((*RATES, *dict(terms)), rate_vector, strict=True))

        def one_pass(learner: Learner, work: tuple[Array, Batch]) -> tuple[Learner, Statistics]:
            (actor, critics), (chosen, batches) = learner, work
            # Critics do not depend on each other or on the actor, so they train side by side.
            train = partial(train_critic, settings, network, scaling, rates)
            taken = jax.tree.map(lambda x: x[chosen], critics)
            trained, opinions, found = lanes.map(train, taken, batches)
            critics = jax.tree.map(lambda x, new: x.at[chosen].set(new), critics, trained)
            if settings.has_actor:
                follow = partial(train_actor, settings, network, terms, scaling, rates)
                actor, of_actor = jax.lax.scan(follow, actor, (batches, opinions))
                found |= of_actor
            return Learner(actor, critics), found

        batches = jax.tree.map(lambda x: x.reshape(*drawn.shape, -1, *x.shape[1:]), samples)
        learner, found = jax.lax.scan(one_pass, learner, (drawn, batches))
        means = jnp.stack([found[name].mean() for name in statistic_names(settings, terms)])
        trainees = (learner.actor, *learner.critics)
        is_sound = jnp.stack([jnp.isfinite(each.weights).all() for each in trainees]).all()
        return learner, jnp.where(is_sound, means, jnp.nan)

    return jax.jit(learning_round)


@cache
def compiled_ratings(network: Architecture, has_actor: bool) -> Callable[..., Values]:
    """By the actor, or for each state by the critic that it is given."""

    def by_critics(weights: Weights, scaling: Scaling, stacks: Any, critics: Array) -> Values:
        alone = jax.tree.map(lambda stack: stack[:, None], stacks)
        return jax.vmap(network, (0, None, 0))(weights[critics], scaling, alone)[:, 0]

    return jax.jit(network.__call__ if has_actor else by_critics)
