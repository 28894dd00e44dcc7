"""A ring of a learner's latest samples. Games that began together would otherwise come in phase."""

from typing import Any

import jax
import numpy as np

from sparring.methods.klent.experience import Samples
from sparring.storage.archive import State


class Recent:
    def __init__(self, capacity: int, like: Samples) -> None:
        self._capacity, self._added = capacity, 0
        self._ring = jax.tree.map(lambda x: np.zeros((capacity, *x.shape[1:]), x.dtype), like)

    @property
    def count(self) -> int:
        return min(self._added, self._capacity)

    def add(self, samples: Samples) -> None:
        rows = (self._added + np.arange(len(samples.advantage))) % self._capacity
        for ring, new in zip(*map(jax.tree.leaves, (self._ring, samples)), strict=True):
            ring[rows] = new
        self._added += len(rows)

    def draw(self, rng: np.random.Generator, count: int) -> Samples:
        return self._at(rng.integers(self.count, size=count))

    def _at(self, rows: Any) -> Samples:
        return jax.tree.map(lambda ring: ring[rows], self._ring)

    def state(self) -> State:
        return {"added": self._added, "samples": jax.tree.leaves(self._at(slice(self.count)))}

    def restore(self, state: State) -> None:
        self._added = state["added"]
        for ring, saved in zip(jax.tree.leaves(self._ring), state["samples"], strict=True):
            ring[: self.count] = saved
