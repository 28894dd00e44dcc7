"""The settings of a sequence of tasks."""

from typing import Literal, Self

from pydantic import Field, model_validator

from sparring.config.budget import EVALUATIONS
from sparring.learning.schedules import Amount, Schedule
from sparring.schema.settings import AUTO, PlainDict, Settings

MAX_TASKS = 64
READINGS_PER_TASK = 100
_EVALUATIONS_PER_TASK, _ESTIMATES_PER_TASK, _PERIODIC_CONSOLIDATIONS = 5, 10, 10

StrategyName = Literal[
    "naive", "multitask", "boundary", "periodic", "drift", "rehearsal", "rehearsal-ewc"
]


class Task(Settings):
    name: str = ""
    """What it is called in plots and results."""
    game: PlainDict = Field(default_factory=dict)
    """Changes to the run's `game`. With another `id`, it is a game of its own."""
    steps: int = Field(AUTO, ge=1, le=10**12)
    """Its steps, or if the run has `steps` or `minutes`, its share of them. By default all shares are equal."""  # noqa: E501
    learning_rate: Amount = AUTO
    """Replaces `agent.learning_rate`, and spans this task alone."""


class DriftSettings(Settings):
    reading_steps: int = Field(AUTO, ge=1)
    """A reading is the mean return over at least this many steps and 8 episodes."""
    short_window: int = Field(6, ge=1, le=10_000)
    """Readings in the short moving average."""
    long_window: int = Field(50, ge=5, le=10_000)
    """Readings in the long one."""
    threshold: float = Field(-3.0, lt=0)
    """The game has changed when the short average minus the long one falls below this."""
    unit: Literal["std", "return"] = "std"
    """Of the threshold: standard deviations of the earlier readings, or the game's own units."""
    observations: bool = True
    """The game has also changed when its episodes begin to look different."""

    @model_validator(mode="after")
    def _windows_differ(self) -> Self:
        if self.long_window < self.short_window + 4:
            raise ValueError("long_window should be at least 4 more than short_window")
        return self


class ContinualSettings(Settings):
    tasks: tuple[Task, ...] = Field((), max_length=MAX_TASKS)
    """Games with the same spaces, learnt in order. Each is a game id or a [table](#a-task)."""
    strategy: StrategyName = AUTO
    """[How old skills are kept](../guides/continual.md#strategies). A sequence gets `rehearsal`, if its agent takes that."""  # noqa: E501
    stiffness: Amount = AUTO
    """How firmly EWC holds the old weights, on a scale that suits any game. At 0 it is `naive`."""
    strength: Amount = AUTO
    """In place of `stiffness`, the lambda of a penalty on the raw Fisher, within the loss. Each game needs its own."""  # noqa: E501
    decay: float = Field(1.0, ge=0, le=1)
    """Each consolidation multiplies the earlier EWC penalties by this."""
    samples: int = Field(2048, ge=1, le=1_000_000)
    """Fresh moves behind each estimate of the Fisher. Rehearsal keeps this many states in all."""
    fisher_clip: float = Field(0.0, ge=0)
    """The most that one weight's Fisher counts for in one estimate. 0 sets no limit."""
    every: int = Field(AUTO, ge=1)
    """Steps between the consolidations of `periodic`, or the estimates that wait for a drift."""
    rehearsal_weight: Amount = Schedule.constant(1)
    """Weight of the rehearsal loss."""
    rehearsal_batch: int = Field(64, ge=1, le=2**16)
    """Old states in each update."""
    rehearse_after: Literal["drift", "boundary"] = "drift"
    """When either kind of rehearsal takes in a task's states."""
    episodes: int = Field(AUTO, ge=1, le=100_000)
    """Test episodes behind each entry of the matrix, other than those that pick the best policy."""
    drift: DriftSettings = DriftSettings()

    @property
    def trigger(self) -> str:
        """What makes it consolidate: `boundary`, `periodic`, `drift`, or nothing."""
        if self.strategy in (AUTO, "naive", "multitask"):
            return ""
        return self.rehearse_after if self.rehearses else self.strategy

    @property
    def rehearses(self) -> bool:
        return self.strategy in ("rehearsal", "rehearsal-ewc")

    @property
    def has_ewc(self) -> bool:
        return bool(self.trigger) and self.strategy != "rehearsal"

    @property
    def evaluations(self) -> int:
        """How many the run has by default."""
        return max(EVALUATIONS, _EVALUATIONS_PER_TASK * len(self.tasks))

    @property
    def estimates(self) -> int:
        """How many times `every` fits in the run by default."""
        is_periodic = self.trigger == "periodic"
        return _PERIODIC_CONSOLIDATIONS if is_periodic else _ESTIMATES_PER_TASK * len(self.tasks)

    def task_names(self) -> list[str]:
        return [task.name or f"task {number}" for number, task in enumerate(self.tasks, 1)]
