"""Deep Q-learning (Mnih et al. 2015), over legal actions only."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import optax

from sparring.agents.dqn_settings import DQNSettings
from sparring.agents.dqn_update import (
    RATES,
    Batch,
    Learner,
    compiled_ratings,
    compiled_round,
    statistic_names,
)
from sparring.agents.loss_terms import LossTerm, LossTerms
from sparring.base.archive import State
from sparring.base.errors import SparringError
from sparring.base.memory import require_memory
from sparring.base.seeds import stream
from sparring.base.settings import Table
from sparring.games.protocol import Actions, GameSpec, Indices, Turn
from sparring.learning.exploration import explore
from sparring.learning.inputs import FrameMemory, LeafScaling, Scaling
from sparring.learning.networks import Architecture, Weights
from sparring.learning.own_networks import architecture_for
from sparring.learning.replay import Replay
from sparring.learning.replay_links import ReturnRule
from sparring.learning.replay_sampling import ErrorSampler, RewardSampler, Sampler
from sparring.policies.models import Ensemble, NetworkArrays, QNetwork
from sparring.policies.policy import Policy


class DQN:
    """One network, or several members that share a replay and take turns at the streams."""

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
        terms: Sequence[LossTerm] = (),
    ) -> None:
        self.settings = settings
        self._network = architecture_for(spec, settings.network, settings.frames)
        _require_room_to_learn(settings, self._network)
        self._terms = LossTerms(terms, horizon)
        low, high = settings.reward_range
        every_component = np.ones(len(spec.reward_components))
        self._rule = ReturnRule(settings.gamma, every_component, low, high, settings.reward_scale)
        whole_episodes = settings.n_steps == "episode" or not settings.monte_carlo.is_always(0)
        self._sampler = _sampler_for(settings, self._rule)
        self.replay = Replay(
            spec,
            streams,
            settings.replay_size,
            settings.frames,
            self._rule if whole_episodes else None,
            self._terms.columns,
            self._sampler,
        )

        self._horizon = horizon
        self._rng = stream(seed, "agent")
        self._memory = FrameMemory(spec, streams, settings.frames)
        self._opening_moves_left = np.zeros(streams, np.int64)
        self._rate_actions = compiled_ratings(self._network, settings.members)
        self._learning_round = compiled_round(settings, self._network, self._terms.losses)
        rng = stream(seed, "weights")
        weights = np.stack([self._network.initial_weights(rng) for _ in range(settings.members)])
        self._begin_with(weights, weights, scaling)
        self._rounds = 0
        self._in_flight: tuple[Indices, Any, Any] | None = None  # rows, statistics and errors
        self._statistic_names = statistic_names(self._terms.losses)
        self._statistics_sum, self._rounds_summed = np.zeros(len(self._statistic_names)), 0

    def act(self, streams: Indices, turn: Turn, step: int) -> Actions:
        settings = self.settings
        stacks = self._memory.push(streams, turn.observation)
        ratings = np.asarray(self._rate_actions(self._learner.online, self._scaling, stacks))
        # Always before the next move is recorded, so that saving in between changes no priority.
        self._finish_learning()
        if settings.members > 1:
            ratings = ratings[streams % settings.members, np.arange(len(streams))]
        epsilon: Any = settings.epsilon.at(step, self._horizon)
        noise: Any = settings.noise.at(step, self._horizon)
        if settings.opening_moves:
            epsilon = np.where(self._opening_moves_left[streams] > 0, 1, epsilon)
            self._opening_moves_left[streams] -= 1
        if turn.stuck.any():
            epsilon = np.maximum(epsilon, turn.stuck * settings.stuck_epsilon)
            noise = np.maximum(noise, turn.stuck * settings.stuck_noise)
        return explore(self._rng, ratings, turn.mask, epsilon, noise)

    def record(self, streams: Indices, turn: Turn, actions: Actions, step: int) -> None:
        slots = self.replay.add(streams, turn.observation, turn.mask, actions)
        self._terms.label(self.replay, slots, streams, (turn.observation, turn.mask), step)

    def begin_episodes(self, streams: Indices) -> None:
        self._memory.forget(streams)
        self._terms.begin_episodes(streams)
        if most := self.settings.opening_moves:
            self._opening_moves_left[streams] = self._rng.integers(most + 1, size=len(streams))

    def learn(self, step: int) -> None:
        settings = self.settings
        while self._rounds < (step - settings.warmup) // settings.learn_every:
            self._rounds += 1
            count = settings.updates * settings.members * settings.batch_size
            rows = self.replay.sample(self._rng, count, ended=settings.n_steps == "episode")
            if rows is None:
                continue
            samples = self._batch_of(rows, step)
            self._finish_learning()
            rates = [getattr(settings, name).at(step, self._horizon) for name in RATES]
            rates += self._terms.weights_at(step).values()
            self._learner, statistics, errors = self._learning_round(
                self._learner, self._scaling, samples, np.array(rates, np.float32)
            )
            self._in_flight = rows, statistics, errors

    def _batch_of(self, rows: Indices, step: int) -> Batch:
        settings, replay = self.settings, self.replay
        if settings.n_steps == "episode":
            outcomes = replay.episode_outcomes(rows)
        else:
            outcomes = replay.n_step_outcomes(rows, self._rule, settings.n_steps)
        extra = None if settings.monte_carlo.is_always(0) else replay.episode_outcomes(rows)
        importance = None
        if isinstance(self._sampler, ErrorSampler):
            importance = self._sampler.importance(rows, settings.importance.at(step, self._horizon))
        return Batch(replay.moves(rows), outcomes, extra, importance, replay.columns_at(rows))

    def _finish_learning(self) -> None:
        """Wait for the round in flight. Nothing may be saved before it is known to be sound."""
        if self._in_flight is None:
            return
        rows, statistics, errors = self._in_flight
        statistics = np.asarray(statistics)
        if not np.isfinite(statistics).all():
            raise SparringError(
                "The loss or its gradient became NaN or infinite. Try a lower "
                "agent.learning_rate or agent.reward_scale."
            )
        self._in_flight = None
        self._statistics_sum += statistics
        self._rounds_summed += 1
        if isinstance(self._sampler, ErrorSampler):
            self._sampler.set_errors(rows, np.asarray(errors).ravel())

    def take_metrics(self, step: int) -> dict[str, float]:
        self._finish_learning()
        rates = ("epsilon", "learning_rate")
        metrics = {name: getattr(self.settings, name).at(step, self._horizon) for name in rates}
        metrics |= {f"{name}_weight": w for name, w in self._terms.weights_at(step).items()}
        metrics["updates"] = int(np.max(np.asarray(self._learner.adam.count)))
        if self._rounds_summed:
            means = self._statistics_sum / self._rounds_summed
            metrics |= dict(zip(self._statistic_names, means.tolist(), strict=True))
            metrics["value"] /= self.settings.reward_scale
        self._statistics_sum[:], self._rounds_summed = 0, 0
        return metrics

    def histograms(self) -> dict[str, np.ndarray]:
        """Of the first member, where there are several."""
        vectors = {"weights": self._learner.online, "gradients": self._learner.gradient}
        return {
            f"{kind}/{name}": array
            for kind, vector in vectors.items()
            for name, array in self._network.split(np.atleast_2d(vector)[0]).items()
        }

    def policy(self, game: Table, step: int) -> Policy:
        self._finish_learning()
        weights, scaling = jax.device_get((self._learner.online, self._scaling))
        model = QNetwork(self._network, self.settings.reward_scale)
        if self.settings.members == 1:
            return Policy(model, NetworkArrays(weights, scaling), game, step)
        ensemble = Ensemble((model,) * self.settings.members, self.settings.combine)
        return Policy(ensemble, tuple(NetworkArrays(own, scaling) for own in weights), game, step)

    def start_from(self, policy: Policy, earlier: State | None) -> None:
        members = [member.arrays for member in policy.members or [policy]]
        weights = np.stack([member.weights for member in members])
        networks = earlier or {"online": weights, "target": weights}
        self._begin_with(networks["online"], networks["target"], members[0].scaling)

    def _begin_with(self, online: Weights, target: Weights, scaling: Scaling) -> None:
        """From weights for each member, or from one set for all."""
        members = (self.settings.members,) if self.settings.members > 1 else ()
        online, target = (np.resize(w, (*members, self._network.size)) for w in (online, target))
        zeros = np.zeros_like(online)
        adam = optax.ScaleByAdamState(np.zeros(members, np.int32), zeros, zeros)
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
            "terms": self._terms.state(),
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
        self._terms.restore(state.get("terms", {}))
        self._rng.bit_generator.state = state["rng"]
        self._memory.restore(state["memory"])
        self._opening_moves_left[:] = state["opening_moves_left"]
        self._statistics_sum[:] = state["statistics_sum"]
        self._rounds, self._rounds_summed = state["rounds"], state["rounds_summed"]


def _sampler_for(settings: DQNSettings, rule: ReturnRule) -> Sampler:
    if settings.sampling == "td-error":
        return ErrorSampler(settings.priority)
    return RewardSampler(rule) if settings.sampling == "reward" else Sampler()


def _require_room_to_learn(settings: DQNSettings, network: Architecture) -> None:
    # Rough: a dozen copies of the weights, and two float32 states for each sample of a round.
    inputs = settings.frames * sum(leaf.inputs for leaf in network.spec.leaves)
    weights = settings.members * network.size
    samples = settings.members * settings.updates * settings.batch_size
    require_memory(
        4 * (12 * weights + 2 * samples * (inputs + network.spec.actions)),
        f"Learning {weights:,} weights from {samples:,} samples at a time",
        "Lower agent.network.hidden, agent.batch_size or agent.updates.",
    )
