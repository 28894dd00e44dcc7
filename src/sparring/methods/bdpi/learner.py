"""Bootstrapped Dual Policy Iteration (Steckelmacher, Plisnier, Roijers and Nowé 2019).

Critics learn the best values off-policy, each from batches of its own. The actor slowly follows
what each would do, so it explores where they disagree.
"""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import optax

from sparring.base.archive import State
from sparring.base.errors import SparringError
from sparring.base.memory import require_memory
from sparring.base.seeds import stream
from sparring.base.settings import Table
from sparring.games.protocol import Actions, GameSpec, Indices, Turn, best_legal
from sparring.learning.experience.streams import Experience, return_rule
from sparring.learning.exploration import explore, sample_softmax
from sparring.learning.lanes import Lanes, one_copy
from sparring.learning.schedules import Clock, Timetable
from sparring.methods.bdpi.settings import BDPISettings
from sparring.methods.bdpi.update import (
    RATES,
    Batch,
    Critic,
    Learner,
    Trainee,
    compiled_ratings,
    compiled_round,
    statistic_names,
)
from sparring.methods.rounds import Rounds
from sparring.methods.terms.protocol import LossTerm
from sparring.models.encoders import LeafScaling, Scaling
from sparring.models.kinds import Actor, Ensemble, NetworkArrays, QNetwork
from sparring.models.networks import Architecture
from sparring.models.own_networks import architecture_for
from sparring.models.policy import Policy

# Samples times weights in a round. Below it, waking a second core costs more than it saves.
_WORK_WORTH_SHARING = 20_000_000


