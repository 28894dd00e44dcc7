"""MMD's learner. It plays by its latest weights, and its policy is their average."""

import jax
import numpy as np

from sparring.learning.experience.rollouts import Rollout, Rollouts
from sparring.learning.optimiser import Weights
from sparring.learning.schedules import Clock
from sparring.methods.actor_critic.learner import ActorCritic
from sparring.methods.actor_critic.update import Objective
from sparring.methods.learner import Setup
from sparring.methods.mmd import loss
from sparring.methods.mmd.average_strategy import AverageStrategy
from sparring.methods.mmd.settings import MMDSettings
from sparring.methods.terms.protocol import Kept
from sparring.networks.encoders import Scaling
from sparring.networks.models import NetworkArrays, PolicyValueNetwork
from sparring.play.policy import Policy
from sparring.schema.settings import RawSettings
from sparring.storage.archive import State


class MMD(ActorCritic):
    settings: MMDSettings
    _average: Weights
    objective = Objective(loss.mmd_loss, loss.RATES, loss.STATS)

    def __init__(self, settings: MMDSettings, experience: Rollouts, setup: Setup) -> None:
        super().__init__(settings, experience, setup)
        self._strategy = AverageStrategy(self.network)
        self._averaged_at = 0

    def kept(self) -> Kept:
        return super().kept() | {loss.AVERAGE: self._average}

    def after_update(self, now: Clock, rollout: Rollout) -> None:
        steps, self._averaged_at = now.step - self._averaged_at, now.step
        rate = np.float32(min(steps / (self.settings.averaging * max(now.step, 1)), 1))
        self._average = self._average + rate * (np.asarray(self.trained.weights) - self._average)
        self._strategy.add(rollout, float(rate))

    def policy(self, game: RawSettings, step: int) -> Policy:
        weights = self._strategy.fitted(self.network, self._average, self.scaling)
        arrays = NetworkArrays(weights, jax.device_get(self.scaling))
        scale, prunes = self.settings.reward_scale, self.settings.prunes
        model = PolicyValueNetwork(self.network, scale, stochastic=True, prunes=prunes)
        return Policy(model, arrays, game, step)

    def begin_with(self, weights: Weights, scaling: Scaling) -> None:
        super().begin_with(weights, scaling)
        self._average = np.asarray(weights)

    def state(self) -> State:
        averages = {"average": self._average, "strategy": self._strategy.state()}
        return super().state() | averages | {"averaged_at": self._averaged_at}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._average, self._averaged_at = state["average"], state["averaged_at"]
        self._strategy.restore(state["strategy"])
