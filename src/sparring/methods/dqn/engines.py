"""What holds DQN's arrays and computes with them: XLA, or for the plainest cases Numba.

The two engines have the same methods. `behind` is the online network from before the latest round.
`start_round` returns the stats and TD errors, which may be read after `wait`.
"""

from functools import partial
from math import inf
from typing import Any

import jax
import numpy as np
import optax

from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import Logits
from sparring.learning.optimiser import Weights
from sparring.methods.dqn import numba_round, update
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.dqn.update import Batch, Trained
from sparring.methods.terms.protocol import Kept, Terms
from sparring.methods.updates import Vector
from sparring.networks.architecture import Architecture
from sparring.networks.backends.choice import backend_for
from sparring.networks.backends.numba_network import NumbaNetwork, as_rows
from sparring.networks.encoders import Scaling
from sparring.networks.padding import call_padded
from sparring.runtime.devices import default_threads, devices_in_use
from sparring.runtime.helper_thread import HelperThread
from sparring.runtime.team import Team

# Weights times samples. A smaller round is over before another thread has woken.
_WORTH_A_THREAD = 1_000_000


def engine_for(
    settings: DQNSettings, network: Architecture, terms: Terms, team: Team, games: int
) -> "XlaEngine | NumbaEngine":
    is_plain = settings.has_plain_loss and not terms and settings.members == team.size == 1
    allows_numba = is_plain and devices_in_use()[0].platform == "cpu"
    if backend_for(network, games, allows_numba) == "numba":
        return NumbaEngine(settings, network)
    return XlaEngine(settings, network, terms, team, games)


class XlaEngine:
    def __init__(
        self, settings: DQNSettings, network: Architecture, terms: Terms, team: Team, games: int
    ) -> None:
        self._acts_behind, self._games = settings.acts_behind, games
        self._q_values = update.compiled_q_values(network, settings.members)
        self._round = update.compiled_round(settings, network, terms, team)

    def load(self, trained: Trained, behind: Weights, scaling: Scaling) -> None:
        self._trained, self._behind, self._scaling = jax.device_put((trained, behind, scaling))

    @property
    def trained(self) -> Trained:
        return self._trained

    @property
    def behind(self) -> Weights:
        return self._behind

    def q_values(self, stacks: Stacks) -> Logits:
        weights = self._behind if self._acts_behind else self._trained.online
        return call_padded(partial(self._q_values, weights, self._scaling), self._games, stacks)

    def start_round(self, batch: Batch, rates: Vector | np.ndarray, kept: Kept) -> tuple[Any, Any]:
        self._behind = self._trained.online
        self._trained, stats, errors = self._round(self._trained, self._scaling, batch, rates, kept)
        return stats, errors

    def wait(self) -> None:
        """JAX waits by itself, when an array is read."""


class NumbaEngine:
    """Its results are the same whether or not a round runs on another thread."""

    def __init__(self, settings: DQNSettings, network: Architecture) -> None:
        self._network, self._acts_behind = network, settings.acts_behind
        self._rule = numba_round.UpdateRule(
            settings.batch_size,
            settings.double,
            float(settings.huber_delta) if settings.loss == "huber" else inf,
            float(settings.max_grad_norm),
            settings.target_every if settings.target_update == "hard" else 0,
        )
        samples = settings.updates * settings.batch_size
        self._evenly = np.ones(samples, np.float32)
        is_long = samples * network.size >= _WORTH_A_THREAD
        self._thread = HelperThread(is_used=is_long and default_threads() > 1)

    def load(self, trained: Trained, behind: Weights, scaling: Scaling) -> None:
        self.wait()
        self._dense = dense = NumbaNetwork(self._network, scaling)
        online, target, adam, gradient = trained
        vectors = map(dense.padded, (online, target, adam.mu, adam.nu, gradient))
        self._arrays = numba_round.Arrays._make((*vectors, np.array([adam.count], np.int32)))
        self._behind, self._tape = dense.padded(behind), dense.new_tape()

    @property
    def trained(self) -> Trained:
        self.wait()
        online, target, first, second, gradient = map(self._dense.unpadded, self._arrays[:-1])
        adam = optax.ScaleByAdamState(np.array(self._arrays.updates[0]), first, second)
        return Trained(online, target, adam, gradient)

    @property
    def behind(self) -> Weights:
        return self._dense.unpadded(self._behind)

    def q_values(self, stacks: Stacks) -> Logits:
        if self._acts_behind:
            return self._dense(self._behind, stacks)
        self.wait()
        return self._dense(self._arrays.online, stacks)

    def start_round(self, batch: Batch, rates: Vector | np.ndarray, kept: Kept) -> tuple[Any, Any]:
        self.wait()
        if self._acts_behind:
            self._behind[:] = self._arrays.online
        moves, (reward, discount, later, mask, known) = batch.moves, batch.outcomes
        importance = self._evenly if batch.importance is None else batch.importance
        before, after = (as_rows(moves.observation), moves.action), (as_rows(later), mask, known)
        samples = numba_round.Samples(*before, reward, discount, *after, importance)
        stats, errors = np.empty(len(update.STATS), np.float32), np.empty_like(reward)
        network = self._dense.plan, self._rule, self._arrays, self._tape
        self._thread.start(numba_round.learn, *network, samples, rates, errors, stats)
        return stats, errors

    def wait(self) -> None:
        self._thread.wait()
