"""MMD's rollouts, in which a game among rivals may pay its lead in points beside the win."""

import numpy as np
from jaxtyping import Float

from sparring.games.protocol import Actions, Turn
from sparring.learning.experience.rollouts import SeatRollouts
from sparring.learning.experience.streams import ExperienceLayout, Labels
from sparring.learning.margins import MarginScale, margins
from sparring.learning.schedules import Schedule
from sparring.runtime.team import Team
from sparring.storage.archive import State

_USUAL_LEAD, _LARGEST_LEAD = 0.7, 3  # in wins


class MarginRollouts(SeatRollouts):
    def __init__(self, layout: ExperienceLayout, steps: int, team: Team, margin: Schedule) -> None:
        super().__init__(layout, steps, team)
        self._margin, self._scale = margin, MarginScale()

    def record(self, turn: Turn, actions: Actions, labels: Labels) -> None:
        self._turn = turn
        super().record(turn, actions, labels)

    def add_rewards(self, rewards: Float[np.ndarray, "streams components"]) -> None:
        turn, spec = self._turn, self.layout.spec
        if (ended := turn.over & ~turn.truncated.any(axis=-1)).any():
            leads = self._scale.scaled(margins(turn.figures[ended, :, spec.figures.index("score")]))
            leads = (_USUAL_LEAD * np.nan_to_num(leads)).clip(-_LARGEST_LEAD, _LARGEST_LEAD)
            by_seat, share = rewards.reshape(turn.reward.shape).copy(), self._margin.at(*self.now)
            by_seat[ended] *= 1 - share
            by_seat[ended, :, 0] += share * leads / self._rule.scale
            rewards = by_seat.reshape(rewards.shape)
        super().add_rewards(rewards)

    def state(self) -> State:
        return super().state() | {"squared_margins": self._scale.squares}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._scale.squares[:] = state["squared_margins"]
