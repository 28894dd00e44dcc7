"""What agents that learn from replay keep of their moves."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from sparring.agents.loss_terms import LossTerm, LossTerms
from sparring.agents.settings import ReplaySettings
from sparring.base.archive import State
from sparring.games.protocol import Actions, GameSpec, Indices, Masks, Turn
from sparring.games.spaces import Observations
from sparring.learning.inputs import FrameMemory
from sparring.learning.replay import Replay
from sparring.learning.replay_links import ReturnRule
from sparring.learning.replay_sampling import Sampler
from sparring.learning.schedules import Clock


def return_rule(settings: ReplaySettings, spec: GameSpec) -> ReturnRule:
    every_component = np.ones(len(spec.reward_components))
    return ReturnRule(
        settings.gamma, every_component, *settings.reward_range, settings.reward_scale
    )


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
    ) -> None:
        self.memory = FrameMemory(spec, streams, settings.frames)
        self.terms = LossTerms(terms)
        self.replay = Replay(
            spec,
            streams,
            settings.replay_size,
            settings.frames,
            episode_rule,
            self.terms.columns,
            sampler,
            settings.replay_compression,
        )

    def record(self, streams: Indices, turn: Turn, actions: Actions, now: Clock) -> None:
        slots = self.replay.add(streams, turn.observation, turn.mask, actions)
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
