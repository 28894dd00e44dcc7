"""What every kind of experience shares. Seat `s` of game `g` is stream `g * seats + s`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool, Float, Float64, Int32, Int64

from sparring.games.protocol import Actions, Games, GameSpec, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.experience.frames import Stacks, StreamMemory
from sparring.learning.schedules import Clock
from sparring.storage.archive import State

Labels = Mapping[str, np.ndarray]


class ReturnRule(NamedTuple):
    """How the game's rewards become the return that is learnt."""

    gamma: float
    weights: Float64[np.ndarray, " components"]
    low: float
    high: float
    scale: float


class Moves(NamedTuple):
    observation: Stacks
    mask: Masks
    action: Int32[np.ndarray, " batch"]


class Decisions(NamedTuple):
    """The moves that are about to be chosen, one for each game."""

    streams: Indices
    stacks: Stacks
    mask: Masks
    stuck: Bool[np.ndarray, " games"]

    def of(self, games: Indices) -> "Decisions":
        if len(games) == len(self.streams):
            return self
        stacks = tuple(stack[games] for stack in self.stacks)
        return Decisions(self.streams[games], stacks, self.mask[games], self.stuck[games])


class Labeller(Protocol):
    """Fills an extra column, by working something out once for each move."""

    dtype: np.dtype

    def label(self, games: Games, actions: Actions, now: Clock) -> np.ndarray | None:
        """Return a label for each move about to be played, or None once they are of no use."""

    def microseconds(self, games: Games, game: int, now: Clock) -> float:
        """Estimate what a label for one of the games costs now."""

    def begin_episodes(self, streams: Indices) -> None: ...

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class ExperienceLayout(NamedTuple):
    """What experience is to hold. Learners are numbered from 0, and other players after them."""

    spec: GameSpec
    games: int
    frames: int
    rules: Sequence[ReturnRule]  # one for each learner
    labellers: Mapping[str, Labeller]
    memory_units: int = 0
    has_rivals: bool = False

    @property
    def streams(self) -> int:
        return self.games * self.spec.seats


class Experience(ABC):
    """Records the moves of a batch of games, for all the learners of a run."""

    decisions: Decisions
    now: Clock

    def __init__(self, layout: ExperienceLayout) -> None:
        self.layout, streams = layout, layout.streams
        self.owners: Int64[np.ndarray, " streams"] = np.zeros(streams, np.int64)
        self._memory = StreamMemory(layout.spec, streams, layout.frames, layout.memory_units)
        self._label_types = {name: each.dtype for name, each in layout.labellers.items()}

    @property
    def is_full(self) -> bool:
        """Whether the learners must learn from it before another move is chosen."""
        return False

    def begin_episodes(self, streams: Indices, owners: Int64[np.ndarray, " some"]) -> None:
        """Start new episodes, played by the players with these numbers."""
        self.owners[streams] = owners
        self._memory.forget(streams)
        for labeller in self.layout.labellers.values():
            labeller.begin_episodes(streams)

    def observe(self, streams: Indices, turn: Turn, now: Clock) -> None:
        """Take in what each game's mover sees, and offer it to explorers as `decisions`."""
        stacks = self._memory.push(streams, turn.observation)
        self.decisions, self.now = Decisions(streams, stacks, turn.mask, turn.stuck), now

    @abstractmethod
    def record(self, turn: Turn, actions: Actions, labels: Labels) -> None:
        """Keep the moves chosen for `decisions`, before they are played."""

    @abstractmethod
    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        """Credit each stream's latest move."""

    @abstractmethod
    def terminate(self, streams: Indices) -> None:
        """End episodes, with nothing to follow."""

    @abstractmethod
    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        """Cut episodes, with their true final observations to take values from."""

    def labels(self, games: Games, actions: Actions) -> Labels:
        labellers = self.layout.labellers.items()
        found = {name: each.label(games, actions, self.now) for name, each in labellers}
        return {name: labels for name, labels in found.items() if labels is not None}

    def state(self) -> State:
        terms = {name: each.state() for name, each in self.layout.labellers.items()}
        return {"owners": self.owners, "memory": self._memory.arrays(), "terms": terms}

    def restore(self, state: State) -> None:
        self.owners[:] = state["owners"]
        self._memory.restore(state["memory"])
        for name, labeller in self.layout.labellers.items():
            labeller.restore(state["terms"][name])
