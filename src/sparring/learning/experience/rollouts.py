"""Experience for on-policy learners: each one's own moves since its last update.

Rollouts do not use replay's ring, whose compiled code takes longer to load than a short run does.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Float32, Int64

from sparring.games.protocol import Actions, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.experience.frames import Stacks, States, empty_stacks
from sparring.learning.experience.streams import Experience, ExperienceLayout, Labels, Moves
from sparring.runtime.team import ALONE, Team
from sparring.storage.archive import State

StateValues = Float32[np.ndarray, " some"]
Outputs = Float32[np.ndarray, "some outputs"]
"""Each action's logit, and then the state's value."""


class Rollout(NamedTuple):
    """Every array is [moves, streams, ...]. Rewards are clipped and scaled."""

    moves: Moves
    outputs: Float32[np.ndarray, "moves streams outputs"]  # the network's, when it chose
    reward: Float32[np.ndarray, "moves streams"]
    not_done: Bool[np.ndarray, "moves streams"]
    labels: dict[str, np.ndarray]


class Rollouts(Experience):
    """Holds the latest `steps` moves of each stream. Subclasses cut them into rollouts."""

    def __init__(self, layout: ExperienceLayout, steps: int, team: Team = ALONE) -> None:
        super().__init__(layout)
        self._steps, self._team, shape = steps, team, (steps, len(self.owners))
        self._rule = layout.rules[0]  # the learners' rules differ only in their weights
        self._objectives = np.stack([rule.weights for rule in layout.rules])
        masks = np.zeros((*shape, layout.spec.actions), bool)
        stacks = empty_stacks(layout.spec, layout.frames, layout.memory_units, *shape)
        self._recent = Rollout(
            Moves(stacks, masks, np.zeros(shape, np.int32)),
            outputs=np.zeros((*shape, layout.spec.actions + 1), np.float32),
            reward=np.zeros(shape, np.float32),
            not_done=np.zeros(shape, bool),
            labels={name: np.zeros(shape, dtype) for name, dtype in self._label_types.items()},
        )
        # Each learner adds its own, to value the states at which its episodes are cut.
        self.critics: dict[int, Callable[[Stacks], StateValues]] = {}

    @abstractmethod
    def note(self, streams: Indices, outputs: Outputs) -> None:
        """Keep what a learner's network gave for the moves that `record` will be told of."""

    @abstractmethod
    def take(self, learner: int) -> tuple[Rollout, Stacks] | None:
        """Hand over the learner's next rollout and the states after it, if one is ready."""

    @abstractmethod
    def stretches(self) -> Int64[np.ndarray, "steps games"]:
        """Return the places of a flattened rollout's moves, with a column for each run of them."""

    def note_states(self, streams: Indices, states: States) -> None:
        """Keep a recurrent network's states until these streams' next moves."""
        self._memory.note_states(streams, states)

    def _write(self, place: Any, games: Any, turn: Turn, actions: Actions, labels: Labels) -> None:
        recent = self._recent
        self._memory.note_moves(self.decisions.streams, actions)
        for stored, stack in zip(recent.moves.observation, self.decisions.stacks, strict=True):
            stored[place] = stack[games]
        recent.moves.mask[place], recent.moves.action[place] = turn.mask[games], actions[games]
        recent.reward[place], recent.not_done[place] = 0, True
        for name, column in recent.labels.items():  # a resume would not have any stale ones
            column[place] = labels[name][games] if name in labels else 0

    def _final_values(self, streams: Indices, observations: Observations) -> StateValues:
        stacks, values = self._memory.stack(streams, observations), np.zeros(len(streams), "f")
        for learner, critic in self.critics.items():
            if (own := self.owners[streams] == learner).any():
                values[own] = critic(tuple(stack[own] for stack in stacks))
        return values

    def _scaled(self, rewards: np.ndarray) -> np.ndarray:
        return rewards.clip(self._rule.low, self._rule.high) * self._rule.scale


class LockstepRollouts(Rollouts):
    """With one seat every stream moves at every step, so the recent moves are the rollout."""

    _length = 0

    @property
    def is_full(self) -> bool:
        return self._length == self._steps

    def note(self, streams: Indices, outputs: Outputs) -> None:
        self._recent.outputs[self._length] = outputs

    def record(self, turn: Turn, actions: Actions, labels: Labels) -> None:
        self._write(self._length, ..., turn, actions, labels)
        self._length += 1

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        self._recent.reward[self._length - 1] = self._scaled(self.layout.spec.paid(rewards))

    def terminate(self, streams: Indices) -> None:
        self._recent.not_done[self._length - 1, streams] = False

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        if self._length:
            place, values = (self._length - 1, streams), self._final_values(streams, observations)
            is_under_way = self._recent.not_done[place]  # not if its episode has only just begun
            self._recent.reward[place] += self._rule.gamma * values * is_under_way
            self.terminate(streams)

    def take(self, learner: int) -> tuple[Rollout, Stacks] | None:
        if not self.is_full:
            return None
        self._length = 0
        return self._recent, self.decisions.stacks

    def stretches(self) -> Int64[np.ndarray, "steps games"]:
        return np.arange(self._steps * self.layout.games).reshape(self._steps, -1)

    def state(self) -> State:
        played = [array[: self._length] for array in jax.tree.leaves(self._recent)]
        return super().state() | {"played": played}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._length = len(state["played"][0])
        for array, saved in zip(jax.tree.leaves(self._recent), state["played"], strict=True):
            array[: self._length] = saved


