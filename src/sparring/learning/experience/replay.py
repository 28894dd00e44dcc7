"""The store behind replay: streams, one for each game and seat, that share one ring of rows.

A row is one observation, stored once in its own type, with the move made there. Frame stacks and
n-step returns are put together when sampling.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Float32

from sparring.games.protocol import GameSpec, Indices, Masks
from sparring.games.spaces import Observations
from sparring.learning.experience import observation_stores as stores
from sparring.learning.experience import replay_links as walk
from sparring.learning.experience.frames import Stacks
from sparring.learning.experience.replay_links import NO_ACTION, NO_ROW, Links, Returns
from sparring.learning.experience.replay_sampling import Sampler
from sparring.learning.experience.streams import Moves, ReturnRule
from sparring.storage.archive import State


class Outcomes(NamedTuple):
    """What followed some moves: `reward`, then `discount` times the value of a later state."""

    reward: Float32[np.ndarray, " batch"]
    discount: Float32[np.ndarray, " batch"]
    observation: Stacks
    mask: Masks
    known: Bool[np.ndarray, " batch"]


class Replay:
    def __init__(
        self,
        spec: GameSpec,
        streams: int,
        capacity: int,
        frames: int = 1,
        episode_rule: ReturnRule | None = None,
        columns: Mapping[str, np.dtype] | None = None,
        samplers: Sequence[Sampler] = (),
        compress: bool = False,
    ) -> None:
        """`episode_rule` keeps whole-episode returns. `columns` are an agent's own, by slot."""
        columns, self.samplers = columns or {}, samplers or [Sampler()]
        row = stores.bytes_per_row(spec, 0 if compress else None)
        row += sum(dtype.itemsize for dtype in columns.values())
        row += sum(sampler.bytes_per_row for sampler in self.samplers) + (16 if episode_rule else 0)
        stores.require_room(capacity, row)
        self.capacity = capacity
        self.columns = {name: np.zeros(capacity, dtype) for name, dtype in columns.items()}
        self._frames, self._seats = frames, spec.seats
        store = stores.CompressedStore if compress else stores.PlainStore
        self._observations = [store(leaf, capacity) for leaf in spec.leaves]
        self._masks = np.zeros((capacity, spec.actions), bool)
        self._links = Links(
            previous=np.zeros(capacity, np.int64),
            next=np.zeros(capacity, np.int64),
            action=np.zeros(capacity, np.int32),
            reward=np.zeros((capacity, len(spec.reward_components)), np.float32),
            newest=np.full(streams, NO_ROW),
            written=np.zeros(1, np.int64),
        )
        for sampler in self.samplers:
            sampler.attach(self._links)
        self._episode_rule = episode_rule
        self._episode_returns = _empty_returns(capacity if episode_rule else 0)

    def __len__(self) -> int:
        return min(self.written, self.capacity)

    @property
    def written(self) -> int:
        """How many rows it has been given, which is the number of the next."""
        return int(self._links.written[0])

    def add(
        self, streams: Indices, observations: Observations, masks: Masks, actions: Indices
    ) -> Indices:
        """Record a move in each of some streams. Returns the slots, for writing to `columns`."""
        slots = np.empty(len(streams), np.int64)
        walk.append(self._links, streams, actions, slots)
        for stored, new in zip(self._observations, observations, strict=True):
            stored.put(slots, new)
        self._masks[slots] = masks
        if self._episode_rule:
            self._episode_returns.last[slots] = NO_ROW
        for sampler in self.samplers:
            sampler.rows_added(slots)
        return slots

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        """Credit each stream's latest move."""
        walk.add_rewards(self._links, rewards)

    def terminate(self, streams: Indices) -> None:
        walk.mark_terminal(self._links, streams)
        self._end_episodes(streams)

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        """Cut episodes, keeping their true final observations to take values from.

        A seat that was waiting for its turn has no legal moves to value. Its episode ends at its
        own last observation instead.
        """
        known = masks.any(axis=-1) | (self._seats == 1)
        newest = self._links.newest[streams[~known]]
        slots = newest[newest >= self._links.written[0] - len(self)] % self.capacity
        self._links.action[slots] = NO_ACTION
        for sampler in self.samplers:
            sampler.rows_added(slots)
        final = tuple(leaf[known] for leaf in observations)
        self.add(streams[known], final, masks[known], np.full(known.sum(), NO_ACTION))
        self._end_episodes(streams)

    def _end_episodes(self, streams: Indices) -> None:
        if self._episode_rule:
            rule, returns = self._episode_rule, self._episode_returns
            walk.fill_episode_returns(self._links, rule, streams, returns)
        for sampler in self.samplers:
            sampler.episodes_ended(streams)
        self._links.newest[streams] = NO_ROW

    def sample(
        self, rng: np.random.Generator, count: int, ended: bool = False, sampler: int = 0
    ) -> Indices | None:
        """Draw rows, or return None if there are none yet.

        `ended` keeps to the rows whose whole-episode return is stored, if replay stores them.
        """
        rows = np.empty(count, np.int64)
        episode_ends = self._episode_returns.last if ended and self._episode_rule else None
        seed = int(rng.integers(2**32))
        found = len(self) and self.samplers[sampler].draw(seed, self._frames, episode_ends, rows)
        return rows if found else None

    def moves(self, rows: Indices) -> Moves:
        return Moves(*self._seen_at(rows), self._links.action[rows % self.capacity])

    def n_step_outcomes(self, rows: Indices, rule: ReturnRule, n: int | Indices) -> Outcomes:
        returns = _empty_returns(len(rows))
        walk.n_step_returns(self._links, rule, rows, np.full(len(rows), n), returns)
        return self._outcomes(rows, returns)

    def episode_outcomes(self, rows: Indices) -> Outcomes:
        slots = rows % self.capacity
        return self._outcomes(rows, Returns(*(column[slots] for column in self._episode_returns)))

    def _outcomes(self, rows: Indices, returns: Returns) -> Outcomes:
        known = returns.last != NO_ROW
        later = self._seen_at(np.where(known, returns.last, rows))
        return Outcomes(returns.reward, returns.discount, *later, known)

    def _seen_at(self, rows: Indices) -> tuple[Stacks, Masks]:
        slots = np.empty((len(rows), self._frames), np.int64)
        walk.stack_slots(self._links, rows, slots)
        stacks = tuple(stored.take(slots) for stored in self._observations)
        return stacks, self._masks.take(slots[:, -1], axis=0)

    def state(self) -> State:
        """Return views of the rows in use, not copies: save them before the next move."""
        rows = {name: column[: len(self)] for name, column in self._all_columns().items()}
        rows |= {f"observation.{i}": s.state(len(self)) for i, s in enumerate(self._observations)}
        ends = {"newest": self._links.newest, "written": self._links.written}
        return {"rows": rows, **ends, "samplers": [each.arrays() for each in self.samplers]}

    def restore(self, state: State) -> None:
        self._links.newest[:], self._links.written[:] = state["newest"], state["written"]
        for name, column in self._all_columns().items():
            column[: len(self)] = state["rows"][name]
        for i, stored in enumerate(self._observations):
            stored.restore(state["rows"][f"observation.{i}"])
        for sampler, saved in zip(self.samplers, state["samplers"], strict=True):
            sampler.restore(saved)

    def _all_columns(self) -> dict[str, np.ndarray]:
        return {
            "mask": self._masks,
            **{n: getattr(self._links, n) for n in ("previous", "next", "action", "reward")},
            **{f"episode.{n}": column for n, column in self._episode_returns._asdict().items()},
            **{f"agent.{name}": column for name, column in self.columns.items()},
        }


def _empty_returns(count: int) -> Returns:
    return Returns(*(np.zeros(count, kind) for kind in (np.float32, np.float32, np.int64)))
