"""AlphaZero's learner."""

import numpy as np

from sparring.learning.experience.streams import ExperienceLayout
from sparring.learning.lanes import in_spare_lane
from sparring.learning.optimiser import Weights, fresh_adam
from sparring.learning.schedules import Clock
from sparring.methods.alphazero import update
from sparring.methods.alphazero.explorer import Searcher
from sparring.methods.alphazero.replay import SearchReplay
from sparring.methods.alphazero.settings import AlphaZeroSettings
from sparring.methods.augmentation import augment
from sparring.methods.learner import Setup
from sparring.methods.one_network import OneNetworkLearner, Trained
from sparring.methods.replay_learner import ReplayLearner
from sparring.networks.encoders import Scaling
from sparring.networks.models import NetworkArrays, PolicyValueNetwork
from sparring.runtime.team import Team
from sparring.search.evaluators import network_evaluator
from sparring.search.tree_search import Evaluator
from sparring.storage.archive import State


class AlphaZero(ReplayLearner[AlphaZeroSettings], OneNetworkLearner):
    experience: SearchReplay

    def __init__(self, settings: AlphaZeroSettings, experience: SearchReplay, setup: Setup) -> None:
        super().__init__(settings, experience, setup)
        self._samples = settings.updates * settings.batch_size
        cure = "agent.network.hidden, agent.batch_size or agent.updates"
        self.require_room(1, 10, self._samples, 3, cure)
        model = PolicyValueNetwork(
            self.network,
            settings.reward_scale,
            discount=settings.gamma,
            play_simulations=settings.play_simulations,
        )
        self._round = update.compiled_round(settings, self.network, self.losses, self.team)
        self.begin_as(model, setup)

    @staticmethod
    def new_experience(
        settings: AlphaZeroSettings, layout: ExperienceLayout, team: Team
    ) -> SearchReplay:
        compress = settings.replay_compression
        return SearchReplay(layout, settings.replay_size, compress, settings.td_lambda)

    def stat_names(self) -> tuple[str, ...]:
        return update.STATS

    def explorer(self) -> Searcher:
        return Searcher(self.settings, self.experience, self.rng, self._evaluator)

    def _evaluator(self) -> Evaluator:
        return network_evaluator(self.model, self._acting, self.experience.layout.games)

    def _act_by(self, weights: Weights) -> None:
        """The search is a round behind and in its own lane, so it never waits for an update."""
        self._acting = in_spare_lane(NetworkArrays(weights, self.scaling))

    def start_round(self, now: Clock) -> None:
        if (rows := self.sample(self._samples)) is None:
            return
        experience, rates = self.experience, self.rates(update.RATES, now)
        moves, labels = experience.replay.moves(rows), experience.labels_at(rows)
        samples = update.Batch(moves, experience.targets(rows), labels)
        augment(moves, (samples.targets.policy, samples.targets.q, labels), self.symmetries)
        self.finish()
        self._act_by(self.trained.weights)
        self.trained, stats = self._round(self.trained, self.scaling, samples, rates, self.kept())
        self.stats.started(stats)

    def pace_for(self, move: float, copy: float) -> float:
        return self.settings.step_microseconds(move + copy, self.network.size)

    def begin_with(self, weights: Weights, scaling: Scaling) -> None:
        self.set_trained(Trained(weights, fresh_adam(np.asarray(weights))), scaling)
        self._act_by(weights)

    def state(self) -> State:
        return super().state() | {"acting": np.asarray(self._acting.weights)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._act_by(state["acting"])
