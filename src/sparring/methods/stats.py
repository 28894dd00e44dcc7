"""Averaging what a learner's compiled rounds report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.base.archive import State
from sparring.base.errors import SparringError


class RoundStats:
    def __init__(self, names: Sequence[str], reward_scale: float) -> None:
        self._names, self._reward_scale = names, reward_scale
        self._latest: Any = None  # perhaps still being computed
        self._sum, self._summed = np.zeros(len(names)), 0

    def started(self, stats: Any) -> None:
        self._latest = stats

    def finish(self) -> None:
        """Wait for the round in flight. Nothing may be saved before it is known to be sound."""
        if self._latest is None:
            return
        stats = np.asarray(self._latest)
        if not np.isfinite(stats).all():
            raise SparringError(
                "The loss or its gradient became NaN or infinite. Try a lower "
                "agent.learning_rate or agent.reward_scale."
            )
        self._latest = None
        self._sum += stats
        self._summed += 1

    def take_means(self) -> dict[str, float]:
        """Return the means since the last call. `value` comes in the game's reward units."""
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
