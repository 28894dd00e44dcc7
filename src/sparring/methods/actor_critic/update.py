"""The compiled half of A2C and PPO: their loss, and all the learning from one rollout."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from sparring.learning import policy_gradient
from sparring.learning.distributions import barrier
from sparring.learning.experience.frames import Stacks
from sparring.learning.experience.rollouts import Rollout
from sparring.learning.optimiser import Adam, Weights
from sparring.learning.q_learning import PerSample, Values
from sparring.methods import updates
from sparring.methods.actor_critic.settings import ActorCriticSettings, PPOSettings
from sparring.methods.terms.protocol import Kept, Terms
from sparring.methods.updates import Context, Stats, Vector
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import Scaling
from sparring.runtime.team import ALONE, Team


class Trained(NamedTuple):
    weights: Weights
    adam: Any
    gradient: Weights  # the latest, for histograms


class Batch(NamedTuple):
    moves: Any  # as `Moves`
    log_prob: PerSample  # of each move when it was played
    advantage: PerSample
    target: PerSample  # for the value
    labels: dict[str, Any]


class Objective(NamedTuple):
    """A loss, with the rates that it reads and the stats that it adds to the surrogate's."""

    loss: Callable[[Weights, Context, Batch, Array], tuple[Array, Stats]]
    rates: tuple[str, ...] = ()
    stats: tuple[str, ...] = ()


def actor_critic_loss(
    weights: Weights, context: Context[ActorCriticSettings], batch: Batch, update: Array
) -> tuple[Array, Stats]:
    network = context.network
    logits, value = network.heads(weights, network.encode(context.scaling, batch.moves.observation))
    loss, stats = surrogate(logits, value, context, batch)
    if not context.settings.barrier.is_always(0):
        loss += context.rates["barrier"] * barrier(logits, batch.moves.mask).mean()
    loss, of_terms = context.with_terms(loss, weights, logits, batch, update)
    return loss, stats | of_terms


USUAL_OBJECTIVE = Objective(actor_critic_loss, ("barrier",))


def surrogate(
    logits: Values, value: PerSample, context: Context[ActorCriticSettings], batch: Batch
) -> tuple[Array, Stats]:
    """Return the loss of the policy and the value, less the bonus for entropy."""
    settings, rates, (_, mask, action) = context.settings, context.rates, batch.moves
    change = policy_gradient.log_prob(logits, mask, action) - batch.log_prob
    stats = {
        "value": value.mean(),
        "value_loss": jnp.square(value - batch.target).mean() / 2,
        "entropy": policy_gradient.entropy(logits, mask).mean(),
    }
    gain = change * batch.advantage
    if isinstance(settings, PPOSettings):
        ratio = jnp.exp(change)
        gain = policy_gradient.clipped_gain(ratio, batch.advantage, rates["clip"])
        stats["clipped"] = (abs(ratio - 1) > rates["clip"]).mean()
        stats["divergence"] = (ratio - 1 - change).mean()
    loss = rates["value_weight"] * stats["value_loss"] - gain.mean()
    return loss - rates["entropy"] * stats["entropy"], stats


def batch_of(
    settings: ActorCriticSettings, rollout: Any, last_values: PerSample, team: Team = ALONE
) -> Batch:
    """Put a rollout's moves in one row, with what each turned out to be worth."""
    logits, values = rollout.outputs[..., :-1], rollout.outputs[..., -1]
    known = rollout.reward, values, rollout.not_done, last_values, settings.gamma
    advantage = policy_gradient.advantages(*known, settings.gae_lambda)
    target = advantage + values
    if settings.value_lambda is not None:
        target = policy_gradient.advantages(*known, settings.value_lambda) + values
    if settings.normalise_advantages and advantage.size * team.size > 1:
        advantage -= team.mean(advantage.mean())
        advantage /= jnp.sqrt(team.mean(jnp.square(advantage).mean())) + 1e-8
    moves = rollout.moves
    log_prob = jax.vmap(policy_gradient.log_prob)(logits, moves.mask, moves.action)
    batch = Batch(moves, log_prob, advantage, target, rollout.labels)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), batch)


def minibatch_of(whole: Batch, rows: Int[Array, "..."], not_done: Any) -> Batch:
    """Pick moves. Where `rows` are [steps, stretches], say which follow on from the one before."""
    batch = jax.tree.map(lambda x: x[rows.ravel()], whole)
    if rows.ndim == 1:
        return batch
    follows = jnp.pad(not_done.ravel()[rows[:-1]], [(1, 0), (0, 0)])
    moves = batch.moves._replace(observation=(*batch.moves.observation, follows))
    return batch._replace(moves=moves)


def rate_names(settings: ActorCriticSettings, objective: Objective) -> tuple[str, ...]:
    of_ppo = ("clip",) if isinstance(settings, PPOSettings) else ()
    return ("entropy", "value_weight", *of_ppo, *objective.rates)


def stat_names(settings: ActorCriticSettings, objective: Objective) -> tuple[str, ...]:
    of_ppo = ("clipped", "divergence") if isinstance(settings, PPOSettings) else ()
    return ("loss", "value", "value_loss", "entropy", "gradient_norm", *of_ppo, *objective.stats)


@cache
def compiled_update(
    settings: ActorCriticSettings,
    network: Architecture,
    terms: Terms,
    team: Team = ALONE,
    objective: Objective = USUAL_OBJECTIVE,
) -> Callable[..., tuple[Trained, Vector]]:
    shapes = tuple(network.shapes.values()) if settings.optimiser == "muon" else ()
    optimiser = Adam(1e-5, settings.max_grad_norm, settings.weight_decay, shapes)
    loss_and_gradient = jax.value_and_grad(objective.loss, has_aux=True)

    def learn_from_rollout(
        trained: Trained,
        scaling: Scaling,
        rollout: Rollout,
        last_seen: Stacks,
        minibatches: Int[Array, "updates ..."],
        rate_vector: Vector,
        kept: Kept,
    ) -> tuple[Trained, Array]:
        rates = updates.named_rates(rate_names(settings, objective), terms, rate_vector)
        context = Context(settings, network, terms, scaling, rates, kept)
        _, last_values = network.heads(trained.weights, network.encode(scaling, last_seen))
        whole = batch_of(settings, rollout, last_values, team)

        def step(trained: Trained, rows: Array) -> tuple[Trained, Array]:
            batch = minibatch_of(whole, rows, rollout.not_done)
            (loss, stats), gradient = loss_and_gradient(
                trained.weights, context, batch, trained.adam.count
            )
            gradient = team.mean(gradient)
            weights, adam, norm = optimiser.step(
                trained.weights, trained.adam, gradient, rates["learning_rate"]
            )
            weights = context.after_step(weights, rates["learning_rate"])
            stats |= {"loss": loss, "gradient_norm": norm}
            return Trained(weights, adam, gradient), updates.stat_vector(
                stat_names(settings, objective), terms, stats
            )

        trained, stats = jax.lax.scan(step, trained, minibatches)
        return trained, updates.unless_diverged(team.mean(stats.mean(axis=0)), trained.weights)

    return team.compiled(learn_from_rollout, own_arguments=[2, 3, 4])


@cache
def compiled_outputs(network: Architecture) -> Callable[..., Any]:
    """Compile a function that gives logits, value and any new state, in one array for speed."""

    def outputs(weights: Weights, scaling: Scaling, stacks: Stacks) -> Array:
        encoded = network.encode(scaling, stacks)
        return jnp.column_stack(
            [*network.heads(weights, encoded), network.next_state(weights, encoded)]
        )

    return jax.jit(outputs)
