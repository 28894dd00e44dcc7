"""BDPI's learner.

Critics learn the best values off-policy, each from batches of its own. The actor slowly follows
what each would do, so it explores where they disagree.
"""

from functools import partial
from typing import Any

import jax
import numpy as np

from sparring.learning.experience.replay_experience import ReplayExperience
from sparring.learning.experience.streams import ExperienceLayout
from sparring.learning.lanes import Lanes, one_copy
from sparring.learning.optimiser import Weights, fresh_adam
from sparring.learning.schedules import Clock
from sparring.methods.bdpi import update
from sparring.methods.bdpi.explorer import BDPIExplorer
from sparring.methods.bdpi.settings import BDPISettings
from sparring.methods.bdpi.update import Batch, Trained
from sparring.methods.learner import Setup
from sparring.methods.replay_learner import ReplayLearner
from sparring.networks.encoders import Scaling
from sparring.networks.models import Actor, Ensemble, NetworkArrays, QNetwork
from sparring.networks.padding import call_padded
from sparring.play.policy import Policy
from sparring.runtime.seeds import stream
from sparring.runtime.team import Team
from sparring.schema.settings import RawSettings
from sparring.storage.archive import State

# Samples times weights in a round. Below it, waking a second core costs more than it saves.
_WORK_WORTH_SHARING = 20_000_000


class BDPI(ReplayLearner[BDPISettings]):
    def __init__(self, settings: BDPISettings, experience: ReplayExperience, setup: Setup) -> None:
        super().__init__(settings, experience, setup)
        networks, self._samples = 1 + 2 * settings.critics, settings.loops * settings.batch_size
        cure = "agent.critics, agent.loops, agent.batch_size or agent.network.hidden"
        self.require_room(networks, 8, self._samples, 4, cure)
        self.n_steps = settings.n_steps  # a large penalty may shorten it
        self._width = min(settings.loops, settings.critics)  # critics in one pass
        work = self._samples * settings.q_loops * (settings.critic_epochs + 1) * self.network.size
        is_shared = work >= _WORK_WORTH_SHARING and self.team.size == 1
        self._lanes = Lanes.for_jobs(self._width) if is_shared else Lanes(1)
        self._outputs = update.compiled_outputs(self.network, settings.has_actor)
        self._round = update.compiled_round(
            settings, self.network, self.losses, self._lanes, self.team
        )
        rng = stream(setup.seed, "weights")
        actor, *critics = (self.network.initial_weights(rng) for _ in range(networks))
        self._begin_with(actor, np.stack(critics[::2]), np.stack(critics[1::2]), setup.scaling)

    @staticmethod
    def new_experience(
        settings: BDPISettings, layout: ExperienceLayout, team: Team
    ) -> ReplayExperience:
        return ReplayExperience(layout, settings.replay_size, settings.replay_compression)

    def stat_names(self) -> tuple[str, ...]:
        return update.stat_names(self.settings)

    def explorer(self) -> BDPIExplorer:
        return BDPIExplorer(self.settings, self.experience, self.rng, self.outputs)

    def outputs(self, *batches: Any) -> np.ndarray:
        """Return the actor's logits for some stacks, or the Q-values of each one's given critic."""
        acting = self.trained.actor if self.settings.has_actor else self.trained.critics.a
        forward = partial(self._outputs, one_copy(acting.weights), self.scaling)
        return call_padded(forward, self.experience.layout.games, *batches)

    def start_round(self, now: Clock) -> None:
        settings, experience = self.settings, self.experience
        if (rows := self.sample(self._samples)) is None:
            return
        passes = range(settings.loops // self._width)
        drawn = np.array([self.rng.permutation(settings.critics)[: self._width] for _ in passes])
        outcomes = experience.outcomes(self.number, rows, self.n_steps)
        samples = Batch(experience.replay.moves(rows), outcomes, experience.labels_at(rows))
        self.finish()
        drawn, rates = self.team.leaders(drawn), self.rates(update.RATES, now)
        self.trained, stats = self._round(
            self.trained, self.scaling, drawn, samples, rates, self.kept()
        )
        self.stats.started(stats)

    def plotted(self) -> dict[str, Weights]:
        actor, critics = self.trained
        return {"weights/actor.": actor.weights, "weights/first-critic.": critics.a.weights}

    def policy(self, game: RawSettings, step: int) -> Policy:
        """Return the actor, or without one the critics' mean."""
        self.finish()
        (actor, critics), scaling = jax.device_get((self.trained, self.scaling))
        if self.settings.has_actor:
            model = Actor(self.network, reward_scale=0, stochastic=bool(self.settings.mixes))
            return Policy(model, NetworkArrays(actor.weights, scaling), game, step)
        members = (QNetwork(self.network, self.settings.reward_scale),) * self.settings.critics
        arrays = tuple(NetworkArrays(weights, scaling) for weights in critics.a.weights)
        return Policy(Ensemble(members, "mean-q"), arrays, game, step)

    def start_from(self, policy: Policy, earlier: State | None) -> None:
        members = [member.arrays for member in policy.members or [policy]]
        actor, a, b = (own.weights for own in (self.trained.actor, *self.trained.critics))
        if earlier:
            actor, a, b = (weights for weights, _ in (earlier["actor"], *earlier["critics"]))
        elif isinstance(policy.model, Actor):
            actor = policy.arrays.weights
        else:
            a = b = np.stack([member.weights for member in members])
        self._begin_with(actor, a, b, members[0].scaling)

    def _begin_with(self, actor: Any, a: Any, b: Any, scaling: Scaling) -> None:
        """Begin with these weights. Too few for the critics are used again in turn."""
        shape = self.settings.critics, self.network.size
        vectors = np.asarray(actor), np.resize(a, shape), np.resize(b, shape)
        actor, a, b = (update.Trainee(weights, fresh_adam(weights)) for weights in vectors)
        self.set_trained(Trained(actor, update.Critic(a, b)), scaling)

    def set_trained(self, trained: Any, scaling: Scaling) -> None:
        super().set_trained(self._lanes.copy_to_each(trained), scaling)
