"""Replay that also keeps what each search found, and how its game went on."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Float32, Int64

from sparring.games.protocol import Actions, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.experience.replay_experience import ReplayExperience
from sparring.learning.experience.replay_links import NO_ROW
from sparring.learning.experience.streams import ExperienceLayout, Labels
from sparring.runtime.kernels import kernel
from sparring.search.growth import Findings
from sparring.storage.archive import State


class Targets(NamedTuple):
    """What to learn from some rows. Values are scaled, and seats count from the mover's on."""

    policy: Float[np.ndarray, "batch actions"]
    q: Float[np.ndarray, "batch actions"]
    value: Float32[np.ndarray, "batch seats"]
    is_searched: Bool[np.ndarray, " batch"]


class Trail(NamedTuple):
    """By slot: the moves of each game in order, over all its seats."""

    earlier: Int64[np.ndarray, " capacity"]  # the row of the move before
    reward: Float32[np.ndarray, "capacity seats"]
    value: Float32[np.ndarray, "capacity seats"]  # the search's, until the game has ended
    trust: Float32[np.ndarray, " capacity"]  # how much of its target comes from what followed


class SearchReplay(ReplayExperience):
    def __init__(
        self, layout: ExperienceLayout, capacity: int, compress: bool, td_lambda: float
    ) -> None:
        actions, seats = layout.spec.actions, layout.spec.seats
        columns = dict.fromkeys(("policy", "q"), f"({actions},)float16")
        columns |= dict.fromkeys(("reward", "value"), f"({seats},)float32")
        columns |= {"trust": "float32", "earlier": "int64", "seat": "uint8", "is_searched": "bool"}
        dtypes = {name: np.dtype(kind) for name, kind in columns.items()}
        super().__init__(layout, capacity, compress, columns=dtypes)
        self._lambda, self._rule, self._columns = td_lambda, layout.rules[0], self.replay.columns
        self._trail = Trail(*(self._columns[name] for name in Trail._fields))
        self._latest = np.full(layout.games, NO_ROW)  # each game's newest row
        self._noted: list[tuple[Indices, Findings]] = []

    def note(self, games: Indices, found: Findings) -> None:
        """Keep the searches behind moves that `record` will be told of."""
        self._noted.append((games, found))

    def record(self, turn: Turn, actions: Actions, labels: Labels) -> None:
        rows, columns = self.replay.written + np.arange(len(actions)), self._columns
        super().record(turn, actions, labels)
        slots = rows % self.replay.capacity
        columns["earlier"][slots], columns["seat"][slots] = self._latest, turn.player
        columns["trust"][slots], columns["is_searched"][slots], columns["value"][slots] = (
            1,
            False,
            0,
        )
        self._latest = rows
        while self._noted:
            games, found = self._noted.pop()
            own, is_forced = slots[games], turn.mask[games].sum(axis=-1) == 1
            columns["policy"][own], columns["is_searched"][own] = found.policy, True
            columns["q"][own] = found.q * self._rule.scale
            columns["value"][own] = found.value * self._rule.scale
            # What follows a move that the search did not choose says little about the position.
            is_other = actions[games] != found.action
            columns["trust"][own] = np.where(is_forced, 1, np.where(is_other, 0, self._lambda))

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        super().add_rewards(rewards)
        paid = self.layout.spec.paid(rewards).clip(self._rule.low, self._rule.high)
        slots = self._latest % self.replay.capacity
        self._trail.reward[slots] = paid.reshape(len(slots), -1) * self._rule.scale

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        latest = self._latest[streams // self.layout.spec.seats]
        self._trail.trust[latest[latest != NO_ROW] % self.replay.capacity] = 0
        super().truncate(streams, observations, masks)

    def begin_episodes(self, streams: Indices, owners: Int64[np.ndarray, " some"]) -> None:
        games = streams[:: self.layout.spec.seats] // self.layout.spec.seats
        oldest = max(self.replay.written - self.replay.capacity, 0)
        _fill_lambda_returns(self._trail, self._latest[games], oldest, self._rule.gamma)
        self._latest[games] = NO_ROW
        super().begin_episodes(streams, owners)

    def targets(self, rows: Indices) -> Targets:
        columns, slots, seats = self._columns, rows % self.replay.capacity, self.layout.spec.seats
        order = (columns["seat"][slots, None] + np.arange(seats)) % seats
        value = columns["value"][slots[:, None], order]
        policy, q = (columns[name].take(slots, axis=0) for name in ("policy", "q"))
        return Targets(policy, q, value, columns["is_searched"][slots])

    def state(self) -> State:
        return super().state() | {"latest": self._latest}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._latest[:] = state["latest"]


@kernel
def _fill_lambda_returns(trail: Trail, last_rows: Indices, oldest: int, gamma: float) -> None:
    """Walk back from each game's end, and mix each search's value with what followed it."""
    for last_row in last_rows:
        for seat in range(trail.value.shape[1]):
            row, later = last_row, 0.0
            while row >= oldest:
                slot = row % len(trail.earlier)
                followed, searched = (
                    trail.reward[slot, seat] + gamma * later,
                    trail.value[slot, seat],
                )
                trail.value[slot, seat] = later = searched + trail.trust[slot] * (
                    followed - searched
                )
                row = trail.earlier[slot]
