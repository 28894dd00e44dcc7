"""A policy that is a table of probabilities, as a solver leaves it."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32, Int32

from sparring.games.protocol import GameSpec
from sparring.learning.experience.frames import Stacks
from sparring.learning.q_learning import PerSample, Values
from sparring.networks.lookup import Lookup, look_up
from sparring.networks.recurrent import States
from sparring.storage.archive import State

LEAST_PROBABILITY = 1e-7
_NEVER = float(np.log(LEAST_PROBABILITY))


class TableArrays(NamedTuple):
    """The first rows are one for each view. Where the past matters, one for each decision follows.

    A decision's key is its view, the seat's last row or 0, and its last move. One that is not
    found, as after a missed move, takes its view's row.
    """

    actions: Int32[np.ndarray, "rows widest"]  # padded with -1
    logits: Float32[np.ndarray, "rows widest"]
    values: Float32[np.ndarray, "rows widest"]
    views: Lookup
    decisions: Lookup
    keys: Float32[np.ndarray, "decisions 3"]


def view_numbers(spec: GameSpec, observations: Any, mask: Any, module: Any = jnp) -> Any:
    """Return what tells views apart, as one row of numbers each. `module` is NumPy or JAX's."""
    own = (x for leaf, x in zip(spec.leaves, observations, strict=False) if not leaf.is_slots)
    return module.hstack([x.reshape(x.shape[0], -1).astype(np.float32) for x in (*own, mask)])


@dataclass(frozen=True)
class StrategyTable:
    kind: ClassVar[str] = "table"
    plays_by_value: ClassVar[bool] = False
    frames: ClassVar[int] = 1
    simulations: ClassVar[int] = 0

    spec: GameSpec
    size: int  # how many probabilities it holds
    large_return: float
    view_depth: int  # of its lookups
    decision_depth: int
    memory_units: int  # 1 if it has to remember its last row
    stochastic: bool = True
    epsilon: float = 0.0

    def logits(self, arrays: TableArrays, stacks: Stacks, mask: Array) -> Values:
        row = self._row(arrays, stacks, mask)
        return self._by_action(arrays, row, jnp.asarray(arrays.logits)[row] - _NEVER) + _NEVER

    def values(self, arrays: TableArrays, stacks: Stacks) -> Values:
        row = self._row(arrays, stacks, jnp.ones((stacks[0].shape[0], self.spec.actions), bool))
        return self._by_action(arrays, row, jnp.asarray(arrays.values)[row])

    def state_values(self, arrays: TableArrays, stacks: Stacks, mask: Array) -> PerSample:
        row = self._row(arrays, stacks, mask)
        logits, values = jnp.asarray(arrays.logits)[row], jnp.asarray(arrays.values)[row]
        return (jnp.exp(logits) * values).sum(axis=-1)

    def next_state(self, arrays: TableArrays, stacks: Stacks, mask: Array) -> States:
        return self._row(arrays, stacks, mask)[:, None].astype(jnp.float32)[:, : self.memory_units]

    def _row(self, arrays: TableArrays, stacks: Stacks, mask: Array) -> Array:
        view = look_up(arrays.views, self.view_depth, view_numbers(self.spec, stacks, mask))
        if not self.memory_units:
            return view
        last_move, last_row = stacks[len(self.spec.leaves) :]
        key = jnp.stack([x.astype(jnp.float32) for x in (view, last_row[:, 0], last_move)], axis=1)
        decision = look_up(arrays.decisions, self.decision_depth, key)
        is_found = abs(jnp.asarray(arrays.keys)[decision] - key).sum(axis=-1) == 0
        return jnp.where(is_found, len(arrays.actions) - len(arrays.keys) + decision, view)

    def _by_action(self, arrays: TableArrays, row: Array, numbers: Array) -> Values:
        actions = jnp.asarray(arrays.actions)[row][..., None]
        is_own = actions == np.arange(self.spec.actions, dtype=np.int32)
        return jnp.where(is_own, numbers[..., None], 0).sum(axis=1)

    def to_state(self, arrays: TableArrays) -> State:
        own = {"kind": self.kind, "spec": self.spec.to_state(), "arrays": jax.tree.leaves(arrays)}
        return vars(self) | own

    @classmethod
    def from_state(cls, state: State) -> tuple[Self, TableArrays]:
        constants = {name: state[name] for name in cls.__match_args__[1:]}
        actions, logits, values, *lookups, keys = state["arrays"]
        trees = Lookup(*lookups[:3]), Lookup(*lookups[3:])
        arrays = TableArrays(actions, logits, values, *trees, keys)
        return cls(GameSpec.from_state(state["spec"]), **constants), arrays
