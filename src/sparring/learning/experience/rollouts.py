"""What an on-policy agent keeps: the moves since its last update."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Float32

from sparring.base.archive import State
from sparring.games.protocol import Actions, GameSpec, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.experience.replay import Moves
from sparring.learning.schedules import Clock
from sparring.methods.actor_critic.settings import ActorCriticSettings
from sparring.methods.terms.protocol import LossTerm, LossTerms
from sparring.models.encoders import FrameMemory, Stacks

Valuer = Callable[[Stacks], Float32[np.ndarray, " games"]]


class Played(NamedTuple):
    """Every array is [moves, games, ...]."""

    moves: Moves
    ratings: Float32[np.ndarray, "moves games actions"]  # the network's, when it chose
    reward: Float32[np.ndarray, "moves games"]
    goes_on: Bool[np.ndarray, "moves games"]
    labels: dict[str, np.ndarray]

    def arrays(self) -> list[np.ndarray]:
        observation, *rest = self.moves
        return [*observation, *rest, self.ratings, self.reward, self.goes_on, *self.labels.values()]


def empty_played(
    spec: GameSpec, shape: tuple[int, int], frames: int, columns: dict[str, np.dtype]
) -> Played:
    masks = np.zeros((*shape, spec.actions), bool)
    return Played(
        Moves(spec.empty_observations(*shape, frames), masks, np.zeros(shape, np.int32)),
        ratings=np.zeros(masks.shape, np.float32),
        reward=np.zeros(shape, np.float32),
        goes_on=np.zeros(shape, bool),
        labels={name: np.zeros(shape, dtype) for name, dtype in columns.items()},
    )


class Rollout:
    """For one-seat games, in which every stream moves at every step."""

    def __init__(
        self,
        settings: ActorCriticSettings,
        spec: GameSpec,
        streams: int,
        terms: Sequence[LossTerm],
        value_of: Valuer,
    ) -> None:
        self._settings, self._spec, self._value_of = settings, spec, value_of
        self.memory = FrameMemory(spec, streams, settings.frames)
        self.terms = LossTerms(terms)
        self.length = 0
        shape = settings.rollout_steps, streams
        self.played = empty_played(spec, shape, settings.frames, self.terms.columns)

    @property
    def is_full(self) -> bool:
        return self.length == self._settings.rollout_steps

    def note(self, stacks: Stacks, ratings: Float32[np.ndarray, "games actions"]) -> None:
        """What the agent saw and thought, before the move that `record` will be told of."""
        for stored, stack in zip(self.played.moves.observation, stacks, strict=True):
            stored[self.length] = stack
        self.played.ratings[self.length] = ratings

    def record(self, streams: Indices, turn: Turn, actions: Actions, now: Clock) -> None:
        played, move = self.played, self.length
        played.moves.mask[move], played.moves.action[move] = turn.mask, actions
        played.goes_on[move] = True
        for name, labels in self.terms.labels(streams, turn.observation, turn.mask, now).items():
            played.labels[name][move] = labels
        self.length += 1

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        clipped = self._spec.paid(rewards).clip(*self._settings.reward_range)
        self.played.reward[self.length - 1] = clipped * self._settings.reward_scale

    def terminate(self, streams: Indices) -> None:
        self.played.goes_on[self.length - 1, streams] = False

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        move, stacks = self.length - 1, self.memory.stack(streams, observations)
        if not self.length:  # no move has been played yet
            return
        values = self._value_of(stacks)
        is_under_way = self.played.goes_on[move, streams]  # not if its episode has only just begun
        self.played.reward[move, streams] += self._settings.gamma * values * is_under_way
        self.terminate(streams)

    def begin_episodes(self, streams: Indices) -> None:
        self.memory.forget(streams)
        self.terms.begin_episodes(streams)

    def state(self) -> State:
        return {
            "played": [array[: self.length] for array in self.played.arrays()],
            "terms": self.terms.state(),
            "memory": self.memory.arrays(),
        }

    def restore(self, state: State) -> None:
        self.length = len(state["played"][0])
        for array, saved in zip(self.played.arrays(), state["played"], strict=True):
            array[: self.length] = saved
        self.terms.restore(state["terms"])
        self.memory.restore(state["memory"])
