"""Letting imitation fade only while the agent does as well as its examples."""

from statistics import fmean

from sparring.games.protocol import Actions, Games
from sparring.learning.schedules import Schedule
from sparring.storage.archive import State
from sparring.training.monitors.monitor import Monitor
from sparring.training.tally import Tally

_RECENT_EPISODES = 30


class HeldFade(Monitor):
    """A schedule whose clock stands still while recent returns are below a `bar`."""

    def __init__(self, schedule: Schedule, bar: float) -> None:
        self._schedule, self._bar = schedule, bar
        self._returns, self._step, self._held = list[float](), 0, 0

    def at(self, step: float, horizon: float) -> float:
        return self._schedule.at(step - self._held, horizon)

    def is_always(self, value: float) -> bool:
        return self._schedule.is_always(value)

    def after_step(self, games: Games, actions: Actions, tally: Tally, step: int) -> None:
        if (is_over := games.turn.over).any():
            self._returns = [*self._returns, *tally.returns()[is_over].tolist()][-_RECENT_EPISODES:]
        if len(self._returns) < _RECENT_EPISODES or fmean(self._returns) <= self._bar:
            self._held += step - self._step
        self._step = step

    def state(self) -> State:
        return {"returns": self._returns, "step": self._step, "held": self._held}

    def restore(self, state: State) -> None:
        self._returns, self._step, self._held = state["returns"], state["step"], state["held"]
