"""What a run folder says of itself, read without disturbing it or running any of its code."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path
from typing import Literal

from sparring.config.budget import Spent
from sparring.config.parsing import parse_settings
from sparring.config.recipes import read_recipe
from sparring.config.settings import RunSettings
from sparring.runtime.errors import DamagedFileError, SparringError
from sparring.storage.files import explained
from sparring.storage.run_files import POLICY_FORMAT
from sparring.training.runs.folder import RunFolder
from sparring.training.runs.log_files import Lines

PRUNED = "pruned"
"""A search leaves an empty file of this name in a run that it gives up on."""

AXES = ("step", "episodes", "seconds")

Status = Literal["finished", "unfinished", "pruned", "damaged"]


@dataclass
class Record:
    folder: RunFolder
    name: str
    status: Status = "damaged"
    note: str = ""  # what is wrong with it
    settings: RunSettings | None = None
    given: list[str] = field(default_factory=list)  # the keys that its user set
    lines: Lines = field(default_factory=list)

    @property
    def step(self) -> int:
        return int(self.lines[-1]["step"]) if self.lines else 0

    @property
    def scores(self) -> list[float]:
        """`eval.metric` at each evaluation."""
        assert self.settings
        key = f"eval/{self.settings.eval.metric}"
        # A game may mention `win` only when it is won.
        return [line.get(key, 0.0) for line in self.lines if "eval/return" in line]

    @property
    def score(self) -> float | None:
        """The last evaluation. The highest one picked the best policy, so it flatters the run."""
        return scores[-1] if self.settings and (scores := self.scores) else None


def read_record(path: Path, name: str) -> Record:
    record = Record(folder := RunFolder(path), name)
    try:
        record.settings = settings = parse_settings(read_recipe(folder.config))
        if not (settings.steps and settings.eval.metric):
            raise DamagedFileError(f"{folder.config} was not written by a run.")
        checkpoint = folder.checkpoints.outline()
        if checkpoint or folder.best.exists() or folder.metrics.exists():
            record.lines = read_lines(folder.metrics)
        for policy in (folder.best, folder.last) if record.lines else ():
            POLICY_FORMAT.read(policy)
    except SparringError as error:
        record.note = str(error).replace(f"{path}/", "")
        return record
    logged = record.lines[-1] if record.lines else {"step": 0, "episodes": 0}
    # The checkpoint is the truth, but those of a finished run may have been deleted.
    reached = checkpoint["loop"] if checkpoint else logged
    record.given = checkpoint["given"] if checkpoint else []
    if checkpoint:
        is_spent = settings.budget.is_spent(Spent(**checkpoint["loop"]["timeline"]["spent"]))
        is_spent &= not checkpoint["unreported"]  # stopped in its last evaluation
    else:
        counted = Spent(int(logged["step"]), int(logged["episodes"]))
        is_spent = settings.budget.is_spent(counted) or logged.get("budget_spent") == 1
    if not is_spent:
        record.status = "pruned" if (path / PRUNED).exists() else "unfinished"
    elif logged["step"] < reached["step"] or record.score is None:
        record.note = f"metrics.jsonl ends at step {record.step:,}, before the run did."
    else:
        record.status = "finished"
    return record


def read_lines(path: Path) -> Lines:
    """Return the whole lines of a log, which may be being written."""
    with explained("read", path):
        *texts, _ = path.read_bytes().split(b"\n")
    return [_line(text, number, path) for number, text in enumerate(texts, 1) if text.strip()]


def _line(text: bytes, number: int, path: Path) -> dict[str, float]:
    with suppress(ValueError, TypeError, AttributeError):
        line = {key: value for key, value in json.loads(text).items() if isfinite(value)}
        if line.keys() >= set(AXES):
            return line
    raise DamagedFileError(f"{path} is damaged at line {number}.")
