"""KLENT's learner."""

from functools import partial
from typing import Any

import jax
import numpy as np

from sparring.learning.experience.frames import Stacks
from sparring.learning.experience.streams import ExperienceLayout
from sparring.learning.lanes import in_spare_lane, lone_lane
from sparring.learning.optimiser import Weights, fresh_adam
from sparring.learning.schedules import Clock
from sparring.methods.augmentation import augment
from sparring.methods.klent import update
from sparring.methods.klent.experience import SelfPlay
from sparring.methods.klent.explorer import Improver, Opinion
from sparring.methods.klent.recent import Recent
from sparring.methods.klent.settings import KLENTSettings
from sparring.methods.learner import Setup
from sparring.methods.one_network import OneNetworkLearner, Trained
from sparring.networks.encoders import LeafScaling, Scaling, drifted_scaling
from sparring.networks.models import NetworkArrays, PolicyValueNetwork
from sparring.networks.padding import call_padded, without_unused_slots
from sparring.runtime.team import Team
from sparring.storage.archive import State

# For each rollout. It falls with the learning rate, so that the network can keep up.
_SCALING_RATE, _FULL_LEARNING_RATE = 0.05, 1.5e-3


class KLENT(OneNetworkLearner[KLENTSettings, SelfPlay]):
    acts_beside_updates = True

    def __init__(self, settings: KLENTSettings, experience: SelfPlay, setup: Setup) -> None:
        super().__init__(settings, experience, setup)
        self.require_room(1, 10, settings.replay_size, 1, "agent.replay_size")
        model = PolicyValueNetwork(
            self.network,
            settings.reward_scale,
            discount=settings.gamma,
            play_simulations=settings.play_simulations,
            sharpness=settings.sharpness,
        )
        self._recent = Recent(settings.replay_size, like=experience.samples(self.number, 0, 0))
        self._update = update.compiled_update(settings, self.network, self.losses, self.team)
        self._uses, self._owed = settings.uses, 0.0  # the second counts updates
        self._is_narrow = settings.lone_threads and self.team.size == 1
        self._acted_scaling: Scaling | None = None
        self.begin_as(model, setup)

    @staticmethod
    def new_experience(settings: KLENTSettings, layout: ExperienceLayout, team: Team) -> SelfPlay:
        return SelfPlay(layout, settings.rollout_steps)

    def stat_names(self) -> tuple[str, ...]:
        return update.STATS

    def explorer(self) -> Improver:
        return Improver(self.settings, self.experience, self.rng, self)

    def opinion(self, stacks: Stacks) -> Opinion:
        forward = partial(update.compiled_opinion, self.network, *self._acting)
        stacks = without_unused_slots(self.network.spec, stacks)
        return Opinion(*call_padded(forward, self.experience.layout.games, stacks))

    def shaped_values(self, stacks: Stacks) -> np.ndarray:
        if self.network.spec.has_slots:
            stacks = *stacks[:-1], stacks[-1][:, :, :1]
        forward = partial(update.shaped_values, self.network, *self._acting)
        usual = self.experience.layout.games * self.settings.afterstates
        return call_padded(forward, usual, stacks)

    def pace_for(self, move: float, copy: float) -> float:
        if self.team.size == 1:  # processes see different games, and have to update in step
            self._uses = self.settings.uses_at(self.network.spec, move, copy)
        return self.settings.step_microseconds(self.network.spec, move, copy)

    def _act_by(self, arrays: NetworkArrays) -> None:
        """Play is a step behind and in its own lane, so it never waits for an update."""
        if not self._is_narrow:
            self._acting = in_spare_lane(arrays)
        elif arrays.scaling is self._acted_scaling:  # which seldom changes
            weights = jax.device_put(np.asarray(arrays.weights), lone_lane("acting"))
            self._acting = self._acting._replace(weights=weights)
        else:
            self._acting = jax.device_put(jax.device_get(arrays), lone_lane("acting"))
        self._acted_scaling = arrays.scaling

    def placed(self, arrays: Any) -> Any:
        return jax.device_put(arrays, lone_lane("learning") if self._is_narrow else None)

    def learn(self, now: Clock) -> None:
        settings, experience = self.settings, self.experience
        if experience.is_ready:
            shares = settings.margin.at(*now), settings.td_lambda.at(*now)
            self._recent.add(experience.samples(self.number, *shares))
            self._follow_scales(now)
        if not self.team.all(self._recent.count > 0):
            return
        own_games = experience.layout.games / len(experience.layout.rules)
        self._owed += self._uses * own_games / settings.batch_size
        if self._owed < 1:  # so the update in flight may take several steps
            return
        self.finish()
        self._act_by(NetworkArrays(self.trained.weights, self.scaling))
        rates = self.rates(update.RATES, now)
        while self._owed >= 1:
            self._owed -= 1
            batch = self._recent.draw(self.rng, settings.batch_size)
            augment(batch.moves, (batch.policy, batch.labels), self.symmetries)
            self.trained, stats = self._update(
                self.trained, self.scaling, batch, rates, self.kept()
            )
            self.stats.started(stats)

    def _follow_scales(self, now: Clock) -> None:
        """Good play reaches numbers that random play never did, such as ten times the score."""
        settings = self.settings
        if not (settings.measures_inputs and self.team.all(self._recent.count > 0)):
            return
        stacks = self._recent.draw(self.rng, 1024).moves.observation
        rate = _SCALING_RATE * min(self.learning_rate(*now) / _FULL_LEARNING_RATE, 1)
        seen, was = tuple(stack[:, -1] for stack in stacks), jax.device_get(self.scaling)
        scaling = drifted_scaling(self.network.spec, seen, settings.network, was, rate)
        self.scaling = self.placed(self.team.leaders(scaling))

    def begin_with(self, weights: Weights, scaling: Scaling) -> None:
        self.set_trained(Trained(weights, fresh_adam(np.asarray(weights))), scaling)
        self._act_by(NetworkArrays(weights, scaling))

    def state(self) -> State:
        own = {"acting": jax.device_get(self._acting), "uses": self._uses, "owed": self._owed}
        return super().state() | own | {"recent": self._recent.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        weights, scaling = state["acting"]
        self._act_by(NetworkArrays(weights, tuple(LeafScaling(*leaf) for leaf in scaling)))
        self._uses, self._owed = state["uses"], state["owed"]
        self._recent.restore(state["recent"])
