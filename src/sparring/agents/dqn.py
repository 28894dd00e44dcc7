"""Deep Q-learning (Mnih et al. 2015), over legal actions only."""

from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float32

from sparring.agents.dqn_settings import DQNSettings
from sparring.base.archive import State
from sparring.base.errors import SparringError
from sparring.base.runtime import require_memory
from sparring.base.seeds import stream
from sparring.base.settings import Table
from sparring.games.protocol import Actions, GameSpec, Indices, Masks
from sparring.games.spaces import Observations
from sparring.learning import q_learning
from sparring.learning.exploration import explore
from sparring.learning.inputs import FrameMemory, LeafScaling, Scaling
from sparring.learning.networks import Architecture, Weights
from sparring.learning.replay import Moves, Outcomes, Replay
from sparring.learning.replay_links import ReturnRule
from sparring.policies.policy import Policy, compiled

_ADAM = optax.scale_by_adam()
_RATES = ("learning_rate", "target_rate", "alpha", "anchor", "monte_carlo")
_STATISTICS = ("loss", "value", "gradient_norm")


class Learner(NamedTuple):
    """All that an update changes."""

    online: Weights
    target: Weights
    adam: Any
    gradient: Weights  # the latest, for histograms


class Batch(NamedTuple):
    moves: Moves
    outcomes: Outcomes
    episode_outcomes: Outcomes | None  # for the extra Monte Carlo loss


def dqn_loss(
    settings: DQNSettings,
    network: Architecture,
    online: Weights,
    target: Weights,
    scaling: Scaling,
    batch: Batch,
    rates: dict[str, Array],
) -> tuple[Array, Array]:
    """The loss, and the mean value of the actions taken."""
    moves = batch.moves
    delta = settings.huber_delta if settings.loss == "huber" else None
    values = network(online, scaling, moves.observation)
    value = q_learning.taken(values, moves.action)
    old_values = network(target, scaling, moves.observation)  # compiled away when unused

    def loss_toward(outcomes: Outcomes) -> Array:
        next_values = preferences = network(target, scaling, outcomes.observation)
        if settings.double:
            preferences = network(jax.lax.stop_gradient(online), scaling, outcomes.observation)
        goal = q_learning.bootstrapped_target(
            outcomes.reward, outcomes.discount, next_values, outcomes.mask, preferences
        )
        if not settings.alpha.is_always(1):
            old_value = q_learning.taken(old_values, moves.action)
            goal = q_learning.stepped_target(goal, old_value, rates["alpha"])
        return q_learning.regression_loss(jnp.where(outcomes.known, value - goal, 0), delta)

    losses = loss_toward(batch.outcomes)
    if batch.episode_outcomes is not None:
        losses += rates["monte_carlo"] * loss_toward(batch.episode_outcomes)
    if not settings.anchor.is_always(0):
        drift = q_learning.anchoring_loss(values, old_values, moves.action, moves.mask, delta)
        losses += rates["anchor"] * drift
    assert losses.shape == moves.action.shape
    return losses.mean(), value.mean()


@cache
def _compiled_round(settings: DQNSettings, network: Architecture) -> Any:
    """Several updates in one call, which pays Python's overhead once."""

    def learning_round(
        learner: Learner, scaling: Scaling, samples: Batch, rate_vector: Float32[Array, " rates"]
    ) -> tuple[Learner, Float32[Array, " statistics"]]:
        rates = dict(zip(_RATES, rate_vector, strict=True))

        def update(learner: Learner, batch: Batch) -> tuple[Learner, Array]:
            (loss, value), gradient = jax.value_and_grad(dqn_loss, argnums=2, has_aux=True)(
                settings, network, learner.online, learner.target, scaling, batch, rates
            )
            norm = jnp.linalg.norm(gradient)
            clipped = gradient * jnp.minimum(1, settings.max_grad_norm / norm)
            direction, adam = _ADAM.update(clipped, learner.adam)
            online = learner.online - rates["learning_rate"] * direction
            if settings.target_update == "soft":
                target = optax.incremental_update(online, learner.target, rates["target_rate"])
            else:
                target = jnp.where(adam.count % settings.target_every == 0, online, learner.target)
            return Learner(online, target, adam, gradient), jnp.stack([loss, value, norm])

        batches = jax.tree.map(lambda x: x.reshape(settings.updates, -1, *x.shape[1:]), samples)
        learner, statistics = jax.lax.scan(update, learner, batches)
        is_sound = jnp.isfinite(learner.online).all()
        return learner, jnp.where(is_sound, statistics.mean(axis=0), jnp.nan)

    return jax.jit(learning_round)