class SeatRollouts(Rollouts):
    """Seats move unevenly. A seat's moves wait until its episode ends or there are `steps`.

    They then join the end of its learner's one long column, from which rollouts are cut.
    """

    def __init__(self, layout: ExperienceLayout, steps: int, team: Team = ALONE) -> None:
        super().__init__(layout, steps, team)
        self._lengths = np.zeros(len(self.owners), np.int64)
        self._columns = [[self._waiting_in(self._lengths[:0])] for _ in layout.rules]  # in pieces

    def note(self, streams: Indices, outputs: Outputs) -> None:
        if (is_full := self._lengths[streams] == self._steps).any():
            self._hand_over(streams[is_full], outputs[is_full, -1])
        self._recent.outputs[self._lengths[streams], streams] = outputs

    def record(self, turn: Turn, actions: Actions, labels: Labels) -> None:
        learns = self.owners[self.decisions.streams] < len(self._columns)
        streams = self.decisions.streams[learns]
        self._write((self._lengths[streams], streams), learns, turn, actions, labels)
        self._lengths[streams] += 1

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        streams = np.flatnonzero(self._lengths)
        weighted = rewards[streams] * self._objectives[self.owners[streams]]
        self._recent.reward[self._lengths[streams] - 1, streams] += weighted.sum(axis=-1)

    def terminate(self, streams: Indices) -> None:
        self._hand_over(streams, np.zeros(len(streams), np.float32))

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        self._hand_over(streams, self._final_values(streams, observations))

    def take(self, learner: int) -> tuple[Rollout, Stacks] | None:
        size, column = self._steps * self.layout.games, self._columns[learner]
        count = sum(len(piece.reward) for piece in column)
        if not self._team.all(count > size):  # one more, for the state after the rollout
            if count > 3 * size:  # those that wait for a slower process grow ever more stale
                column[:] = [jax.tree.map(lambda x: x[-2 * size :], _joined(column))]
            return None
        whole = _joined(column)
        column[:] = [jax.tree.map(lambda x: x[size:], whole)]
        following = tuple(leaf[size : size + 1] for leaf in whole.moves.observation)
        return jax.tree.map(lambda x: x[:size, None], whole), following

    def stretches(self) -> Int64[np.ndarray, "steps games"]:
        return np.arange(self._steps * self.layout.games).reshape(-1, self._steps).T

    def _hand_over(self, streams: Indices, last_values: StateValues) -> None:
        for learner, column in enumerate(self._columns):
            if not (own := (self.owners[streams] == learner) & (self._lengths[streams] > 0)).any():
                continue
            piece, ends = self._waiting_in(streams[own]), self._lengths[streams[own]].cumsum() - 1
            piece.reward[:] = self._scaled(piece.reward)
            piece.reward[ends] += self._rule.gamma * last_values[own]
            piece.not_done[ends] = False
            column.append(piece)
        self._lengths[streams] = 0

    def _waiting_in(self, streams: Indices) -> Rollout:
        places = self._places(streams)
        return jax.tree.map(lambda x: x[places], self._recent)

    def _places(self, streams: Indices) -> tuple[Indices, Indices]:
        rows, moves = np.nonzero(np.arange(self._steps) < self._lengths[streams, None])
        return moves, streams[rows]

    def state(self) -> State:
        return super().state() | {
            "lengths": self._lengths,
            "waiting": jax.tree.leaves(self._waiting_in(np.flatnonzero(self._lengths))),
            "columns": [jax.tree.leaves(_joined(column)) for column in self._columns],
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self._lengths[:] = state["lengths"]
        for array, saved in zip(jax.tree.leaves(self._recent), state["waiting"], strict=True):
            array[self._places(np.flatnonzero(self._lengths))] = saved
        form = jax.tree.structure(self._recent)
        self._columns = [[jax.tree.unflatten(form, arrays)] for arrays in state["columns"]]


def _joined(pieces: list[Rollout]) -> Rollout:
    return jax.tree.map(lambda *parts: np.concatenate(parts), *pieces)
