"""What the training loop asks of an agent."""

from typing import Protocol

import numpy as np
from jaxtyping import Float

from sparring.base.archive import State
from sparring.base.settings import Table
from sparring.games.protocol import Actions, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.schedules import Clock, Timetable
from sparring.models.policy import Policy


class Recorder(Protocol):
    """Where the loop tells an agent what really happened: its replay, or its rollout."""

    def record(self, streams: Indices, turn: Turn, actions: Actions, now: Clock) -> None:
        """Keep the moves that are about to be played."""

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        """Credit each stream's latest move."""

    def terminate(self, streams: Indices) -> None: ...

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        """Cut episodes, with their true final observations to take values from."""


class Agent(Protocol):
    learning_rate: Timetable  # that of its settings, unless a sequence of tasks has its own

    @property
    def experience(self) -> Recorder: ...

    def act(self, streams: Indices, turn: Turn, now: Clock) -> Actions:
        """A legal move for each stream, exploring as it sees fit."""

    def begin_episodes(self, streams: Indices) -> None: ...

    def learn(self, now: Clock) -> None:
        """Start whatever updates are due. They may finish while the games are stepped."""

    def take_metrics(self, now: Clock) -> dict[str, float]:
        """Its rates now, and its averages since the last call."""

    def histograms(self) -> dict[str, np.ndarray]: ...

    def policy(self, game: Table, step: int) -> Policy:
        """A snapshot that later learning leaves unchanged."""

    def start_from(self, policy: Policy, earlier: State | None) -> None:
        """Take the policy's weights, or all the networks in an `earlier` agent's state."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...
