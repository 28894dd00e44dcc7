"""DQN's learner: one network, or several members that share a replay."""

from typing import Any

import jax
import numpy as np

from sparring.games.protocol import Indices
from sparring.learning.experience.replay_experience import ReplayExperience
from sparring.learning.experience.replay_sampling import ErrorSampler, RewardSampler, Sampler
from sparring.learning.experience.streams import ExperienceLayout, ReturnRule
from sparring.learning.optimiser import Weights, fresh_adam
from sparring.learning.schedules import Clock
from sparring.methods.dqn import update
from sparring.methods.dqn.engines import engine_for
from sparring.methods.dqn.explorer import EpsilonGreedy
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.dqn.update import Batch, Trained
from sparring.methods.learner import Setup
from sparring.methods.replay_learner import ReplayLearner
from sparring.networks.encoders import Scaling
from sparring.networks.models import Ensemble, NetworkArrays, QNetwork
from sparring.play.policy import Policy
from sparring.runtime.seeds import stream
from sparring.runtime.team import Team
from sparring.schema.settings import RawSettings
from sparring.storage.archive import State


class DQN(ReplayLearner[DQNSettings]):
    def __init__(self, settings: DQNSettings, experience: ReplayExperience, setup: Setup) -> None:
        super().__init__(settings, experience, setup)
        self._samples = settings.updates * settings.members * settings.batch_size
        cure = "agent.network.hidden, agent.batch_size or agent.updates"
        self.require_room(settings.members, 12, self._samples, 2, cure)
        self.n_steps = settings.n_steps  # a large penalty may shorten it
        self._sampler = experience.replay.samplers[self.number]
        self._errors: tuple[Indices, Any] | None = None  # the latest round's rows and TD errors
        games = experience.layout.games
        self._engine = engine_for(settings, self.network, self.losses, self.team, games)
        rng = stream(setup.seed, "weights")
        weights = np.stack([self.network.initial_weights(rng) for _ in range(settings.members)])
        self._begin_with(weights, weights, setup.scaling)

    @staticmethod
    def new_experience(
        settings: DQNSettings, layout: ExperienceLayout, team: Team
    ) -> ReplayExperience:
        samplers = [_sampler_for(settings, rule) for rule in layout.rules]
        whole_episodes = settings.n_steps == "episode" or not settings.monte_carlo.is_always(0)
        return ReplayExperience(
            layout, settings.replay_size, settings.replay_compression, samplers, whole_episodes
        )

    def stat_names(self) -> tuple[str, ...]:
        return update.STATS

    def explorer(self) -> EpsilonGreedy:
        return EpsilonGreedy(self.settings, self.experience, self.rng, self._engine.q_values)

    @property
    def trained(self) -> Trained:
        return self._engine.trained

    def set_trained(self, trained: Trained, scaling: Scaling) -> None:
        self.scaling = scaling
        self._engine.load(trained, trained.online, scaling)

    def learn(self, now: Clock) -> None:
        # Always before the next move is recorded, so that saving in between changes no priority.
        if isinstance(self._sampler, ErrorSampler):
            self.finish()
        super().learn(now)

    def start_round(self, now: Clock) -> None:
        if (rows := self.sample(self._samples, self.settings.n_steps == "episode")) is None:
            return
        samples = self._batch_of(rows, now)
        self.finish()
        rates = self.rates(update.RATES, now)
        stats, errors = self._engine.start_round(samples, rates, self.kept())
        self.stats.started(stats)
        self._errors = rows, errors

    def _batch_of(self, rows: Indices, now: Clock) -> Batch:
        settings, experience, to_the_end, importance = self.settings, self.experience, None, None
        if not settings.monte_carlo.is_always(0):
            to_the_end = experience.outcomes(self.number, rows, "episode")
            to_the_end.known[:] &= experience.is_own(self.number, rows)
        if isinstance(self._sampler, ErrorSampler):
            importance = self._sampler.importance(rows, settings.importance.at(*now))
        outcomes = experience.outcomes(self.number, rows, self.n_steps)
        moves, labels = experience.replay.moves(rows), experience.labels_at(rows)
        return Batch(moves, outcomes, to_the_end, importance, labels)

    def finish(self) -> None:
        self._engine.wait()
        super().finish()
        if self._errors and isinstance(self._sampler, ErrorSampler):
            rows, errors = self._errors
            self._sampler.set_errors(rows, np.asarray(errors).ravel())
        self._errors = None

    def take_metrics(self, now: Clock) -> dict[str, float]:
        updates = int(np.max(np.asarray(self.trained.adam.count)))
        return super().take_metrics(now) | {"updates": updates}

    def plotted(self) -> dict[str, Weights]:
        return {"weights/": self.trained.online, "gradients/": self.trained.gradient}

    def policy(self, game: RawSettings, step: int) -> Policy:
        self.finish()
        weights, scaling = jax.device_get((self.trained.online, self.scaling))
        model = QNetwork(self.network, self.settings.reward_scale)
        if self.settings.members == 1:
            policy = Policy(model, NetworkArrays(weights, scaling), game, step)
        else:
            ensemble = Ensemble((model,) * self.settings.members, self.settings.combine)
            policy = Policy(ensemble, tuple(NetworkArrays(x, scaling) for x in weights), game, step)
        return self.mixing(policy) if self.settings.mixes else policy

    def mixing(self, policy: Policy) -> Policy:
        return policy.with_model(epsilon=self.settings.epsilon.end)

    def start_from(self, policy: Policy, earlier: State | None) -> None:
        members = [member.arrays for member in policy.members or [policy]]
        weights = np.stack([member.weights for member in members])
        networks = earlier or {"online": weights, "target": weights}
        self._begin_with(networks["online"], networks["target"], members[0].scaling)

    def state(self) -> State:
        behind = {"behind": np.asarray(self._engine.behind)} if self.settings.acts_behind else {}
        return super().state() | behind

    def restore(self, state: State) -> None:
        super().restore(state)
        if "behind" in state:
            self._engine.load(self.trained, state["behind"], self.scaling)

    def _begin_with(self, online: Weights, target: Weights, scaling: Scaling) -> None:
        """Begin with weights for each member, or with one set for all."""
        members = (self.settings.members,) if self.settings.members > 1 else ()
        online, target = (np.resize(w, (*members, self.network.size)) for w in (online, target))
        gradient = np.zeros_like(online)
        self.set_trained(Trained(online, target, fresh_adam(online), gradient), scaling)


def _sampler_for(settings: DQNSettings, rule: ReturnRule) -> Sampler:
    if settings.sampling == "td-error":
        return ErrorSampler(settings.priority)
    return RewardSampler(rule) if settings.sampling == "reward" else Sampler()
