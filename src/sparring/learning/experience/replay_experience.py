"""Experience for off-policy learners: one replay of every seat's moves, which all draw from."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float

from sparring.games.protocol import Actions, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.experience.replay import Outcomes, Replay
from sparring.learning.experience.replay_sampling import Sampler
from sparring.learning.experience.streams import Experience, ExperienceLayout, Labels
from sparring.storage.archive import State

OWNER = "owner"


class ReplayExperience(Experience):
    def __init__(
        self,
        layout: ExperienceLayout,
        capacity: int,
        compress: bool = False,
        samplers: Sequence[Sampler] = (),
        whole_episodes: bool = False,
        columns: Mapping[str, np.dtype] | None = None,
    ) -> None:
        """Each learner has a sampler. `whole_episodes` says that they will ask for such returns."""
        super().__init__(layout)
        self._is_shared = layout.spec.seats > 1
        owner = {OWNER: np.dtype(np.int32)} if self._is_shared else {}
        self.replay = Replay(
            layout.spec,
            layout.streams,
            capacity,
            layout.frames,
            layout.rules[0] if whole_episodes and not self._is_shared else None,
            {**self._label_types, **owner, **(columns or {})},
            samplers or [Sampler() for _ in layout.rules],
            compress,
        )

    def record(self, turn: Turn, actions: Actions, labels: Labels) -> None:
        streams = self.decisions.streams
        slots = self.replay.add(streams, turn.observation, turn.mask, actions)
        if self._is_shared:
            self.replay.columns[OWNER][slots] = self.owners[streams]
        for name, column in labels.items():
            self.replay.columns[name][slots] = column

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        self.replay.add_rewards(rewards)

    def terminate(self, streams: Indices) -> None:
        self.replay.terminate(streams)

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        self.replay.truncate(streams, observations, masks)

    def labels_at(self, rows: Indices) -> dict[str, np.ndarray]:
        slots = rows % self.replay.capacity
        return {name: self.replay.columns[name][slots] for name in self._label_types}

    def is_own(self, learner: int, rows: Indices) -> Bool[np.ndarray, " rows"] | bool:
        """Return whether the learner made these moves itself."""
        if not self._is_shared:
            return True
        return self.replay.columns[OWNER][rows % self.replay.capacity] == learner

    def outcomes(self, learner: int, rows: Indices, n: int | Literal["episode"]) -> Outcomes:
        """Return what followed some moves, by the learner's own objective.

        A longer return follows the mover's later choices, so others' moves get only one step.
        """
        if n == "episode" and not self._is_shared:
            return self.replay.episode_outcomes(rows)
        steps = self.replay.capacity if n == "episode" else n
        rule, is_own = self.layout.rules[learner], self.is_own(learner, rows)
        return self.replay.n_step_outcomes(rows, rule, np.where(is_own, steps, 1))

    def state(self) -> State:
        return super().state() | {"replay": self.replay.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.replay.restore(state["replay"])
