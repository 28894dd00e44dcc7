"""The compiled half of BDPI: one learning round."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from sparring.learning import pursuit, q_learning
from sparring.learning.distributions import divergence, legal_softmax
from sparring.learning.experience.replay import Outcomes
from sparring.learning.experience.streams import Moves
from sparring.learning.lanes import Lanes
from sparring.learning.optimiser import Adam, Weights
from sparring.learning.q_learning import Values
from sparring.methods import updates
from sparring.methods.bdpi.settings import BDPISettings
from sparring.methods.terms.protocol import Kept, Terms
from sparring.methods.updates import Context, Stats, Vector
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import Scaling
from sparring.runtime.team import ALONE, Team

RATES = ("critic_rate", "actor_rate", "actor_learning_rate")


class Trainee(NamedTuple):
    """A network's weights, with an optimiser of its own."""

    weights: Weights
    adam: Any


class Critic(NamedTuple):
    a: Trainee
    b: Trainee


class Trained(NamedTuple):
    actor: Trainee
    critics: Critic  # each array has the critics as its first axis


class Batch(NamedTuple):
    moves: Moves
    outcomes: Outcomes
    labels: dict[str, Any]


def _fit(
    trainee: Trainee,
    loss: Callable[..., Any],
    rate: Array,
    epochs: int,
    adam: Adam,
    team: Team,
    after_step: Callable[[Weights, Array], Weights] = lambda weights, rate: weights,
) -> tuple[Trainee, Stats]:
    """Take full-batch steps of Adam. The stats are from before the last one."""

    def epoch(trainee: Trainee, _: None) -> tuple[Trainee, Stats]:
        gradient, stats = jax.grad(loss, has_aux=True)(trainee.weights)
        weights, state, _norm = adam.step(*trainee, team.mean(gradient), rate)
        return Trainee(after_step(weights, rate), state), stats

    trainee, stats = jax.lax.scan(epoch, trainee, length=epochs)
    return trainee, jax.tree.map(lambda each: each[-1], stats)


def train_critic(
    context: Context[BDPISettings], team: Team, critic: Critic, batch: Batch
) -> tuple[Critic, Values, Stats]:
    """Train by aggressive clipped double Q-learning, and give the critic's opinion of its batch."""
    (settings, network, _, scaling, rates, _), (moves, outcomes, _) = context, batch
    now = network.encode(scaling, moves.observation)
    later = network.encode(scaling, outcomes.observation)

    def q_loop(critic: Critic, _: None) -> tuple[Critic, tuple[Values, Stats]]:
        preferences = network.forward(critic.a.weights, later)
        cautious = jnp.minimum(preferences, network.forward(critic.b.weights, later))
        goal = q_learning.bootstrapped_target(
            outcomes.reward, outcomes.discount, cautious, outcomes.mask, preferences
        )
        values = network.forward(critic.a.weights, now)
        targets = pursuit.moved_values(values, moves.action, goal, rates["critic_rate"])

        def loss(weights: Weights) -> tuple[Array, Stats]:
            return pursuit.squared_error(network.forward(weights, now), targets, moves.mask), {}

        epochs, adam = settings.critic_epochs, Adam(settings.adam_epsilon)
        fitted, _none = _fit(critic.a, loss, rates["learning_rate"], epochs, adam, team)
        value = q_learning.taken(values, moves.action)
        stats = {"loss": jnp.square(goal - value).mean() / 2, "value": value.mean()}
        return Critic(a=critic.b, b=fitted), (targets, stats)

    critic, (targets, stats) = jax.lax.scan(q_loop, critic, length=settings.q_loops)
    return critic, targets[-1], stats


def train_actor(
    context: Context[BDPISettings], team: Team, actor: Trainee, lesson: tuple[Batch, Values]
) -> tuple[Trainee, Stats]:
    """Take a step of conservative policy iteration, toward one critic's opinion."""
    (settings, network, _, scaling, rates, _), (batch, opinion) = context, lesson
    observation, mask, action = jax.tree.map(jnp.asarray, batch.moves)
    seen = network.encode(scaling, observation)
    probs = legal_softmax(network.forward(actor.weights, seen), mask)
    goal = pursuit.direction(settings.pursuit, opinion, probs, action, mask, settings.temperature)

    def loss(weights: Weights) -> tuple[Array, Stats]:
        logits = network.forward(weights, seen)
        if settings.pursuit == "mimic":  # cross-entropy, less a constant
            total = divergence(goal, logits, mask).mean()
        else:
            targets = probs + rates["actor_rate"] * (goal - probs)
            total = pursuit.squared_error(legal_softmax(logits, mask), targets, mask)
        return context.with_terms(total, weights, logits, batch, actor.adam.count)

    rate, epochs = rates["actor_learning_rate"], settings.actor_epochs
    actor, stats = _fit(actor, loss, rate, epochs, Adam(), team, context.after_step)
    return actor, stats | {"entropy": jax.scipy.special.entr(probs).sum(axis=-1).mean()}


def stat_names(settings: BDPISettings) -> tuple[str, ...]:
    return ("loss", "value", "entropy") if settings.has_actor else ("loss", "value")


@cache
def compiled_round(
    settings: BDPISettings, network: Architecture, terms: Terms, lanes: Lanes, team: Team = ALONE
) -> Callable[..., tuple[Trained, Vector]]:
    def learning_round(
        trained: Trained,
        scaling: Scaling,
        drawn: Int[Array, "passes critics"],
        samples: Batch,
        rate_vector: Vector,
        kept: Kept,
    ) -> tuple[Trained, Array]:
        """Learn from [passes * critics * batch] samples. No critic is drawn twice in one pass."""
        rates = updates.named_rates(RATES, terms, rate_vector)
        context = Context(settings, network, terms, scaling, rates, kept)

        def one_pass(trained: Trained, work: tuple[Array, Batch]) -> tuple[Trained, Stats]:
            (actor, critics), (chosen, batches) = trained, work
            # Critics do not depend on each other or on the actor, so they train side by side.
            train = partial(train_critic, context, team)
            taken = jax.tree.map(lambda x: x[chosen], critics)
            fitted, opinions, found = lanes.map(train, taken, batches)
            critics = jax.tree.map(lambda x, new: x.at[chosen].set(new), critics, fitted)
            if settings.has_actor:
                follow = partial(train_actor, context, team)
                actor, of_actor = jax.lax.scan(follow, actor, (batches, opinions))
                found |= of_actor
            return Trained(actor, critics), found

        batches = jax.tree.map(lambda x: x.reshape(*drawn.shape, -1, *x.shape[1:]), samples)
        trained, found = jax.lax.scan(one_pass, trained, (drawn, batches))
        weights = [each.weights for each in (trained.actor, *trained.critics)]
        means = updates.stat_vector(stat_names(settings), terms, jax.tree.map(jnp.mean, found))
        return trained, updates.unless_diverged(team.mean(means), *weights)

    return jax.jit(learning_round) if team.size == 1 else team.compiled(learning_round, [3])


@cache
def compiled_outputs(network: Architecture, has_actor: bool) -> Callable[..., Values]:
    """Compile a function that runs the actor, or for each state the critic that it is given."""

    def by_critics(weights: Weights, scaling: Scaling, stacks: Any, critics: Array) -> Values:
        alone = jax.tree.map(lambda stack: stack[:, None], stacks)
        return jax.vmap(network, (0, None, 0))(weights[critics], scaling, alone)[:, 0]

    return jax.jit(network.__call__ if has_actor else by_critics)
