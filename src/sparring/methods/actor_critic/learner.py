"""A2C (Mnih et al. 2016) and PPO (Schulman et al. 2017), over legal actions only."""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np
import optax
from jaxtyping import Float32, Int64

from sparring.base.archive import State
from sparring.base.memory import require_memory
from sparring.base.seeds import stream
from sparring.base.settings import Table
from sparring.base.team import ALONE, Team
from sparring.games.protocol import Actions, GameSpec, Indices, Masks, Turn
from sparring.learning.experience.rollouts import Played, Rollout
from sparring.learning.exploration import Ratings, sample_softmax
from sparring.learning.schedules import Clock, Timetable
from sparring.methods.actor_critic.settings import ActorCriticSettings, PPOSettings
from sparring.methods.actor_critic.update import (
    Learner,
    compiled_ratings,
    compiled_update,
    rate_names,
    statistic_names,
)
from sparring.methods.rounds import Reports
from sparring.methods.terms.protocol import LossTerm
from sparring.models.encoders import LeafScaling, Scaling, Stacks, in_few_sizes
from sparring.models.kinds import Actor, NetworkArrays
from sparring.models.networks import Architecture, Weights
from sparring.models.own_networks import architecture_for
from sparring.models.policy import Policy


class ActorCritic:
    _learner: Learner
    _scaling: Scaling

    def __init__(
        self,
        settings: ActorCriticSettings,
        spec: GameSpec,
        scaling: Scaling,
        streams: int,
        seed: int,
        terms: Sequence[LossTerm] = (),
        team: Team = ALONE,
    ) -> None:
        self.settings, self._games = settings, streams
        self.learning_rate: Timetable = settings.learning_rate
        self._network = architecture_for(spec, settings.network, settings.frames)
        _require_room_to_learn(settings, self._network, streams)
        self.experience = Rollout(settings, spec, streams, terms, self.values)
        self._rng = stream(seed, team.own("agent"))
        self._rate_actions = compiled_ratings(self._network)
        losses = self.experience.terms.losses
        self._learn_from_rollout = compiled_update(settings, self._network, losses, team)
        self._reports = Reports(statistic_names(settings, losses), settings.reward_scale)
        self._begin_with(self._network.initial_weights(stream(seed, "weights")), scaling)

    def act(self, streams: Indices, turn: Turn, now: Clock) -> Actions:
        rollout = self.experience
        stacks = rollout.memory.push(streams, turn.observation)
        if rollout.is_full:
            self.learn_from(rollout.played, stacks, now)
            rollout.length = 0
        ratings = self.ratings(stacks)
        rollout.note(stacks, ratings)
        return self.explore(ratings, turn.mask)

    def explore(self, ratings: Ratings, mask: Masks) -> Actions:
        return sample_softmax(self._rng, ratings, mask)

    def begin_episodes(self, streams: Indices) -> None:
        self.experience.begin_episodes(streams)

    def learn(self, now: Clock) -> None:
        """Each move must come from the updated policy, so it is `act` that learns."""

    def learn_from(self, played: Played, last_seen: Stacks, now: Clock) -> None:
        terms = self.experience.terms
        others = (getattr(self.settings, name) for name in rate_names(self.settings)[1:])
        rates = [schedule.at(*now) for schedule in (self.learning_rate, *others)]
        rate_vector = np.array([*rates, *terms.weights_at(now).values()], np.float32)
        minibatches = self._minibatches(played.reward.size)
        self._learner, statistics = self._learn_from_rollout(
            self._learner,
            self._scaling,
            played,
            last_seen,
            minibatches,
            rate_vector,
            terms.kept(),
        )
        self._reports.started(statistics)
        self._reports.finish()

    def _minibatches(self, moves: int) -> Int64[np.ndarray, "steps batch"]:
        settings = self.settings
        if not isinstance(settings, PPOSettings):
            return np.arange(moves)[None]
        size = moves // settings.minibatches
        orders = [self._rng.permutation(moves) for _ in range(settings.epochs)]
        return np.stack(orders)[:, : size * settings.minibatches].reshape(-1, size)

    def ratings(self, stacks: Stacks) -> Ratings:
        rate = partial(self._rate_actions, self._learner.weights, self._scaling)
        return in_few_sizes(rate, self._games, stacks)

    def values(self, stacks: Stacks) -> Float32[np.ndarray, " some"]:
        # As a whole batch, which is compiled already.
        count = len(stacks[0])
        rows = np.resize(np.arange(count), max(count, self._games))
        ratings = self.ratings(tuple(stack[rows] for stack in stacks))[:count]
        return ratings.mean(axis=-1)  # see `policy_gradient.state_value`

    def take_metrics(self, now: Clock) -> dict[str, float]:
        weights = self.experience.terms.weights_at(now)
        return {
            "learning_rate": self.learning_rate.at(*now),
            **{f"{name}_weight": weight for name, weight in weights.items()},
            "updates": int(self._learner.adam.count),
            **self._reports.take_means(),
        }

    def histograms(self) -> dict[str, np.ndarray]:
        vectors = {"weights": self._learner.weights, "gradients": self._learner.gradient}
        return {
            f"{kind}/{name}": array
            for kind, vector in vectors.items()
            for name, array in self._network.split(vector).items()
        }

    def policy(self, game: Table, step: int) -> Policy:
        arrays = NetworkArrays(*jax.device_get((self._learner.weights, self._scaling)))
        return Policy(Actor(self._network), arrays, game, step)

    def start_from(self, policy: Policy, earlier: State | None) -> None:
        self._begin_with(*(policy.members or [policy])[0].arrays)

    def _begin_with(self, weights: Weights, scaling: Scaling) -> None:
        zeros = np.zeros_like(weights)
        adam = optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros)
        self._learner, self._scaling = jax.device_put((Learner(weights, adam, zeros), scaling))

    def state(self) -> State:
        learner, scaling = jax.device_get((self._learner, self._scaling))
        return {
            **learner._asdict(),
            **self._reports.state(),
            **self.experience.state(),
            "scaling": scaling,
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        adam = optax.ScaleByAdamState(*state["adam"])
        learner = Learner(state["weights"], adam, state["gradient"])
        scaling = tuple(LeafScaling(*leaf) for leaf in state["scaling"])
        self._learner, self._scaling = jax.device_put((learner, scaling))
        self._reports.restore(state)
        self.experience.restore(state)
        self._rng.bit_generator.state = state["rng"]


def _require_room_to_learn(
    settings: ActorCriticSettings, network: Architecture, streams: int
) -> None:
    # Rough: ten copies of the weights, and three float32 states for each move of a rollout.
    moves = settings.rollout_steps * streams
    inputs = settings.frames * sum(leaf.inputs for leaf in network.spec.leaves)
    require_memory(
        4 * (10 * network.size + 3 * moves * (inputs + network.spec.actions)),
        f"Learning {network.size:,} weights from {moves:,} moves at a time",
        "Lower agent.rollout_steps, parallel_games or agent.network.hidden.",
    )