class BDPI:
    _learner: Learner
    _scaling: Scaling

    def __init__(
        self,
        settings: BDPISettings,
        spec: GameSpec,
        scaling: Scaling,
        streams: int,
        seed: int,
        terms: Sequence[LossTerm] = (),
    ) -> None:
        if terms and not settings.has_actor:
            raise SparringError(
                "A teacher or extra loss trains BDPI's actor: set agent.acting=actor."
            )
        self.settings = settings
        self.learning_rate: Timetable = settings.learning_rate
        self._network = architecture_for(spec, settings.network, settings.frames)
        _require_room_to_learn(settings, self._network)
        self.experience = Experience(settings, spec, streams, terms)
        self._rule = return_rule(settings, spec)
        self._rng = stream(seed, "agent")
        self._rate_actions = compiled_ratings(self._network, settings.has_actor)
        losses = self.experience.terms.losses
        self._lanes = _lanes_for(settings, self._network)
        self._learning_round = compiled_round(settings, self._network, losses, self._lanes)
        self._rounds = Rounds(settings, statistic_names(settings, losses))
        # Without an actor: each stream's critic, and how far exploration has decayed.
        self._followed = np.zeros(streams, np.int64)
        self._episodes = -streams  # that have ended: the first ones begin without any ending

        rng = stream(seed, "weights")
        weights = [self._network.initial_weights(rng) for _ in range(1 + 2 * settings.critics)]
        self._begin_with(weights[0], np.stack(weights[1::2]), np.stack(weights[2::2]), scaling)

    def act(self, streams: Indices, turn: Turn, now: Clock) -> Actions:
        (actor, critics), mask = self._learner, turn.mask
        acting = actor if self.settings.has_actor else critics.a
        network = one_copy(acting.weights), self._scaling
        stacks = self.experience.memory.push(streams, turn.observation)
        if self.settings.has_actor:
            ratings = self._rate_actions(*network, stacks)
            return sample_softmax(self._rng, np.asarray(ratings), mask)
        followed = self._followed[streams]
        values = np.asarray(self._rate_actions(*network, stacks, followed))
        if self.settings.acting == "epsilon-greedy":
            return explore(self._rng, values, mask, self._exploration(), noise=0)
        # The Gumbel-max trick, in a form that holds at a temperature of 0.
        return best_legal(values + self._exploration() * self._rng.gumbel(size=mask.shape), mask)

    def _exploration(self) -> float:
        settings = self.settings
        first = settings.epsilon if settings.acting == "epsilon-greedy" else settings.temperature
        return first * settings.decay**self._episodes

    def begin_episodes(self, streams: Indices) -> None:
        self.experience.begin_episodes(streams)
        self._followed[streams] = self._rng.integers(self.settings.critics, size=len(streams))
        self._episodes += len(streams)

    def learn(self, now: Clock) -> None:
        settings, replay, rng = self.settings, self.experience.replay, self._rng
        width = min(settings.loops, settings.critics)
        while self._rounds.take_one_due(now.step):
            rows = replay.sample(rng, settings.loops * settings.batch_size)
            if rows is None:
                continue
            drawn = [
                rng.permutation(settings.critics)[:width] for _ in range(settings.loops // width)
            ]
            outcomes = replay.n_step_outcomes(rows, self._rule, settings.n_steps)
            samples = Batch(replay.moves(rows), outcomes, replay.columns_at(rows))
            schedules = vars(settings) | {"learning_rate": self.learning_rate}
            rates = [schedules[name].at(*now) for name in RATES]
            rates += self.experience.terms.weights_at(now).values()
            self._rounds.finish()
            self._learner, statistics = self._learning_round(
                self._learner, self._scaling, np.array(drawn), samples, np.array(rates, np.float32)
            )
            self._rounds.started(statistics)

    def take_metrics(self, now: Clock) -> dict[str, float]:
        metrics = {"learning_rate": self.learning_rate.at(*now)}
        if not self.settings.has_actor:
            is_softmax = self.settings.acting == "softmax"
            metrics["temperature" if is_softmax else "epsilon"] = self._exploration()
        metrics |= {
            f"{name}_weight": w for name, w in self.experience.terms.weights_at(now).items()
        }
        return metrics | self._rounds.take_means()

    def histograms(self) -> dict[str, np.ndarray]:
        actor, critics = jax.device_get(self._learner)
        vectors = {"actor": actor.weights, "first-critic": critics.a.weights[0]}
        return {
            f"weights/{whose}.{name}": array
            for whose, vector in vectors.items()
            for name, array in self._network.split(vector).items()
        }

    def policy(self, game: Table, step: int) -> Policy:
        """The actor, or without one the critics' mean."""
        self._rounds.finish()
        (actor, critics), scaling = jax.device_get((self._learner, self._scaling))
        if self.settings.has_actor:
            return Policy(Actor(self._network), NetworkArrays(actor.weights, scaling), game, step)
        members = (QNetwork(self._network, self.settings.reward_scale),) * self.settings.critics
        arrays = tuple(NetworkArrays(weights, scaling) for weights in critics.a.weights)
        return Policy(Ensemble(members, "mean-q"), arrays, game, step)

    def start_from(self, policy: Policy, earlier: State | None) -> None:
        members = [member.arrays for member in policy.members or [policy]]
        actor, (a, b) = self._learner.actor.weights, (own.weights for own in self._learner.critics)
        if earlier:
            actor, a, b = earlier["weights"]
        elif isinstance(policy.model, Actor):
            actor = policy.arrays.weights
        else:
            a = b = np.stack([member.weights for member in members])
        self._begin_with(actor, a, b, members[0].scaling)

    def _begin_with(self, actor: Any, a: Any, b: Any, scaling: Scaling) -> None:
        """Where there are too few critics' weights, they are used again in turn."""
        shape = self.settings.critics, self._network.size
        critics = Critic(*(Trainee.fresh(np.resize(weights, shape)) for weights in (a, b)))
        self._learner = self._lanes.copy_to_each(Learner(Trainee.fresh(np.asarray(actor)), critics))
        self._scaling = jax.device_put(scaling)

    def state(self) -> State:
        (actor, critics), scaling = jax.device_get((self._learner, self._scaling))
        return {
            **self._rounds.state(),
            **self.experience.state(),
            "weights": [trainee.weights for trainee in (actor, *critics)],
            "adam": [trainee.adam for trainee in (actor, *critics)],
            "scaling": scaling,
            "rng": self._rng.bit_generator.state,
            "followed": self._followed,
            "episodes": self._episodes,
        }

    def restore(self, state: State) -> None:
        self._rounds.restore(state)
        self.experience.restore(state)
        adam = [optax.ScaleByAdamState(*saved) for saved in state["adam"]]
        actor, a, b = map(Trainee, state["weights"], adam)
        self._learner = self._lanes.copy_to_each(Learner(actor, Critic(a, b)))
        self._scaling = jax.device_put(tuple(LeafScaling(*leaf) for leaf in state["scaling"]))
        self._rng.bit_generator.state = state["rng"]
        self._followed[:], self._episodes = state["followed"], state["episodes"]


def _lanes_for(settings: BDPISettings, network: Architecture) -> Lanes:
    passes = settings.loops * settings.q_loops * (settings.critic_epochs + 1)
    if passes * settings.batch_size * network.size < _WORK_WORTH_SHARING:
        return Lanes(1)
    return Lanes.for_jobs(min(settings.loops, settings.critics))


def _require_room_to_learn(settings: BDPISettings, network: Architecture) -> None:
    # Rough: eight copies of the weights, and a few states for each sample of a round.
    weights = (1 + 2 * settings.critics) * network.size
    samples = settings.loops * settings.batch_size
    inputs = settings.frames * sum(leaf.inputs for leaf in network.spec.leaves)
    require_memory(
        4 * (8 * weights + 4 * samples * (inputs + network.spec.actions)),
        f"Learning {weights:,} weights from {samples:,} samples at a time",
        "Lower agent.critics, agent.loops, agent.batch_size or agent.network.hidden.",
    )
