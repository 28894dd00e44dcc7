"""Deep Q-learning (Mnih et al. 2015), over legal actions only."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from sparring.base.archive import State
from sparring.base.memory import require_memory
from sparring.base.seeds import stream
from sparring.base.settings import Table
from sparring.base.team import ALONE, Team
from sparring.games.protocol import Actions, GameSpec, Indices, Masks, Turn
from sparring.learning.experience.replay_links import ReturnRule
from sparring.learning.experience.replay_sampling import ErrorSampler, RewardSampler, Sampler
from sparring.learning.experience.streams import OWNER, Experience, Share, return_rule
from sparring.learning.exploration import Ratings, explore
from sparring.learning.schedules import Clock, Timetable
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.dqn.update import (
    RATES,
    Batch,
    Learner,
    compiled_ratings,
    compiled_round,
    statistic_names,
)
from sparring.methods.rounds import Rounds
from sparring.methods.terms.protocol import LossTerm
from sparring.models.encoders import LeafScaling, Scaling, Stacks, in_few_sizes
from sparring.models.kinds import Ensemble, NetworkArrays, QNetwork
from sparring.models.networks import Architecture, Weights
from sparring.models.own_networks import architecture_for
from sparring.models.policy import Policy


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
        seed: int,
        terms: Sequence[LossTerm] = (),
        share: Share | None = None,
        team: Team = ALONE,
    ) -> None:
        self.settings, self._team = settings, team
        self.learning_rate: Timetable = settings.learning_rate
        self._network = architecture_for(spec, settings.network, settings.frames)
        _require_room_to_learn(settings, self._network)
        self._rule = return_rule(settings, spec)
        whole_episodes = settings.n_steps == "episode" or not settings.monte_carlo.is_always(0)
        episode_rule = self._rule if whole_episodes else None
        self._sampler = _sampler_for(settings, self._rule)
        self._share, self._games = share, streams // spec.seats
        if share:
            self.experience, self._rule = (
                share.experience,
                self._rule._replace(weights=share.objective),
            )
        else:
            self.experience = Experience(
                settings, spec, streams, terms, episode_rule, self._sampler
            )

        self._rng = stream(seed, team.own("agent"))
        self._opening_moves_left = np.zeros(streams, np.int64)
        self._rate_actions = compiled_ratings(self._network, settings.members)
        losses = self.experience.terms.losses
        self._learning_round = compiled_round(settings, self._network, losses, team)
        rng = stream(seed, "weights")
        weights = np.stack([self._network.initial_weights(rng) for _ in range(settings.members)])
        self._begin_with(weights, weights, scaling)
        self._rounds = Rounds(settings, statistic_names(losses))
        self._errors: tuple[Indices, Any] | None = None  # the latest round's rows and TD errors

    def act(self, streams: Indices, turn: Turn, now: Clock) -> Actions:
        stacks = self.experience.memory.push(streams, turn.observation)
        if (members := self.settings.members) > 1:
            by_each = np.asarray(self._rate_actions(self._learner.online, self._scaling, stacks))
            ratings = by_each[streams % members, np.arange(len(streams))]
        else:
            ratings = self.ratings(stacks)
        # Always before the next move is recorded, so that saving in between changes no priority.
        self._finish_learning()
        return self.explore(streams, ratings, turn.mask, now, turn.stuck)

    def ratings(self, stacks: Stacks) -> Ratings:
        rate = partial(self._rate_actions, self._learner.online, self._scaling)
        return in_few_sizes(rate, self._games, stacks)

    def explore(
        self, streams: Indices, ratings: Ratings, mask: Masks, now: Clock, stuck: Any = np.False_
    ) -> Actions:
        settings = self.settings
        epsilon: Any = settings.epsilon.at(*now)
        noise: Any = settings.noise.at(*now)
        if settings.opening_moves:
            epsilon = np.where(self._opening_moves_left[streams] > 0, 1, epsilon)
            self._opening_moves_left[streams] -= 1
        if stuck.any():
            epsilon = np.maximum(epsilon, stuck * settings.stuck_epsilon)
            noise = np.maximum(noise, stuck * settings.stuck_noise)
        return explore(self._rng, ratings, mask, epsilon, noise)

    def begin_episodes(self, streams: Indices) -> None:
        if not self._share:
            self.experience.begin_episodes(streams)
        if most := self.settings.opening_moves:
            self._opening_moves_left[streams] = self._rng.integers(most + 1, size=len(streams))

    def learn(self, now: Clock) -> None:
        settings = self.settings
        while self._rounds.take_one_due(now.step):
            count = settings.updates * settings.members * settings.batch_size
            rows = self.experience.replay.sample(
                self._rng, count, ended=settings.n_steps == "episode" and not self._share
            )
            if not self._team.all(rows is not None) or rows is None:
                continue
            samples = self._batch_of(rows, now)
            self._finish_learning()
            schedules = vars(settings) | {"learning_rate": self.learning_rate}
            rates = [schedules[name].at(*now) for name in RATES]
            rates += self.experience.terms.weights_at(now).values()
            kept = self.experience.terms.kept()
            self._learner, statistics, errors = self._learning_round(
                self._learner, self._scaling, samples, np.array(rates, np.float32), kept
            )
            self._rounds.started(statistics)
            self._errors = rows, errors

    def _batch_of(self, rows: Indices, now: Clock) -> Batch:
        settings, replay = self.settings, self.experience.replay
        if self._share:
            return self._shared_batch_of(rows, self._share.owner)
        if settings.n_steps == "episode":
            outcomes = replay.episode_outcomes(rows)
        else:
            outcomes = replay.n_step_outcomes(rows, self._rule, settings.n_steps)
        extra = None if settings.monte_carlo.is_always(0) else replay.episode_outcomes(rows)
        importance = None
        if isinstance(self._sampler, ErrorSampler):
            importance = self._sampler.importance(rows, settings.importance.at(*now))
        return Batch(replay.moves(rows), outcomes, extra, importance, replay.columns_at(rows))

    def _shared_batch_of(self, rows: Indices, owner: int) -> Batch:
        """A longer return follows the mover's later choices, so others' moves get only one step."""
        settings, replay = self.settings, self.experience.replay
        is_own = replay.columns_at(rows)[OWNER] == owner
        n_steps = replay.capacity if settings.n_steps == "episode" else settings.n_steps
        outcomes, extra = (
            replay.n_step_outcomes(rows, self._rule, np.where(is_own, n_steps, 1)),
            None,
        )
        if not settings.monte_carlo.is_always(0):
            to_the_end = np.where(is_own, replay.capacity, 1)
            extra = replay.n_step_outcomes(rows, self._rule, to_the_end)._replace(known=is_own)
        return Batch(replay.moves(rows), outcomes, extra)

    def _finish_learning(self) -> None:
        self._rounds.finish()
        if self._errors and isinstance(self._sampler, ErrorSampler):
            rows, errors = self._errors
            self._sampler.set_errors(rows, np.asarray(errors).ravel())
        self._errors = None

    def take_metrics(self, now: Clock) -> dict[str, float]:
        self._finish_learning()
        metrics = {"epsilon": self.settings.epsilon.at(*now)}
        metrics["learning_rate"] = self.learning_rate.at(*now)
        metrics |= {
            f"{name}_weight": w for name, w in self.experience.terms.weights_at(now).items()
        }
        metrics["updates"] = int(np.max(np.asarray(self._learner.adam.count)))
        return metrics | self._rounds.take_means()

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
            **self._rounds.state(),
            **({} if self._share else self.experience.state()),
            "scaling": scaling,
            "rng": self._rng.bit_generator.state,
            "opening_moves_left": self._opening_moves_left,
        }

    def restore(self, state: State) -> None:
        adam = optax.ScaleByAdamState(*state["adam"])
        learner = Learner(state["online"], state["target"], adam, state["gradient"])
        scaling = tuple(LeafScaling(*leaf) for leaf in state["scaling"])
        self._learner, self._scaling = jax.device_put((learner, scaling))
        self._rounds.restore(state)
        if not self._share:
            self.experience.restore(state)
        self._rng.bit_generator.state = state["rng"]
        self._opening_moves_left[:] = state["opening_moves_left"]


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
