"""What agents that learn from replay keep of their moves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float64, Int64

from sparring.base.archive import State
from sparring.games.protocol import Actions, GameSpec, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.experience.replay import Replay
from sparring.learning.experience.replay_links import ReturnRule
from sparring.learning.experience.replay_sampling import Sampler
from sparring.learning.schedules import Clock
from sparring.methods.settings import ReplaySettings
from sparring.methods.terms.protocol import LossTerm, LossTerms
from sparring.models.encoders import FrameMemory

Owners = Int64[np.ndarray, " streams"]
"""The number of the player in each stream, which a league keeps up to date."""

OWNER = "owner"


def return_rule(settings: ReplaySettings, spec: GameSpec) -> ReturnRule:
    weights = spec.paid(np.eye(len(spec.reward_components)))
    return ReturnRule(settings.gamma, weights, *settings.reward_range, settings.reward_scale)


class Experience:
    """Each stream's latest frames, replay, and the loss terms that label what enters it."""

    def __init__(
        self,
        settings: ReplaySettings,
        spec: GameSpec,
        streams: int,
        terms: Sequence[LossTerm],
        episode_rule: ReturnRule | None = None,
        sampler: Sampler | None = None,
        owners: Owners | None = None,
    ) -> None:
        self._owners = owners
        self.memory = FrameMemory(spec, streams, settings.frames)
        self.terms = LossTerms(terms)
        self.replay = Replay(
            spec,
            streams,
            settings.replay_size,
            settings.frames,
            episode_rule,
            self.terms.columns | ({} if owners is None else {OWNER: np.dtype(np.int32)}),
            sampler,
            settings.replay_compression,
        )

    def record(self, streams: Indices, turn: Turn, actions: Actions, now: Clock) -> None:
        slots = self.replay.add(streams, turn.observation, turn.mask, actions)
        if self._owners is not None:
            self.replay.columns[OWNER][slots] = self._owners[streams]
        for name, labels in self.terms.labels(streams, turn.observation, turn.mask, now).items():
            self.replay.columns[name][slots] = labels

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        self.replay.add_rewards(rewards)

    def terminate(self, streams: Indices) -> None:
        self.replay.terminate(streams)

    def truncate(self, streams: Indices, observations: Observations, masks: Masks) -> None:
        self.replay.truncate(streams, observations, masks)

    def begin_episodes(self, streams: Indices) -> None:
        self.memory.forget(streams)
        self.terms.begin_episodes(streams)

    def state(self) -> State:
        parts = {"replay": self.replay.state(), "terms": self.terms.state()}
        return parts | {"memory": self.memory.arrays()}

    def restore(self, state: State) -> None:
        self.replay.restore(state["replay"])
        self.terms.restore(state.get("terms", {}))
        self.memory.restore(state["memory"])


class Share(NamedTuple):
    """A learner's part in the experience of a league."""

    experience: Experience
    owner: int
    objective: Float64[np.ndarray, " components"]
