"""What a Python caller is told as a run goes on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sparring.models.policy import Policy


@dataclass(frozen=True)
class Progress:
    """What a callback is told at each line of the log."""

    step: int
    steps: int
    """The step at which the run will be finished, unless a budget of `episodes` ends it first."""
    metrics: dict[str, float]
    """The line just written to `metrics.jsonl`."""
    score: float | None
    """The mean of `eval.metric` in the latest evaluation, if there has been one."""
    stop: Callable[[], None] = field(repr=False)
    """Call it to save and stop. The same call to `train` later goes on from there."""
    policy: "Callable[[], Policy]" = field(repr=False)
    """Call it, within the callback, for the policy as it is now. It needs `processes = 1`."""
    stage: str = ""
    """`teacher` while the run trains its teacher first; the other fields are then that stage's."""


Callback = Callable[[Progress], object]
