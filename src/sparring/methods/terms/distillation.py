"""Distillation (Rusu et al. 2016) as a loss term: a teacher labels the student's own states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Array

from sparring.base.archive import State
from sparring.games.protocol import Indices, Masks, Turn
from sparring.games.symmetries import Symmetry, turned
from sparring.learning.distributions import divergence
from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import Logits, legal_softmax
from sparring.learning.schedules import Clock
from sparring.methods.terms.protocol import LossInputs, LossTerm
from sparring.methods.terms.teacher_settings import TeacherSettings
from sparring.models.policy import Policy

TEACHER = "teacher"


def distillation_term(settings: TeacherSettings) -> LossTerm:
    return LossTerm(TEACHER, _Imitation(settings.temperature), settings.power)


def suitable_sharpness(logits: Logits, masks: Masks) -> float:
    """Return at least 1, and enough that the teacher typically prefers its best move by 2 nats."""
    choices = np.sort(np.where(masks, logits, -np.inf)[masks.sum(axis=-1) > 1], axis=-1)
    lead = float(np.median(choices[:, -1] - choices[:, -2])) if len(choices) else 0
    return float(f"{np.clip(2 / lead, 1, 10_000):.2g}") if lead > 0 else 1.0


@dataclass(frozen=True)
class _Imitation:
    temperature: float

    def __call__(self, batch: LossInputs) -> Array:
        return divergence(batch.labels[TEACHER], batch.ratings / self.temperature, batch.mask)


class TeacherLabeller:
    """Labels each move with the teacher's distribution."""

    def __init__(
        self,
        teacher: Policy,
        settings: TeacherSettings,
        streams: int,
        symmetries: Sequence[Symmetry],
    ) -> None:
        self._symmetries, self._views = symmetries, settings.views
        self.dtype = np.dtype((np.float32, (teacher.spec.actions,)))
        self._teacher, self._sharpness, self._power = teacher, settings.sharpness, settings.power
        self._memory = teacher.new_memory(streams)  # it may see more frames than the student

    def label(self, streams: Indices, turn: Turn, now: Clock) -> np.ndarray | None:
        if self._power.at(*now) == self._power.end == 0:
            return None
        stacks, views = self._memory.push(streams, turn.observation), [0]
        if self._views:  # drawn from the step, so that there is nothing to save
            drawn = np.random.default_rng(now.step).permutation(len(self._symmetries) + 1)
            views = drawn[: self._views].tolist()
        logits = np.mean([self._logits(stacks, turn.mask, view) for view in views], axis=0)
        return legal_softmax(logits * self._sharpness, turn.mask)

    def _logits(self, stacks: Stacks, mask: Masks, view: int) -> Logits:
        """Return the logits for the true actions. View 0 is the position as it is."""
        if not view:
            return self._teacher.logits_of(stacks, mask)
        places, actions, is_known = self._symmetries[view - 1]
        logits = self._teacher.logits_of(turned(stacks, places), mask[:, np.argsort(actions)])
        if not (is_unsure := (mask & ~is_known).any(axis=-1, keepdims=True)).any():
            return logits[:, actions]
        return np.where(is_unsure, self._teacher.logits_of(stacks, mask), logits[:, actions])

    def begin_episodes(self, streams: Indices) -> None:
        self._memory.forget(streams)

    def state(self) -> State:
        return {"memory": self._memory.arrays()}

    def restore(self, state: State) -> None:
        self._memory.restore(state["memory"])
