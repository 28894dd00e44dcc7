"""Distillation (Rusu et al. 2016) as a loss term: a teacher labels the student's own states."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Array

from sparring.games.protocol import Actions, Games, GameSpec, Indices, Masks
from sparring.games.symmetries import Symmetry
from sparring.learning.distributions import divergence
from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import Logits, legal_softmax
from sparring.learning.schedules import Clock, Schedule
from sparring.methods.settings import Output
from sparring.methods.terms.protocol import LossInputs, LossTerm
from sparring.methods.terms.teacher_settings import TeacherSettings
from sparring.play.players.bots import BotPlayer
from sparring.play.players.wrappers import answer_of
from sparring.play.policy import Policy
from sparring.storage.archive import State
from sparring.usercode.code import Code

TEACHER = "teacher"

_Q_TEMPERATURE, _WEIGHTS_A_MICROSECOND = 0.05, 15_000


def distillation_term(settings: TeacherSettings) -> LossTerm:
    return LossTerm(TEACHER, _Imitation(settings.temperature), settings.power)


def temperature_for_moves(output: Output) -> float:
    """Return what suits labels that name one move. Q-values lie much closer than logits do."""
    return _Q_TEMPERATURE if output == "q-values" else 1.0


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

    def label(self, games: Games, actions: Actions, now: Clock) -> np.ndarray | None:
        if _has_faded(self._power, now):
            return None
        memory, streams, mask = self._memory, games.movers(), games.turn.mask
        stacks = memory.push(streams, games.turn.observation)
        if self._views and not self._teacher.remembers:  # a memory cannot be turned
            # Drawn from the step, so that there is nothing to save.
            drawn = np.random.default_rng(now.step).permutation(len(self._symmetries) + 1)
            views = drawn[: self._views].tolist()
            logits = np.mean([self._logits(stacks, mask, view) for view in views], axis=0)
        else:
            logits = self._teacher.advance(memory, streams, stacks, mask)
        memory.note_moves(streams, actions)
        return legal_softmax(logits * self._sharpness, mask)

    def microseconds(self, games: Games, game: int, now: Clock) -> float:
        calls = 0 if _has_faded(self._power, now) else max(self._views, 1)
        return calls * self._teacher.parameters / _WEIGHTS_A_MICROSECOND

    def _logits(self, stacks: Stacks, mask: Masks, view: int) -> Logits:
        """Return the logits for the true actions. View 0 is the position as it is."""
        if not view:
            return self._teacher.logits_of(stacks, mask)
        _, actions, is_known, _ = symmetry = self._symmetries[view - 1]
        logits = self._teacher.logits_of(symmetry.seen(stacks), mask[:, np.argsort(actions)])
        if not (is_unsure := (mask & ~is_known).any(axis=-1, keepdims=True)).any():
            return logits[:, actions]
        return np.where(is_unsure, self._teacher.logits_of(stacks, mask), logits[:, actions])

    def begin_episodes(self, streams: Indices) -> None:
        self._memory.forget(streams)

    def state(self) -> State:
        return {"memory": self._memory.arrays()}

    def restore(self, state: State) -> None:
        self._memory.restore(state["memory"])


class FunctionLabeller:
    """Labels each move with the one that a user's function names, as DAgger does (Ross 2011)."""

    def __init__(self, settings: TeacherSettings, spec: GameSpec, rng: np.random.Generator) -> None:
        self.dtype, self._power = np.dtype((np.float32, (spec.actions,))), settings.power
        code = self._code = Code.of(settings.function)
        self._rng = rng
        self._function = code.load("teacher", "teacher.function")
        # In a game in plain Python it is a bot, which is given a copy of the game.
        self._bot = BotPlayer(code, rng) if spec.encoding else None

    def label(self, games: Games, actions: Actions, now: Clock) -> np.ndarray | None:
        if _has_faded(self._power, now):
            return None
        if self._bot:
            moves = self._bot.choose(games, games.everyone).tolist()
        else:
            moves = [answer_of(self._function, "teacher", games, n) for n in range(games.count)]
        labels = np.zeros(games.turn.mask.shape, np.float32)
        for label, move in zip(labels, moves, strict=True):
            if move is not None:
                label[move] = 1
        return labels

    def microseconds(self, games: Games, game: int, now: Clock) -> float:
        return 0 if _has_faded(self._power, now) else games.bot_microseconds(self._code, game)

    def begin_episodes(self, streams: Indices) -> None:
        pass

    def state(self) -> State:
        return {"rng": self._rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self._rng.bit_generator.state = state["rng"]


def _has_faded(power: Schedule, now: Clock) -> bool:
    return power.at(*now) == power.end == 0
