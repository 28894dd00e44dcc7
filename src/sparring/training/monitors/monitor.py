"""What the loop knows of a monitor."""

from abc import ABC, abstractmethod

from sparring.games.protocol import Actions, Games, Indices
from sparring.storage.archive import State
from sparring.training.tally import Tally


class Monitor(ABC):
    def begin_episodes(self, games: Games, tables: Indices) -> None:  # noqa: B027 (optional)
        """Take note of the games that have just been reset."""

    def after_step(self, games: Games, actions: Actions, tally: Tally, step: int) -> None:  # noqa: B027
        """Take note of a step. The games that it ended are not yet reset."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...
