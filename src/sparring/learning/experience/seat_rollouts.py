"""Rollouts for the on-policy learners of a league, whose seats move unevenly.

A seat's moves wait until its episode ends, or until there are `rollout_steps` of them. They then
join the end of its learner's one long column, from which rollouts are cut.
"""

from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Float, Float32, Float64

from sparring.base.archive import State
from sparring.games.protocol import Actions, GameSpec, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.experience.rollouts import Played, Valuer, empty_played
from sparring.learning.experience.streams import Owners
from sparring.learning.exploration import Ratings
from sparring.learning.schedules import Clock
from sparring.methods.actor_critic.settings import ActorCriticSettings
from sparring.models.encoders import FrameMemory, Stacks


class SeatRollouts:
    def __init__(
        self,
        settings: ActorCriticSettings,
        spec: GameSpec,
        owners: Owners,
        objectives: Float64[np.ndarray, "learners components"],
        valuers: Sequence[Valuer],
    ) -> None:
        self._settings, self._owners = settings, owners
        self._objectives, self._valuers = objectives, valuers
        self.memory = FrameMemory(spec, len(owners), settings.frames)
        self._waiting = empty_played(
            spec, (len(owners), settings.rollout_steps), settings.frames, {}
        )
        self._lengths = np.zeros(len(owners), np.int64)
        self._no_moves: Played = jax.tree.map(lambda x: x[0, :0], self._waiting)
        self._columns = [[self._no_moves] for _ in objectives]  # in pieces

    def note(self, streams: Indices, stacks: Stacks, ratings: Ratings) -> None:
        """What a learner saw and thought, before the move that `record` will be told of."""
        if (is_full := self._lengths[streams] == self._settings.rollout_steps).any():
            self._hand_over(streams[is_full], ratings[is_full].mean(axis=-1))
        places = streams, self._lengths[streams]
        for stored, stack in zip(self._waiting.moves.observation, stacks, strict=True):
            stored[places] = stack
        self._waiting.ratings[places] = ratings

    def record(self, streams: Indices, turn: Turn, actions: Actions, now: Clock) -> None:
        learns, waiting = self._owners[streams] < len(self._objectives), self._waiting
        places = streams[learns], self._lengths[streams[learns]]
        waiting.moves.mask[places], waiting.moves.action[places] = (
            turn.mask[learns],
            actions[learns],
        )
        waiting.reward[places], waiting.goes_on[places] = 0, True
        self._lengths[streams[learns]] += 1

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        streams = np.flatnonzero(self._lengths)
        weighted = rewards[streams] * self._objectives[self._owners[streams]]
        self._waiting.reward[streams, self._lengths[streams] - 1] += weighted.sum(axis=-1)

    def terminate(self, streams: Indices) -> None:
        self._hand_over(streams, np.zeros(len(streams), np.float32))

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        stacks, values = (
            self.memory.stack(streams, observations),
            np.zeros(len(streams), np.float32),
        )
        for learner, value_of in enumerate(self._valuers):
            if (own := self._owners[streams] == learner).any():
                values[own] = value_of(tuple(stack[own] for stack in stacks))
        self._hand_over(streams, values)

    def count(self, learner: int) -> int:
        return sum(len(piece.reward) for piece in self._columns[learner])

    def keep_latest(self, learner: int, moves: int) -> None:
        self._columns[learner] = [jax.tree.map(lambda x: x[-moves:], self._column(learner))]

    def take(self, learner: int, moves: int) -> tuple[Played, Stacks]:
        """A rollout as that of one game, and the state after it, which needs one move more."""
        whole = self._column(learner)
        self._columns[learner] = [jax.tree.map(lambda x: x[moves:], whole)]
        following = tuple(leaf[moves : moves + 1] for leaf in whole.moves.observation)
        return jax.tree.map(lambda x: x[:moves, None], whole), following

    def _hand_over(self, streams: Indices, last_values: Float32[np.ndarray, " some"]) -> None:
        settings = self._settings
        for learner, column in enumerate(self._columns):
            if not (own := (self._owners[streams] == learner) & (self._lengths[streams] > 0)).any():
                continue
            piece, ends = self._waiting_in(streams[own]), self._lengths[streams[own]].cumsum() - 1
            piece.reward[:] = piece.reward.clip(*settings.reward_range) * settings.reward_scale
            piece.reward[ends] += settings.gamma * last_values[own]
            piece.goes_on[ends] = False
            column.append(piece)
        self._lengths[streams] = 0

    def _waiting_in(self, streams: Indices) -> Played:
        rows, moves = self._places(streams)
        return jax.tree.map(lambda x: x[rows, moves], self._waiting)

    def _places(self, streams: Indices) -> tuple[Indices, Indices]:
        rows, moves = np.nonzero(
            np.arange(self._settings.rollout_steps) < self._lengths[streams, None]
        )
        return streams[rows], moves

    def _column(self, learner: int) -> Played:
        return jax.tree.map(lambda *pieces: np.concatenate(pieces), *self._columns[learner])

    def state(self) -> State:
        return {
            "lengths": self._lengths,
            "waiting": self._waiting_in(np.flatnonzero(self._lengths)).arrays(),
            "columns": [self._column(learner).arrays() for learner in range(len(self._columns))],
            "memory": self.memory.arrays(),
        }

    def restore(self, state: State) -> None:
        self._lengths[:] = state["lengths"]
        for array, saved in zip(self._waiting.arrays(), state["waiting"], strict=True):
            array[self._places(np.flatnonzero(self._lengths))] = saved
        form = jax.tree.structure(self._no_moves)
        self._columns = [[jax.tree.unflatten(form, arrays)] for arrays in state["columns"]]
        self.memory.restore(state["memory"])
