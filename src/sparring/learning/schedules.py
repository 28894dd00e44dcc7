"""Rates that change as a run goes on."""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_serializer, model_validator

from sparring.schema.settings import Settings


class Clock(NamedTuple):
    """How far a run has come, as `Schedule.at` takes it."""

    step: int
    horizon: float


ScheduleFunction = Callable[[int, float], float]
"""From a `Clock`'s fields to a value, as `Schedule.at` is."""


class Schedule(Settings):
    """A number, or a table such as `{start = 1, end = 0.1, over = 0.2}`."""

    start: float
    """The value at step 0."""
    end: float
    """The value that it moves to, and then holds."""
    over: float = Field(1.0, gt=0)
    """How long that takes: a share of the `horizon` if at most 1, otherwise a number of steps."""
    shape: Literal["linear", "cosine", "exponential"] = "linear"
    """The path from `start` to `end`."""

    @classmethod
    def constant(cls, value: float) -> Self:
        return cls(start=value, end=value)

    def at(self, step: float, horizon: float) -> float:
        done = step / (self.over * horizon if self.over <= 1 else self.over)
        if done >= 1:
            return self.end
        if self.shape == "exponential":
            return self.start * (self.end / self.start) ** done
        if self.shape == "cosine":
            done = (1 - math.cos(math.pi * done)) / 2
        return self.start + (self.end - self.start) * done

    def is_always(self, value: float) -> bool:
        return self.start == self.end == value

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, given: Any) -> Any:
        if isinstance(given, Mapping | Schedule):
            return given
        try:
            number = float(given)
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number):
            raise ValueError("it should be a number, or a table with start and end")
        return {"start": number, "end": number}

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        if self.shape == "exponential" and min(self.start, self.end) <= 0:
            raise ValueError("an exponential schedule needs a start and an end above 0")
        return self

    @model_serializer(mode="wrap")
    def _to_number(self, as_table: Any) -> Any:
        return self.start if self.is_always(self.start) else as_table(self)


def _within(low: float, high: float) -> AfterValidator:
    def check(schedule: Schedule) -> Schedule:
        if not (low <= schedule.start <= high and low <= schedule.end <= high):
            bounds = f"at least {low}" if high == math.inf else f"between {low} and {high}"
            raise ValueError(f"it should be {bounds}")
        return schedule

    return AfterValidator(check)


Share = Annotated[Schedule, _within(0, 1)]
Amount = Annotated[Schedule, _within(0, math.inf)]
