"""Behaviour cloning from recorded moves: before training, and as a loss term beside it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int32

from sparring.games.protocol import Masks
from sparring.games.spaces import Observations
from sparring.learning.distributions import divergence, legal_softmax
from sparring.learning.experience.frames import NO_MOVE, Stacks
from sparring.learning.optimiser import Adam, Weights, fresh_adam
from sparring.methods.settings import AgentSettings
from sparring.methods.terms.demonstration_settings import DemonstrationSettings
from sparring.methods.terms.distillation import temperature_for_moves
from sparring.methods.terms.protocol import LossInputs, LossTerm, Shared, Weight
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import Scaling
from sparring.networks.models import NetworkArrays, NetworkModel
from sparring.play.policy import Policy

_NAME = "demonstrations"
_LONGEST_STRETCH = 64
_DOUBT = 0.05  # the share of each label that goes to all legal moves, so that they are still tried
_PRETRAINING_RATE = 2e-3
_PAST_THE_END = -1


class Demonstrations(NamedTuple):
    """One seat's episode after another. Every array is [moves, ...]."""

    observation: Observations
    mask: Masks
    action: Int32[np.ndarray, " moves"]
    age: Int32[np.ndarray, " moves"]  # how many moves of its episode came before each


Places = Int32[np.ndarray, "steps stretches"]
"""The moves in random order: single ones, or for a network with memory runs of them."""


@dataclass(frozen=True)
class _Cloning:
    frames: int
    memory_size: int  # of the recurrent layer, or 0
    batch_size: int
    temperature: float

    def __call__(self, batch: LossInputs) -> Array:
        return self.loss(batch.network, batch._kept[_NAME], batch._update)

    def loss(self, network: Callable[[Stacks], Array], kept: Shared, update: Array) -> Array:
        """Each update takes the next few stretches."""
        shown, places = kept.arrays
        steps, count = places.shape
        size = min(max(self.batch_size // steps, 1), count)
        taken = places[:, (update % -(-count // size) * size + jnp.arange(size)) % count]
        rows, is_move = taken.ravel().clip(0), taken.ravel() != _PAST_THE_END
        logits, mask = network(self._stacks(shown, rows, taken.shape)), shown.mask[rows]
        label = (1 - _DOUBT) * jax.nn.one_hot(shown.action[rows], mask.shape[1])
        label += _DOUBT * legal_softmax(jnp.zeros_like(logits), mask)
        return divergence(label, logits / self.temperature, mask).mean(where=is_move)

    def _stacks(self, shown: Any, rows: Array, shape: tuple[int, int]) -> Any:
        age = shown.age[rows]
        frames = rows[:, None] - jnp.minimum(jnp.arange(self.frames)[::-1], age[:, None])
        stacks = tuple(leaf[frames] for leaf in shown.observation)
        if not self.memory_size:
            return stacks
        last_moves = jnp.where(age > 0, shown.action[rows - 1], NO_MOVE)
        follows: Bool[Array, "steps stretches"] = jnp.ones(shape, bool)
        earlier = jax.nn.one_hot(last_moves.reshape(shape), shown.mask.shape[1])
        played = jax.lax.cummax(earlier).reshape(len(rows), -1)
        return *stacks, last_moves, jnp.pad(played, [(0, 0), (self.memory_size, 0)]), follows


class Imitation:
    """What a run does with its demonstrations. It has no state, as all follows from the seed."""

    def __init__(
        self,
        shown: Demonstrations,
        settings: DemonstrationSettings,
        weight: Weight,
        agent: AgentSettings,
        rng: np.random.Generator,
    ) -> None:
        units, self._steps = (
            agent.network.remembers * agent.network.memory_size,
            settings.pretraining,
        )
        self._cloning = _Cloning(
            agent.frames, units, settings.batch_size, temperature_for_moves(agent.output)
        )
        places = rng.permutation(stretches_of(shown.age, _LONGEST_STRETCH if units else 1), axis=1)
        self._kept = Shared(jax.device_put((shown, places)))
        self.term = LossTerm(_NAME, self._cloning, weight, lambda: self._kept)

    def pretrained(self, policy: Policy) -> Policy:
        """Return the policy, or each of its members, fitted to the recorded moves."""
        if policy.members:
            members = tuple(self.pretrained(member).arrays for member in policy.members)
            return Policy(policy.model, members, policy.game, policy.step)
        assert isinstance(policy.model, NetworkModel)
        fit = _compiled_fit(policy.model.architecture, self._cloning)
        weights, scaling = policy.arrays
        fitted = fit(weights, fresh_adam(weights), scaling, self._kept, self._steps)
        arrays = NetworkArrays(np.asarray(fitted), scaling)
        return Policy(policy.model, arrays, policy.game, policy.step)


def stretches_of(age: Int32[np.ndarray, " moves"], longest: int) -> Places:
    """Cut each episode into runs of moves. Each is learnt from with a blank memory."""
    steps = min(int(age.max()) + 1, longest)
    stretch = np.cumsum(age % steps == 0) - 1
    places = np.full((steps, stretch[-1] + 1), _PAST_THE_END, np.int32)
    places[age % steps, stretch] = np.arange(len(age))
    return places


@cache
def _compiled_fit(network: Architecture, cloning: _Cloning) -> Callable[..., Any]:
    optimiser = Adam(max_grad_norm=1.0)

    def fit(start: Weights, adam: Any, scaling: Scaling, kept: Shared, steps: Array) -> Weights:
        def loss(weights: Weights, update: Array) -> Array:
            return cloning.loss(partial(network, weights, scaling), kept, update)

        def step(update: Array, trained: tuple[Weights, Any]) -> tuple[Weights, Any]:
            rate = _PRETRAINING_RATE * (1 - update / steps)
            return optimiser.step(*trained, jax.grad(loss)(trained[0], update), rate)[:2]

        return jax.lax.fori_loop(0, steps, step, (start, adam))[0]

    return jax.jit(fit)
