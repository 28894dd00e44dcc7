"""What agents that learn from replay do alike: keep moves, and take stock of their rounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.agents.loss_terms import LossTerm, LossTerms
from sparring.agents.settings import AgentSettings
from sparring.base.archive import State
from sparring.base.errors import SparringError
from sparring.games.protocol import Actions, GameSpec, Indices, Turn
from sparring.learning.inputs import FrameMemory
from sparring.learning.replay import Replay
from sparring.learning.replay_links import ReturnRule
from sparring.learning.replay_sampling import Sampler
from sparring.learning.schedules import Clock


def return_rule(settings: AgentSettings, spec: GameSpec) -> ReturnRule:
    every_component = np.ones(len(spec.reward_components))
    return ReturnRule(
        settings.gamma, every_component, *settings.reward_range, settings.reward_scale
    )


class Experience:
    """Each stream's latest frames, replay, and the loss terms that label what enters it."""

    def __init__(
        self,
        settings: AgentSettings,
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
        """Keep the moves that are about to be played."""
        slots = self.replay.add(streams, turn.observation, turn.mask, actions)
        self.terms.label(self.replay, slots, streams, (turn.observation, turn.mask), now)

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


class Rounds:
    """When rounds of learning are due, and the means of what they report."""

    def __init__(self, settings: AgentSettings, names: Sequence[str]) -> None:
        self._settings, self._names = settings, names
        self._count = 0
        self._latest: Any = None  # perhaps still being computed
        self._sum, self._summed = np.zeros(len(names)), 0

    def take_one_due(self, step: int) -> bool:
        is_due = self._count < (step - self._settings.warmup) // self._settings.learn_every
        self._count += is_due
        return is_due

    def started(self, statistics: Any) -> None:
        self._latest = statistics

    def finish(self) -> None:
        """Wait for the round in flight. Nothing may be saved before it is known to be sound."""
        if self._latest is None:
            return
        statistics = np.asarray(self._latest)
        if not np.isfinite(statistics).all():
            raise SparringError(
                "The loss or its gradient became NaN or infinite. Try a lower "
                "agent.learning_rate or agent.reward_scale."
            )
        self._latest = None
        self._sum += statistics
        self._summed += 1

    def take_means(self) -> dict[str, float]:
        """Since the last call. `value` comes in the game's reward units."""
        self.finish()
        if not self._summed:
            return {}
        means = dict(zip(self._names, (self._sum / self._summed).tolist(), strict=True))
        self._sum[:], self._summed = 0, 0
        return means | {"value": means["value"] / self._settings.reward_scale}

    def state(self) -> State:
        self.finish()
        return {"rounds": self._count, "statistics_sum": self._sum, "rounds_summed": self._summed}

    def restore(self, state: State) -> None:
        self._count, self._summed = state["rounds"], state["rounds_summed"]
        self._sum[:] = state["statistics_sum"]
