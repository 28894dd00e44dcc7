"""The learner of A2C and PPO, and the player that samples from its policy."""

from functools import partial

import jax
import numpy as np
from jaxtyping import Int64

from sparring.games.protocol import Actions
from sparring.learning.experience import rollouts
from sparring.learning.experience.frames import Stacks
from sparring.learning.experience.rollouts import Outputs, Rollout, Rollouts, StateValues
from sparring.learning.experience.streams import Decisions, ExperienceLayout
from sparring.learning.exploration import sample_softmax
from sparring.learning.lanes import in_spare_lane
from sparring.learning.optimiser import Weights, fresh_adam
from sparring.learning.schedules import Clock
from sparring.methods.actor_critic import update
from sparring.methods.actor_critic.settings import ActorCriticSettings, PPOSettings
from sparring.methods.actor_critic.update import Trained
from sparring.methods.explorer import Explorer
from sparring.methods.learner import Setup
from sparring.methods.one_network import OneNetworkLearner
from sparring.networks.backends.choice import backend_for
from sparring.networks.backends.numpy_network import NumpyNetwork
from sparring.networks.encoders import Scaling
from sparring.networks.models import Actor, NetworkArrays
from sparring.networks.padding import call_padded
from sparring.runtime.team import Team
from sparring.storage.archive import State


class Sampling(Explorer[ActorCriticSettings, Rollouts]):
    def outputs(self, decisions: Decisions) -> Outputs:
        outputs = super().outputs(decisions)
        if not (units := self.experience.layout.memory_units):
            return outputs
        self.experience.note_states(decisions.streams, outputs[:, -units:])
        return outputs[:, :-units]

    def explore(self, decisions: Decisions, outputs: Outputs) -> Actions:
        self.experience.note(decisions.streams, outputs)
        return sample_softmax(self.rng, outputs[:, :-1], decisions.mask)


class ActorCritic(OneNetworkLearner[ActorCriticSettings, Rollouts]):
    objective = update.USUAL_OBJECTIVE
    _numpy_for: tuple[Weights, NumpyNetwork] | None = None

    def __init__(self, settings: ActorCriticSettings, experience: Rollouts, setup: Setup) -> None:
        super().__init__(settings, experience, setup)
        self._games, self._steps_waited = experience.layout.games, 0
        self._backend = backend_for(self.network, self._games)
        cure = "agent.rollout_steps, parallel_games or agent.network.hidden"
        self.require_room(1, 10, settings.rollout_steps * self._games, 3, cure)
        experience.critics[self.number] = self.state_values
        self._outputs = update.compiled_outputs(self.network)
        self._update = update.compiled_update(
            settings, self.network, self.losses, self.team, self.objective
        )
        model = Actor(
            self.network,
            settings.reward_scale,
            stochastic=bool(settings.mixes),
            play_simulations=settings.play_simulations,
        )
        self.begin_as(model, setup)

    @staticmethod
    def new_experience(
        settings: ActorCriticSettings, layout: ExperienceLayout, team: Team
    ) -> Rollouts:
        kind = rollouts.LockstepRollouts if layout.spec.seats == 1 else rollouts.SeatRollouts
        return kind(layout, settings.rollout_steps, team)

    def stat_names(self) -> tuple[str, ...]:
        return update.stat_names(self.settings, self.objective)

    def explorer(self) -> Sampling:
        return Sampling(self.settings, self.experience, self.rng, self.outputs)

    def outputs(self, stacks: Stacks) -> Outputs:
        """Return the logits, the value, and then any recurrent state."""
        if self._backend == "numpy":
            return self._in_numpy()(stacks)
        forward = partial(self._outputs, *self.acting())
        return call_padded(forward, self._games, stacks)

    def _in_numpy(self) -> NumpyNetwork:
        arrays = self.acting()
        if not self._numpy_for or self._numpy_for[0] is not arrays.weights:
            self._numpy_for = arrays.weights, NumpyNetwork(self.network, arrays)
        return self._numpy_for[1]

    def state_values(self, stacks: Stacks) -> StateValues:
        # As a whole batch, which is compiled already.
        count = len(stacks[0])
        rows = np.resize(np.arange(count), max(count, self._games))
        outputs = self.outputs(tuple(stack[rows] for stack in stacks))
        return outputs[:count, self.network.spec.actions]

    def learn(self, now: Clock) -> None:
        if self.settings.acts_behind:
            return self._learn_beside_play(now)
        while taken := self.experience.take(self.number):
            self.start_update(now, *taken)
            self.finish()  # before the rollout's arrays are written again
            self.after_update(now, taken[0])

    def _learn_beside_play(self, now: Clock) -> None:
        # Games of one length all end together, so their rollouts are spread out.
        self._steps_waited += 1
        is_due = self._steps_waited >= self.settings.rollout_steps - 1 or self.experience.is_full
        if is_due and (taken := self.experience.take(self.number)):
            self.finish()
            self._steps_waited = 0
            self._behind = in_spare_lane(NetworkArrays(self.trained.weights, self.scaling))
            self.after_update(now, taken[0])
            self.start_update(now, *jax.tree.map(np.array, taken))

    def start_update(self, now: Clock, rollout: Rollout, last_seen: Stacks) -> None:
        minibatches = self._minibatches(rollout.reward.size)
        rates = self.rates(update.rate_names(self.settings, self.objective), now)
        self.trained, stats = self._update(
            self.trained, self.scaling, rollout, last_seen, minibatches, rates, self.kept()
        )
        self.stats.started(stats)

    def after_update(self, now: Clock, rollout: Rollout) -> None:
        pass

    def acting(self) -> NetworkArrays:
        """Return the arrays that it plays by."""
        if self.settings.acts_behind:
            return self._behind
        return NetworkArrays(self.trained.weights, self.scaling)

    def _minibatches(self, moves: int) -> Int64[np.ndarray, "updates ..."]:
        """Return the moves of each gradient step. With memory they are [steps, stretches]."""
        if not self.network.memory_units:
            return self._dealt(moves)
        stretches = self.experience.stretches()
        return stretches[:, self._dealt(stretches.shape[1])].swapaxes(0, 1)

    def _dealt(self, count: int) -> Int64[np.ndarray, "updates batch"]:
        settings = self.settings
        if not isinstance(settings, PPOSettings):
            return np.arange(count)[None]
        size = count // settings.minibatches
        orders = [self.rng.permutation(count) for _ in range(settings.epochs)]
        return np.stack(orders)[:, : size * settings.minibatches].reshape(-1, size)

    def plotted(self) -> dict[str, Weights]:
        return {"weights/": self.trained.weights, "gradients/": self.trained.gradient}

    def begin_with(self, weights: Weights, scaling: Scaling) -> None:
        self.set_trained(Trained(weights, fresh_adam(weights), np.zeros_like(weights)), scaling)
        self._behind = in_spare_lane(NetworkArrays(weights, scaling))

    def state(self) -> State:
        if not self.settings.acts_behind:
            return super().state()
        own = {"acting": np.asarray(self._behind.weights), "waited": self._steps_waited}
        return super().state() | own

    def restore(self, state: State) -> None:
        super().restore(state)
        if self.settings.acts_behind:
            self._behind = in_spare_lane(NetworkArrays(state["acting"], self.scaling))
            self._steps_waited = state["waited"]
