"""Taking stock of an agent's compiled rounds of learning."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.base.archive import State
from sparring.base.errors import SparringError
from sparring.methods.settings import ReplaySettings


class Reports:
    """The means of what rounds report."""

    def __init__(self, names: Sequence[str], reward_scale: float) -> None:
        self._names, self._reward_scale = names, reward_scale
        self._latest: Any = None  # perhaps still being computed
        self._sum, self._summed = np.zeros(len(names)), 0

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
        return means | {"value": means["value"] / self._reward_scale}

    def state(self) -> State:
        self.finish()
        return {"statistics_sum": self._sum, "rounds_summed": self._summed}

    def restore(self, state: State) -> None:
        self._sum[:], self._summed = state["statistics_sum"], state["rounds_summed"]


class Rounds(Reports):
    """The same for an agent with replay, and when its rounds are due."""

    def __init__(self, settings: ReplaySettings, names: Sequence[str]) -> None:
        super().__init__(names, settings.reward_scale)
        self._settings, self._count = settings, 0

    def take_one_due(self, step: int) -> bool:
        is_due = self._count < (step - self._settings.warmup) // self._settings.learn_every
        self._count += is_due
        return is_due

    def state(self) -> State:
        return {"rounds": self._count, **super().state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._count = state["rounds"]
