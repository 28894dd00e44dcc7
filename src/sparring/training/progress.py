"""What a Python caller is told: as a run goes on, and when it ends or stops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float64

from sparring.runtime.errors import SparringError, brief, did_you_mean
from sparring.schema.settings import RawSettings
from sparring.training.runs.folder import RunFolder
from sparring.training.runs.log_files import logged

if TYPE_CHECKING:
    from sparring.play.policy import Policy


@dataclass(frozen=True)
class Progress:
    """What a callback is told at each line of the log."""

    step: int
    steps: int
    """The step at which the run will be finished, unless another budget ends it first."""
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
Callbacks = Callback | Sequence[Callback] | None
Curve = tuple[Float64[np.ndarray, " lines"], Float64[np.ndarray, " lines"]]


def as_one(callbacks: Callbacks) -> Callback | None:
    """Join a list of callbacks. What a callback returns is ignored."""
    if callbacks is None or callable(callbacks):
        return callbacks
    if not isinstance(callbacks, Sequence) or not all(map(callable, callbacks)):
        raise SparringError(
            f"callback = {brief(callbacks)}: it should be a function that takes a Progress, or a "
            "list of them."
        )

    def tell_each(progress: Progress) -> None:
        for callback in callbacks:
            callback(progress)

    return tell_each


@dataclass(frozen=True)
class Run:
    """How a run stands. It also serves as the path of its folder."""

    folder: Path
    step: int
    finished: bool
    best_score: float | None
    """The best policy's mean of `eval.metric`. Where that picked it, it flatters it a little."""
    settings: RawSettings = field(repr=False)
    """What `config.toml` holds."""
    comparison: dict[str, Any] | None = field(default=None, repr=False)
    """Once a run with a teacher is finished, what its `comparison.json` holds."""
    continual: dict[str, Any] | None = field(default=None, repr=False)
    """For a sequence of tasks, what its `continual.json` holds."""
    verdict: str = field(default="", repr=False)
    """Once it is finished: how good its policy is, whether it was improving, and what to try."""
    _network: str = field(default="", repr=False)

    def policy(self) -> "Policy":
        """Load the run's best policy."""
        from sparring.play.policy_files import load

        return load(self.folder, network=self._network)

    def curve(self, key: str = "train/return", by: str = "step") -> Curve:
        """Return two arrays, such as steps and returns, from the lines of the log that have `key`.

        Both arguments are keys of `metrics.jsonl`. `by` is usually `step`, `episodes` or `seconds`.
        """
        lines = logged(RunFolder(self.folder).metrics)
        known = sorted({name for line in lines for name in line})
        for name in {key, by}.difference(known):
            hint = did_you_mean(name, known) or f" It has {', '.join(known) or 'nothing yet'}."
            raise SparringError(f"The log of {self.folder} has no {name!r}.{hint}")
        points = [(line[by], line[key]) for line in lines if key in line and by in line]
        across, up = np.array(points, float).reshape(-1, 2).T
        return across, up

    def __fspath__(self) -> str:
        return str(self.folder)
