"""The recurrent layer: a GRU (Cho et al. 2014).

A minGRU (Feng et al. 2024) saves at most a fifth of a run, and cannot keep a sequence in order.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float32

from sparring.networks.layers import Dense, outlined_dense

_LONGEST_HOLD = 32  # in moves, of any unit before it has learnt

Gates = Float32[Array, "batch gates"]
States = Float32[Array, "batch units"]


class Recall(NamedTuple):
    """What a recurrent network is told beside the observation."""

    state: States
    # Whether the seat has played each action in this episode. A recurrent layer takes very long
    # to learn to keep such a list.
    played: Float32[Array, "batch actions"]
    # In learning, the batch is stretches of play, step by step. A move that follows on from the
    # one before takes that one's new state, so that gradients flow back through time.
    follows: Bool[Array, "steps stretches"] | None = None


class Recurrent(eqx.Module):
    """The first of its gates says how much of its state each unit holds on to."""

    from_input: Dense
    from_state: Dense

    @classmethod
    def outlined(cls, inputs: int, units: int) -> "Recurrent":
        from_state = outlined_dense(units, 3 * units, False, biased=False)
        return cls(outlined_dense(inputs, 3 * units, False), from_state)

    def __call__(self, x: Float32[Array, "batch inputs"], recall: Recall) -> States:
        gates, (stored, _, follows) = self.from_input(x), recall
        if follows is None:
            return self._step(gates, stored)

        def step(latest: States, move: tuple[Gates, States, Array]) -> tuple[States, States]:
            gates, stored, follows = move
            state = self._step(gates, jnp.where(follows[:, None], latest, stored))
            return state, state

        gates, by_step = (array.reshape(*follows.shape, -1) for array in (gates, stored))
        _, states = jax.lax.scan(step, by_step[0], (gates, by_step, follows))
        return states.reshape(stored.shape)

    def _step(self, gates: Gates, state: States) -> States:
        hold, reset, new = jnp.split(gates, 3, axis=-1)
        own_hold, own_reset, own_new = jnp.split(self.from_state(state), 3, axis=-1)
        new = jnp.tanh(new + jax.nn.sigmoid(reset + own_reset) * own_new)
        return new + jax.nn.sigmoid(hold + own_hold) * (state - new)


def first_biases(units: int) -> Float32[np.ndarray, " gates"]:
    """Give the units time scales from short to long (after Tallec and Ollivier 2018)."""
    return np.pad(np.linspace(-1, np.log(_LONGEST_HOLD), units, dtype="f"), (0, 2 * units))
