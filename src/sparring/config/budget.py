"""When a run ends, and how far along its schedules it is."""

from typing import NamedTuple

from sparring.learning.schedules import Clock

MAX_STEPS = 10**12
"""As the `steps` of a run with another budget, it sets no limit."""

BUDGETS = {
    "steps": "horizon",
    "episodes": "episode_horizon",
    "minutes": "minute_horizon",
    "work": "work_horizon",
}
"""Each budget, and the setting for how much of it the run's schedules span."""

AIMLESS_FACTOR = 3.0
"""A game is aimless at this many times the length of recent ones, unless `cut_aimless` says."""

LOG_LINES, EVALUATIONS, GENERATIONS = 100, 10, 20
"""How many a run has, unless its settings say how far apart they are."""


class Spent(NamedTuple):
    """What a run has used of each budget."""

    step: int = 0
    episodes: int = 0
    seconds: float = 0  # on the clock, which is read only for a budget of `minutes`
    work: float = 0  # estimated seconds of training
    startup: float = 0  # the part of `seconds` before the first step


class Budget(NamedTuple):
    """The settings of the same names. Those of a budget that the run lacks are 0 or None."""

    steps: int
    horizon: int
    episodes: int = 0
    episode_horizon: int | None = None
    minutes: float = 0
    minute_horizon: float | None = None
    work: float | None = None
    work_horizon: float | None = None
    closing: float = 0  # the share of `minutes` that is kept for what follows the last step

    @property
    def has_time(self) -> bool:
        """Whether its schedules follow time, on the clock or counted."""
        return bool(self.minute_horizon or self.work_horizon)

    def is_spent(self, spent: Spent) -> bool:
        return self.share_spent(spent) >= 1

    def share_spent(self, spent: Spent) -> float:
        """Return the share of whichever budget is nearest its end."""
        return min(max(self.shares_spent(spent).values()), 1)

    def shares_spent(self, spent: Spent) -> dict[str, float]:
        """Return the share of each budget, by the name of its setting."""
        return {
            "steps": spent.step / self.steps,
            "episodes": _share(spent.episodes, self.episodes),
            "minutes": self._share_of_minutes(spent, self.minutes),
            "work": _share(spent.work, self.work),
        }

    def to_extend(self, spent: Spent) -> str:
        """Name the setting that makes a finished run longer. Minutes take the place of work."""
        shares = self.shares_spent(spent)
        return "minutes" if self.work and not self.minutes else max(shares, key=shares.__getitem__)

    def progress(self, spent: Spent) -> float:
        """Return the share of whichever horizon is nearest. In an extended run it passes 1."""
        by_episodes = _share(spent.episodes, self.episode_horizon)
        return max(spent.step / self._step_horizon, by_episodes, self._share_of_time(spent))

    def position(self, spent: Spent) -> int:
        """Return the same as a step on the way to `horizon`. Without time, it is the real step."""
        return int(self.progress(spent) * self.horizon) if self.has_time else spent.step

    def clock(self, spent: Spent) -> Clock:
        """Return the step, and the horizon: where this pace reaches the nearest of them."""
        step, horizon = spent.step, float(self._step_horizon)
        if self.episode_horizon and spent.episodes:
            horizon = min(horizon, step * self.episode_horizon / spent.episodes)
        if step and (share := self._share_of_time(spent)):
            horizon = min(horizon, step / share)
        return Clock(step, horizon)

    @property
    def _step_horizon(self) -> int:
        # Where only time limits the steps, `horizon` is an estimate, which schedules do not follow.
        return MAX_STEPS if self.has_time and self.steps == MAX_STEPS else self.horizon

    def _share_of_time(self, spent: Spent) -> float:
        by_clock = self._share_of_minutes(spent, self.minute_horizon)
        return max(by_clock, _share(spent.work, self.work_horizon))

    def _share_of_minutes(self, spent: Spent, minutes: float | None) -> float:
        """Count from the first step, so that a slow start skips no part of a schedule."""
        if not minutes:
            return 0
        end = 60 * minutes * (1 - self.closing)
        start = spent.startup if spent.startup < end else 0
        return max(spent.seconds - start, 0) / (end - start)


def _share(used: float, limit: float | None) -> float:
    return used / limit if limit else 0
