"""When a run ends, and how far along its schedules it is."""

from typing import NamedTuple

from sparring.learning.schedules import Clock


class Budget(NamedTuple):
    """The settings of the same names. Without a budget of episodes, the last two are 0 or None."""

    steps: int
    horizon: int
    episodes: int = 0
    episode_horizon: int | None = None

    def is_spent(self, step: int, episodes: int) -> bool:
        return step >= self.steps or 0 < self.episodes <= episodes

    def share_spent(self, step: int, episodes: int) -> float:
        """Return the share of whichever budget is nearer its end."""
        return min(max(step / self.steps, episodes / self.episodes if self.episodes else 0), 1)

    def clock(self, step: int, episodes: int) -> Clock:
        """Return the time. With a budget of episodes, the horizon is where this pace spends it."""
        if not (self.episode_horizon and episodes):
            return Clock(step, self.horizon)
        return Clock(step, min(self.horizon, step * self.episode_horizon / episodes))
