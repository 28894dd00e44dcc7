"""Checking a sequence against the rest of its run, and choosing what it left open."""

from itertools import pairwise

from sparring.base.errors import SparringError
from sparring.games.protocol import GameSpec
from sparring.learning.schedules import Schedule
from sparring.methods.dqn.settings import DQNSettings
from sparring.training.continual.settings import ContinualSettings
from sparring.training.continual.tasks import shared_out
from sparring.training.settings import RunSettings

_READINGS_PER_TASK, _ESTIMATES_PER_TASK = 100, 10
_PERIODIC_CONSOLIDATIONS = 10
_EWC_STRENGTH = {"dqn": 1000.0, "a2c": 100.0, "ppo": 100.0}


def require_same_spaces(first: GameSpec, other: GameSpec, number: int) -> None:
    if other.describe() != first.describe():
        raise SparringError(
            f"The tasks' spaces differ: task 1 has {first.describe()}, but task {number} has "
            f"{other.describe()}."
        )
    if (other.figures, other.reward_components) != (first.figures, first.reward_components):
        raise SparringError(
            f"Tasks 1 and {number} are kinds of game that report different figures."
        )


def budget_of_tasks(settings: RunSettings, steps_for_one: int) -> int:
    """The steps of a run that names none."""
    return sum(task.steps or steps_for_one for task in settings.continual.tasks) or steps_for_one


def with_sequence_chosen(settings: RunSettings) -> ContinualSettings:
    """For a run whose budget and number of games are known."""
    continual, horizon = settings.continual, settings.horizon
    _require_workable(settings)
    if not (count := len(continual.tasks)):
        return continual
    drift = continual.drift.with_defaults(
        reading_steps=max(horizon // count // _READINGS_PER_TASK, 1)
    )
    continual = continual.with_defaults(episodes=settings.eval.episodes).changed(drift=drift)
    if not continual.trigger:
        return continual
    times = (
        _PERIODIC_CONSOLIDATIONS if continual.trigger == "periodic" else count * _ESTIMATES_PER_TASK
    )
    strength = Schedule.constant(_EWC_STRENGTH[settings.agent.kind])
    return continual.with_defaults(strength=strength, every=max(horizon // times, 1))


def _require_workable(settings: RunSettings) -> None:
    continual, agent, games = settings.continual, settings.agent, settings.parallel_games
    strategy = f"continual.strategy = {continual.strategy}"
    if not (tasks := continual.tasks):
        if continual.strategy != "naive":
            raise SparringError(f"{strategy} needs continual.tasks, and there are none.")
        return
    if len({task.steps is None for task in tasks}) > 1:
        raise SparringError("Give steps to all of continual.tasks, or to none.")
    if settings.episodes or settings.steps < settings.horizon:
        raise SparringError("A sequence of tasks shares out its steps: set no episodes or horizon.")
    if settings.teacher.is_named and not settings.teacher.policies:
        raise SparringError("A sequence of tasks needs its teacher trained: set teacher.policies.")
    is_ensemble = isinstance(agent, DQNSettings) and agent.members > 1
    if continual.trigger and (agent.kind not in _EWC_STRENGTH or is_ensemble):
        raise SparringError(f"{strategy} holds one network: of ppo, a2c, or dqn with one member.")
    if _smallest_share(settings.horizon, settings) < games:
        raise SparringError(
            f"steps = {settings.horizon} leaves a task without a move in each of {games} games."
        )
    if continual.strategy == "multitask" and _smallest_share(games, settings) < 1:
        raise SparringError(f"{strategy}: parallel_games = {games} leaves a task without a game.")


def _smallest_share(total: int, settings: RunSettings) -> int:
    ends = shared_out(total, settings.continual.tasks)
    return min(end - start for start, end in pairwise([0, *ends]))
