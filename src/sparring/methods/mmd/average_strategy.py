"""The average strategy of a small game, kept exactly, and a network fitted to it.

Self-play circles an equilibrium, and what converges is the mean of its probabilities. The mean of
its weights only comes near that, and serves where there are too many observations to list.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32

from sparring.games.protocol import Masks
from sparring.learning.distributions import divergence
from sparring.learning.experience.frames import Stacks
from sparring.learning.experience.rollouts import Rollout
from sparring.learning.exploration import legal_softmax
from sparring.learning.optimiser import Adam, Weights, fresh_adam
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import Scaling
from sparring.storage.archive import State

MOST_OBSERVATIONS = 2000
_MOST_BYTES = 2_000_000
_FITTING_RATES = np.linspace(3e-3, 0, 200, dtype=np.float32)  # Adam's, in each of its steps


class Rows(NamedTuple):
    stacks: Stacks
    mask: Masks
    mass: Float32[np.ndarray, "rows actions"]  # each move's probability, summed over the visits


class AverageStrategy:
    def __init__(self, network: Architecture) -> None:
        spec, frames = network.spec, network.frames
        by_action = np.zeros((0, spec.actions), np.float32)
        self.rows = Rows(spec.empty_observations(0, frames), by_action > 0, by_action)
        # Neither the states of a memory nor the hands from a whole deck can be listed.
        self.has_overflowed = bool(network.memory_units or network.settings.suit_units)
        self._slot_bytes = frames * sum(leaf.bytes for leaf in spec.leaves if leaf.is_slots)

    def add(self, rollout: Rollout, rate: float) -> None:
        """Move this share of the way to the strategy that a rollout was played with."""
        if self.has_overflowed:
            return
        played = rollout.moves.observation, rollout.moves.mask, rollout.outputs[..., :-1]
        stacks, mask, logits = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), played)
        old = self.rows._replace(mass=self.rows.mass * np.float32(1 - rate))
        new = Rows(stacks, mask, legal_softmax(logits, mask) * np.float32(rate))
        both = jax.tree.map(lambda *parts: np.concatenate(parts), old, new)
        parts = (*both.stacks, both.mask)
        keys = np.hstack([part.reshape(len(part), -1).view(np.uint8) for part in parts])
        _, firsts, rows = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), True, True)
        mass = np.zeros((len(firsts), mask.shape[1]), np.float32)
        np.add.at(mass, rows, both.mass)
        self.rows = jax.tree.map(lambda x: x[firsts], both)._replace(mass=mass)
        if len(firsts) > min(MOST_OBSERVATIONS, _MOST_BYTES // (keys.shape[1] - self._slot_bytes)):
            self.rows, self.has_overflowed = jax.tree.map(lambda x: x[:0].copy(), self.rows), True

    def fitted(self, network: Architecture, weights: Weights, scaling: Scaling) -> Weights:
        """Return weights that play it, and that keep the values of the ones given."""
        if not (count := len(self.rows.mask)):
            return weights
        places = np.arange(max(2 ** (count - 1).bit_length(), 16))  # few sizes to compile for
        rows = jax.tree.map(lambda x: x[places % count], self.rows)
        rows.mass[count:] = 0
        return np.asarray(_compiled_fit(network)(weights, fresh_adam(weights), scaling, rows))

    def state(self) -> State:
        return {"rows": jax.tree.leaves(self.rows), "has_overflowed": self.has_overflowed}

    def restore(self, state: State) -> None:
        self.rows = jax.tree.unflatten(jax.tree.structure(self.rows), state["rows"])
        self.has_overflowed = state["has_overflowed"]


@cache
def _compiled_fit(network: Architecture) -> Callable[..., Any]:
    optimiser = Adam()

    def fit(start: Weights, adam: Any, scaling: Scaling, rows: Rows) -> Array:
        _, *values = network.all_heads(start, scaling, rows.stacks)
        visits = rows.mass.sum(axis=-1)
        target = rows.mass / visits.clip(1e-30)[:, None]
        # A rare observation counts for more than its visits, since a reply may steer towards it.
        shares = jnp.sqrt(visits) / jnp.sqrt(visits).sum()

        def loss(weights: Weights) -> Array:
            logits, *own = network.all_heads(weights, scaling, rows.stacks)
            drift = sum(jnp.square(a - b).mean(axis=-1) for a, b in zip(own, values, strict=True))
            return shares @ (divergence(target, logits, rows.mask) + drift)

        def step(trained: tuple[Weights, Any], rate: Array) -> tuple[Any, None]:
            return optimiser.step(*trained, jax.grad(loss)(trained[0]), rate)[:2], None

        (fitted, _), _ = jax.lax.scan(step, (start, adam), jnp.asarray(_FITTING_RATES))
        return jnp.asarray(fitted)

    return jax.jit(fit)
