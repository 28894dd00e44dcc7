"""What each stream carries from move to move: its latest frames, and any recurrent state."""

import numpy as np
from jaxtyping import Bool, Float32

from sparring.games.protocol import Actions, GameSpec, Indices
from sparring.games.spaces import Observations

NO_MOVE = -1

Stacks = Observations
"""All that a network is told. Each leaf is [batch, frames, ...], oldest frame first.

For a recurrent network two arrays follow: the seat's last move [batch], and its state
[batch, units] from before this observation.
"""

States = Float32[np.ndarray, "some units"]


def empty_stacks(spec: GameSpec, frames: int, units: int, *batch: int) -> Stacks:
    return (*spec.empty_observations(*batch, frames), *_nothing_recalled(units, *batch))


def first_stacks(observations: Observations, frames: int, units: int) -> Stacks:
    """Return the stacks of episodes that begin with these observations."""
    stacks = (leaf[:, None].repeat(frames, axis=1) for leaf in observations)
    return (*stacks, *_nothing_recalled(units, len(observations[0])))


def _nothing_recalled(units: int, *batch: int) -> tuple[np.ndarray, ...]:
    if not units:
        return ()
    return np.full(batch, NO_MOVE, np.int32), np.zeros((*batch, units), np.float32)


class StreamMemory:
    """A new episode's first frame fills its whole stack, and its recurrent state is 0."""

    def __init__(self, spec: GameSpec, streams: int, frames: int, units: int = 0) -> None:
        self.earlier = spec.empty_observations(streams, frames - 1)
        self.is_fresh: Bool[np.ndarray, " streams"] = np.ones(streams, bool)
        self._recalled = _nothing_recalled(units, streams)

    def forget(self, streams: Indices) -> None:
        self.is_fresh[streams] = True
        if self._recalled:
            self._recalled[0][streams], self._recalled[1][streams] = NO_MOVE, 0

    def stack(self, streams: Indices, observations: Observations) -> Stacks:
        """Return the observations with all that came before, without remembering them."""
        stacks = []
        for earlier, now in zip(self.earlier, observations, strict=True):
            stack = now[:, None]
            if earlier.shape[1]:
                stack = np.concatenate([earlier[streams], stack], axis=1)
                fresh = self.is_fresh[streams]
                stack[fresh] = now[fresh, None]
            stacks.append(stack)
        return (*stacks, *(array[streams] for array in self._recalled))

    def push(self, streams: Indices, observations: Observations) -> Stacks:
        self.remember(streams, stacks := self.stack(streams, observations))
        return stacks

    def remember(self, streams: Indices, stacks: Stacks) -> None:
        for earlier, stack in zip(self.earlier, stacks, strict=False):
            earlier[streams] = stack[:, 1:]
        self.is_fresh[streams] = False

    def note_states(self, streams: Indices, states: States) -> None:
        """Keep the states that the network came to from the stacks just pushed."""
        if self._recalled:
            self._recalled[1][streams] = states

    def note_moves(self, streams: Indices, actions: Actions) -> None:
        if self._recalled:
            self._recalled[0][streams] = actions

    def copy(self, sources: Indices, targets: Indices) -> None:
        for array in self.arrays():
            array[targets] = array[sources]

    def arrays(self) -> list[np.ndarray]:
        return [self.is_fresh, *self.earlier, *self._recalled]

    def restore(self, saved: list[np.ndarray]) -> None:
        for array, content in zip(self.arrays(), saved, strict=True):
            array[...] = content
