from functools import cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np

from sparring.learning.experience.replay_experience import ReplayExperience
from sparring.learning.exploration import sample_softmax
from sparring.learning.optimiser import Adam, fresh_adam
from sparring.learning.q_learning import bootstrapped_target, taken
from sparring.methods.explorer import Explorer
from sparring.methods.replay_learner import ReplayLearner
from sparring.methods.updates import Context, named_rates, stat_vector
from sparring.networks.models import NetworkArrays, QNetwork
from sparring.networks.padding import call_padded
from sparring.play.policy import Policy
from sparring.runtime.seeds import stream


class Trained(NamedTuple):
    weights: Any
    adam: Any


class Batch(NamedTuple):
    moves: Any
    outcomes: Any
    labels: Any


class Softmax(Explorer):
    def explore(self, decisions, outputs):
        return sample_softmax(self.rng, outputs / 4, decisions.mask)


class Toy(ReplayLearner):
    def __init__(self, settings, experience, setup):
        super().__init__(settings, experience, setup)
        weights = self.network.initial_weights(stream(setup.seed, "weights"))
        self.set_trained(Trained(weights, fresh_adam(weights)), setup.scaling)
        self._forward, self._update = compiled(self.network, self.losses)

    @staticmethod
    def new_experience(settings, layout, team):
        return ReplayExperience(layout, settings.replay_size)

    def stat_names(self):
        return ("value",)

    def explorer(self):
        return Softmax(self.settings, self.experience, self.rng, self._q_values)

    def _q_values(self, stacks):
        forward = partial(self._forward, self.trained.weights, self.scaling)
        return call_padded(forward, self.experience.layout.games, stacks)

    def start_round(self, now):
        if (rows := self.sample(self.settings.batch_size)) is not None:
            experience, rates = self.experience, self.rates((), now)
            outcomes = experience.outcomes(self.number, rows, 1)
            batch = Batch(experience.replay.moves(rows), outcomes, experience.labels_at(rows))
            self.finish()
            self.trained, stats = self._update(
                self.trained, self.scaling, batch, rates, self.kept()
            )
            self.stats.started(stats)

    def policy(self, game, step):
        arrays = NetworkArrays(*jax.device_get((self.trained.weights, self.scaling)))
        return Policy(QNetwork(self.network, self.settings.reward_scale), arrays, game, step)

    def start_from(self, policy, earlier):
        weights, scaling = policy.arrays
        self.set_trained(Trained(weights, fresh_adam(np.asarray(weights))), scaling)

    def plotted(self):
        return {"weights/": self.trained.weights}


@cache
def compiled(network, terms):
    def update(trained, scaling, batch, rate_vector, kept):
        rates, (moves, after, _) = named_rates((), terms, rate_vector), batch
        context = Context(None, network, terms, scaling, rates, kept)
        later = context.forward(trained.weights, after.observation)
        goal = bootstrapped_target(after.reward, after.discount, later, after.mask, later)

        def loss(weights):
            value = taken(q_values := context.forward(weights, moves.observation), moves.action)
            error = ((value - goal) ** 2).mean()
            total, stats = context.with_terms(error, weights, q_values, batch, trained.adam.count)
            return total, stats | {"value": value.mean()}

        gradient, stats = jax.grad(loss, has_aux=True)(trained.weights)
        weights, adam, _ = Adam().step(*trained, gradient, rates["learning_rate"])
        return Trained(weights, adam), stat_vector(("value",), terms, stats)

    return jax.jit(network.__call__), jax.jit(update)
