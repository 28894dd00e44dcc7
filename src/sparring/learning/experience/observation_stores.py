"""Where replay keeps one leaf of its observations: as it is, or compressed."""

from typing import Any

import lz4.block
import numpy as np
from jaxtyping import Int64

from sparring.games.protocol import GameSpec, Indices
from sparring.games.spaces import Leaf
from sparring.runtime.memory import require_memory

COMPRESSED_OVERHEAD = 56  # bytes for each row: Python's header of a `bytes`, and a pointer to it

Slots = Int64[np.ndarray, "batch frames"]


class PlainStore:
    def __init__(self, leaf: Leaf, capacity: int) -> None:
        self._rows = np.zeros((capacity, *leaf.shape), leaf.dtype)

    def put(self, slots: Indices, observations: np.ndarray) -> None:
        self._rows[slots] = observations

    def take(self, slots: Slots) -> np.ndarray:
        return self._rows.take(slots, axis=0)

    def state(self, used: int) -> Any:
        return self._rows[:used]

    def restore(self, state: Any) -> None:
        self._rows[: len(state)] = state


class CompressedStore:
    """Each row is an LZ4 block. Games' pictures are mostly flat colour, and shrink many times."""

    def __init__(self, leaf: Leaf, capacity: int) -> None:
        self._leaf = leaf
        self._rows = np.full(capacity, b"", object)

    def put(self, slots: Indices, observations: np.ndarray) -> None:
        for slot, observation in zip(slots, observations, strict=True):
            self._rows[slot] = compressed(observation.astype(self._leaf.dtype, copy=False))

    def take(self, slots: Slots) -> np.ndarray:
        joined = b"".join(map(lz4.block.decompress, self._rows[slots.ravel()]))
        return np.frombuffer(joined, self._leaf.dtype).reshape(*slots.shape, *self._leaf.shape)

    def state(self, used: int) -> Any:
        rows = self._rows[:used]
        ends = np.cumsum(np.fromiter(map(len, rows), np.int64))
        return {"blocks": np.frombuffer(b"".join(rows), np.uint8), "ends": ends}

    def restore(self, state: Any) -> None:
        for slot, block in enumerate(np.split(state["blocks"], state["ends"])[:-1]):
            self._rows[slot] = block.tobytes()


def compressed(observation: np.ndarray) -> bytes:
    return lz4.block.compress(observation.tobytes())


def bytes_per_row(spec: GameSpec, compressed_size: float | None = None) -> float:
    """Return the size of a step in replay.

    `compressed_size` is that of a typical observation, where replay compresses them.
    """
    observation: float = sum(leaf.bytes for leaf in spec.leaves)
    if compressed_size is not None:
        observation = compressed_size + COMPRESSED_OVERHEAD * len(spec.leaves)
    return observation + spec.actions + 20 + 4 * len(spec.reward_components)


def require_room(capacity: int, row_bytes: float) -> None:
    needed = round(capacity * row_bytes)
    require_memory(needed, f"A replay of {capacity:,} steps", "Lower agent.replay_size.")
