"""What a Python caller is told: as a run goes on, and when it ends or stops."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparring.base.settings import Table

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


@dataclass(frozen=True)
class Run:
    """How a run stands. It also serves as the path of its folder."""

    folder: Path
    step: int
    finished: bool
    best_score: float | None
    """The highest mean of `eval.metric`. It picked the best policy, so it flatters it a little."""
    settings: Table = field(repr=False)
    """What `config.toml` holds."""
    comparison: dict[str, Any] | None = field(default=None, repr=False)
    """Once a run with a teacher is finished, what its `comparison.json` holds."""
    continual: dict[str, Any] | None = field(default=None, repr=False)
    """For a sequence of tasks, what its `continual.json` holds."""
    _network: str = field(default="", repr=False)

    def policy(self) -> "Policy":
        """Load the run's best policy."""
        from sparring.models.policy_files import load

        return load(self.folder, network=self._network)

    def __fspath__(self) -> str:
        return str(self.folder)
