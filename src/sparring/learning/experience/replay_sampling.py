"""Which rows replay hands out: any alike, by TD error, or by reward."""

import numpy as np
from jaxtyping import Float, Float32

from sparring.games.protocol import Indices
from sparring.learning.experience import replay_trees as trees
from sparring.learning.experience.replay_links import NO_ACTION, Links, draw_rows
from sparring.learning.experience.streams import ReturnRule
from sparring.storage.archive import State

_SMALLEST_ERROR = 1e-3  # so that no row becomes unreachable


class Sampler:
    """Draws uniformly. Replay tells it of each change, which the other samplers need."""

    bytes_per_row = 0

    def attach(self, links: Links) -> None:
        self._links, self._capacity = links, len(links.next)

    def rows_added(self, slots: Indices) -> None:
        pass

    def episodes_ended(self, streams: Indices) -> None:
        pass

    def draw(self, seed: int, frames: int, episode_ends: Indices | None, rows: Indices) -> bool:
        """Fill `rows` with whole transitions. False if there are next to none."""
        return draw_rows(self._links, seed, frames, episode_ends, rows)

    def arrays(self) -> dict[str, np.ndarray]:
        return {}

    def restore(self, state: State) -> None:
        for name, array in self.arrays().items():
            array[...] = state[name]


class ErrorSampler(Sampler):
    """Prioritised replay (Schaul et al. 2016): in proportion to |TD error| ^ `exponent`."""

    bytes_per_row = 16

    def __init__(self, exponent: float) -> None:
        self._exponent = exponent

    def attach(self, links: Links) -> None:
        super().attach(links)
        self._tree = np.zeros(2 * self._capacity)
        self._highest = np.ones(1)  # what a new row gets, so that it is soon looked at

    def rows_added(self, slots: Indices) -> None:
        is_move = self._links.action[slots] != NO_ACTION
        trees.set_leaves(self._tree, slots, is_move * self._highest)

    def draw(self, seed: int, frames: int, episode_ends: Indices | None, rows: Indices) -> bool:
        return trees.draw_by_weight(self._links, self._tree, seed, frames, episode_ends, rows)

    def importance(self, rows: Indices, exponent: float) -> Float32[np.ndarray, " rows"]:
        """Return weights of at most 1 that, at an exponent of 1, undo the bias of the draw."""
        priorities = self._tree[self._capacity + rows % self._capacity]
        return ((priorities.min() / priorities) ** exponent).astype(np.float32)

    def set_errors(self, rows: Indices, errors: Float[np.ndarray, " rows"]) -> None:
        kept = rows >= self._links.written[0] - self._capacity
        priorities = (abs(errors[kept].astype(float)) + _SMALLEST_ERROR) ** self._exponent
        trees.set_leaves(self._tree, rows[kept] % self._capacity, priorities)
        self._highest[0] = priorities.max(initial=self._highest[0])

    def arrays(self) -> dict[str, np.ndarray]:
        return {"tree": self._tree, "highest": self._highest}


class RewardSampler(Sampler):
    """An ended episode by its return, then a few of its moves by the size of their rewards."""

    bytes_per_row = 112

    def __init__(self, rule: ReturnRule) -> None:
        self._rule = rule

    def attach(self, links: Links) -> None:
        super().attach(links)
        capacity = self._capacity
        self._episodes = trees.Episodes(
            number=np.zeros(2 * capacity),
            total=np.zeros(2 * capacity),
            lowest=np.full(2 * capacity, np.inf),
            highest=np.full(2 * capacity, -np.inf),
            start=np.zeros(capacity, np.int64),
            length=np.zeros(capacity, np.int64),
            row=np.zeros(2 * capacity, np.int64),
            weight_so_far=np.zeros(2 * capacity),
            written=np.zeros(1, np.int64),
        )

    def rows_added(self, slots: Indices) -> None:
        trees.drop_episodes(self._episodes, slots)

    def episodes_ended(self, streams: Indices) -> None:
        trees.add_episodes(self._links, self._rule, self._episodes, streams)

    def draw(self, seed: int, frames: int, episode_ends: Indices | None, rows: Indices) -> bool:
        if not self._episodes.number[1]:  # with long episodes, learning need not wait for an end
            return super().draw(seed, frames, episode_ends, rows)
        return trees.draw_by_reward(self._links, self._episodes, seed, frames, rows)

    def arrays(self) -> dict[str, np.ndarray]:
        return self._episodes._asdict()
