"""What each move of a turn-based PettingZoo game paid.

Such a game should write a move's rewards to `rewards`, and add them to `_cumulative_rewards`, which
`last()` shows to an agent at its turn. Authors often keep up only the one that their loop reads.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float64

Rewards = Float64[np.ndarray, " seats"]


class RewardReader:
    """For one episode."""

    def __init__(self, env: Any, agents: Sequence[Any]) -> None:
        self._env, self._agents = env, agents
        self._previous: Rewards = np.zeros(len(agents))
        self._writes_rewards = self._accumulates = self._disagrees = False

    def of_step(self, mover: int, action: int) -> Rewards:
        """Play the move."""
        before = self._read("_cumulative_rewards")
        self._env.step(action)
        rewards, after = self._read("rewards"), self._read("_cumulative_rewards")
        previous, self._previous = self._previous, rewards
        self._accumulates |= bool(after.any()) and not self._has_one_table()
        by_last = after - before
        by_last[mover] = after[mover]  # `last()` has just shown it what it had before

        if not rewards.any():
            if not self._writes_rewards:
                return by_last
            return np.where((after != before) & (after != 0), by_last, 0)
        self._writes_rewards = True
        if self._accumulates and (rewards == previous).all():
            if not by_last.any():
                return by_last  # an earlier move's rewards, which were never cleared
            self._disagrees |= bool((after == before).all() and (after != rewards).any())
        return rewards

    def doubts(self) -> list[str]:
        doubt = (
            "The game's rewards repeat those of the move before, but last() does not show them "
            "again. They are paid again: call _clear_rewards() at the start of step() if they "
            "should not be."
        )
        return [doubt] if self._disagrees else []

    def _has_one_table(self) -> bool:
        return getattr(self._env, "rewards", None) is self._env._cumulative_rewards

    def _read(self, table: str) -> Rewards:
        by_agent = getattr(self._env, table, {})
        return np.array([by_agent.get(agent, 0) for agent in self._agents], float)
