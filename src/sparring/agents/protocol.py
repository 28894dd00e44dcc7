"""What the training loop asks of an agent."""

from typing import Protocol

import numpy as np

from sparring.agents.experience import Experience
from sparring.base.archive import State
from sparring.base.settings import Table
from sparring.games.protocol import Actions, Indices, Turn
from sparring.learning.schedules import Clock
from sparring.policies.policy import Policy


class Agent(Protocol):
    experience: Experience  # the loop records into it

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
