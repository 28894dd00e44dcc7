"""Stacking each stream's latest observations, for networks that see several frames."""

import numpy as np
from jaxtyping import Bool

from sparring.games.protocol import GameSpec, Indices
from sparring.games.spaces import Observations

Stacks = Observations
"""Each leaf as [batch, frames, ...], oldest frame first."""


class FrameMemory:
    """The latest frames of each stream. A new episode's first frame fills its whole stack."""

    def __init__(self, spec: GameSpec, streams: int, frames: int) -> None:
        self.earlier = spec.empty_observations(streams, frames - 1)
        self.is_fresh: Bool[np.ndarray, " streams"] = np.ones(streams, bool)

    def forget(self, streams: Indices) -> None:
        self.is_fresh[streams] = True

    def stack(self, streams: Indices, observations: Observations) -> Stacks:
        """Return the observations on top of their earlier frames, without remembering them."""
        stacks = []
        for earlier, now in zip(self.earlier, observations, strict=True):
            stack = now[:, None]
            if earlier.shape[1]:
                stack = np.concatenate([earlier[streams], stack], axis=1)
                fresh = self.is_fresh[streams]
                stack[fresh] = now[fresh, None]
            stacks.append(stack)
        return tuple(stacks)

    def push(self, streams: Indices, observations: Observations) -> Stacks:
        self.remember(streams, stacks := self.stack(streams, observations))
        return stacks

    def remember(self, streams: Indices, stacks: Stacks) -> None:
        for earlier, stack in zip(self.earlier, stacks, strict=True):
            earlier[streams] = stack[:, 1:]
        self.is_fresh[streams] = False

    def copy(self, sources: Indices, targets: Indices) -> None:
        for array in self.arrays():
            array[targets] = array[sources]

    def arrays(self) -> list[np.ndarray]:
        return [self.is_fresh, *self.earlier]

    def restore(self, saved: list[np.ndarray]) -> None:
        for array, content in zip(self.arrays(), saved, strict=True):
            array[...] = content