class DQN:
    _learner: Learner
    _scaling: Scaling

    def __init__(
        self,
        settings: DQNSettings,
        spec: GameSpec,
        scaling: Scaling,
        streams: int,
        horizon: int,
        seed: int,
    ) -> None:
        self.settings = settings
        self._network = Architecture(spec, settings.network, settings.frames)
        _require_room_to_learn(settings, self._network)
        low, high = settings.reward_range
        every_component = np.ones(len(spec.reward_components))
        self._rule = ReturnRule(settings.gamma, every_component, low, high, settings.reward_scale)
        whole_episodes = settings.n_steps == "episode" or not settings.monte_carlo.is_always(0)
        episode_rule = self._rule if whole_episodes else None
        self.replay = Replay(spec, streams, settings.replay_size, settings.frames, episode_rule)

        self._horizon = horizon
        self._rng = stream(seed, "agent")
        self._memory = FrameMemory(spec, streams, settings.frames)
        self._opening_moves_left = np.zeros(streams, np.int64)
        self._rate_actions = compiled(self._network)
        self._learning_round = _compiled_round(settings, self._network)
        weights = self._network.initial_weights(stream(seed, "weights"))
        self._begin_with(weights, weights, scaling)
        self._rounds = 0
        self._latest_statistics: Array | None = None  # perhaps still being computed
        self._statistics_sum, self._rounds_summed = np.zeros(len(_STATISTICS)), 0

    def act(self, streams: Indices, observations: Observations, masks: Masks, step: int) -> Actions:
        stacks = self._memory.push(streams, observations)
        ratings = np.asarray(self._rate_actions(self._learner.online, self._scaling, stacks))
        epsilon: Any = self.settings.epsilon.at(step, self._horizon)
        if self.settings.opening_moves:
            epsilon = np.where(self._opening_moves_left[streams] > 0, 1, epsilon)
            self._opening_moves_left[streams] -= 1
        noise = self.settings.noise.at(step, self._horizon)
        return explore(self._rng, ratings, masks, epsilon, noise)

    def begin_episodes(self, streams: Indices) -> None:
        self._memory.forget(streams)
        if most := self.settings.opening_moves:
            self._opening_moves_left[streams] = self._rng.integers(most + 1, size=len(streams))

    def learn(self, step: int) -> None:
        while self._rounds < (step - self.settings.warmup) // self.settings.learn_every:
            self._rounds += 1
            if samples := self._sample():
                self._finish_learning()
                rates = [getattr(self.settings, name).at(step, self._horizon) for name in _RATES]
                self._learner, self._latest_statistics = self._learning_round(
                    self._learner, self._scaling, samples, np.array(rates, np.float32)
                )

    def _sample(self) -> Batch | None:
        settings, replay = self.settings, self.replay
        count = settings.updates * settings.batch_size
        rows = replay.sample(self._rng, count, ended=settings.n_steps == "episode")
        if rows is None:
            return None
        if settings.n_steps == "episode":
            outcomes = replay.episode_outcomes(rows)
        else:
            outcomes = replay.n_step_outcomes(rows, self._rule, settings.n_steps)
        extra = None if settings.monte_carlo.is_always(0) else replay.episode_outcomes(rows)
        return Batch(replay.moves(rows), outcomes, extra)

    def _finish_learning(self) -> None:
        """Wait for the round in flight. Nothing may be saved before it is known to be sound."""
        if self._latest_statistics is None:
            return
        statistics = np.asarray(self._latest_statistics)
        if not np.isfinite(statistics).all():
            raise SparringError(
                "The loss or its gradient became NaN or infinite. Try a lower "
                "agent.learning_rate or agent.reward_scale."
            )
        self._latest_statistics = None
        self._statistics_sum += statistics
        self._rounds_summed += 1

    def take_metrics(self, step: int) -> dict[str, float]:
        self._finish_learning()
        rates = ("epsilon", "learning_rate")
        metrics = {name: getattr(self.settings, name).at(step, self._horizon) for name in rates}
        metrics["updates"] = int(self._learner.adam.count)
        if self._rounds_summed:
            means = self._statistics_sum / self._rounds_summed
            metrics |= dict(zip(_STATISTICS, means.tolist(), strict=True))
            metrics["value"] /= self.settings.reward_scale
        self._statistics_sum[:], self._rounds_summed = 0, 0
        return metrics

    def histograms(self) -> dict[str, np.ndarray]:
        vectors = {"weights": self._learner.online, "gradients": self._learner.gradient}
        return {
            f"{kind}/{name}": array
            for kind, vector in vectors.items()
            for name, array in self._network.split(vector).items()
        }

    def policy(self, game: Table, step: int) -> Policy:
        self._finish_learning()
        weights, scaling = jax.device_get((self._learner.online, self._scaling))
        return Policy(self._network, weights, scaling, self.settings.reward_scale, game, step)

    def start_from(self, policy: Policy, earlier: State | None) -> None:
        if earlier is None:
            self._begin_with(policy.weights, policy.weights, policy.scaling)
        else:
            self._begin_with(earlier["online"], earlier["target"], policy.scaling)

    def _begin_with(self, online: Weights, target: Weights, scaling: Scaling) -> None:
        zeros = np.zeros_like(online)
        adam = optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros)
        self._learner, self._scaling = jax.device_put(
            (Learner(online, target, adam, zeros), scaling)
        )

    def state(self) -> State:
        self._finish_learning()
        learner, scaling = jax.device_get((self._learner, self._scaling))
        return {
            **learner._asdict(),
            "scaling": scaling,
            "replay": self.replay.state(),
            "rng": self._rng.bit_generator.state,
            "memory": self._memory.arrays(),
            "opening_moves_left": self._opening_moves_left,
            "rounds": self._rounds,
            "statistics_sum": self._statistics_sum,
            "rounds_summed": self._rounds_summed,
        }

    def restore(self, state: State) -> None:
        adam = optax.ScaleByAdamState(*state["adam"])
        learner = Learner(state["online"], state["target"], adam, state["gradient"])
        scaling = tuple(LeafScaling(*leaf) for leaf in state["scaling"])
        self._learner, self._scaling = jax.device_put((learner, scaling))
        self.replay.restore(state["replay"])
        self._rng.bit_generator.state = state["rng"]
        for array, saved in zip(self._memory.arrays(), state["memory"], strict=True):
            array[...] = saved
        self._opening_moves_left[:] = state["opening_moves_left"]
        self._statistics_sum[:] = state["statistics_sum"]
        self._rounds, self._rounds_summed = state["rounds"], state["rounds_summed"]


def _require_room_to_learn(settings: DQNSettings, network: Architecture) -> None:
    # Rough: a dozen copies of the weights, and two float32 states for each sample of a round.
    inputs = settings.frames * sum(leaf.inputs for leaf in network.spec.leaves)
    samples = settings.updates * settings.batch_size
    require_memory(
        4 * (12 * network.size + 2 * samples * (inputs + network.spec.actions)),
        f"Learning {network.size:,} weights from {samples:,} samples at a time",
        "Lower agent.network.hidden, agent.batch_size or agent.updates.",
    )
