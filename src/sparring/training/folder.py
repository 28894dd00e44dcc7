"""The run folder: who owns it, its `config.toml`, and its checkpoints."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomli_w
from filelock import FileLock, Timeout

from sparring.base.archive import ArchiveFormat, State
from sparring.base.errors import DamagedFileError, SparringError
from sparring.base.files import PARTIAL, explained, remove_partial_files, replacing
from sparring.base.names import BEST, CONFIG, LAST
from sparring.base.notices import notify
from sparring.base.settings import Table

CHECKPOINT_FORMAT = ArchiveFormat("checkpoint", version=1)

_LOCK = ".lock"
_CHECKPOINT_NAME = re.compile(r"step-\d+\.safetensors")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / CONFIG
        self.metrics = path / "metrics.jsonl"
        self.episodes = path / "episodes.csv"
        self.tensorboard = path / "tensorboard"
        self.best, self.last = path / BEST, path / LAST
        self.curve = path / "curve.png"
        self.teacher, self.comparison = path / "teacher.safetensors", path / "comparison.json"
        self.continual, self.continual_plot = path / "continual.json", path / "continual.png"
        self._checkpoints = path / "checkpoints"
        self._damaged: list[Path] = []

    def learner(self, name: str) -> Path:
        return self.path / "learners" / f"{name}.safetensors"

    def generation(self, name: str) -> Path:
        return self.path / "generations" / f"{name}.safetensors"

    def task_policy(self, number: int) -> Path:
        return self.path / f"task-{number}.safetensors"

    @contextmanager
    def owned(self) -> Iterator[None]:
        """Hold the folder. The system lets go of the lock however the process ends."""
        with explained("use the folder", self.path):
            is_new = not self.path.exists()
            self.path.mkdir(parents=True, exist_ok=True)
            self._require_run_or_empty()
            lock = FileLock(self.path / _LOCK, blocking=False)
            try:
                lock.acquire()
            except Timeout:
                raise SparringError(f"{self.path} is in use by another process.") from None
        try:
            for folder in (self.path, self._checkpoints):
                remove_partial_files(folder)
            yield
        finally:
            never_began = is_new and not self.config.exists()
            lock.release()
            if never_began:
                (self.path / _LOCK).unlink(missing_ok=True)
                if not any(self.path.iterdir()):
                    self.path.rmdir()

    def _require_run_or_empty(self) -> None:
        if self.config.exists():
            return
        for entry in self.path.iterdir():
            if not entry.name.startswith((_LOCK, PARTIAL, ".DS_Store")):
                raise SparringError(
                    f"{self.path} is not a run folder: it holds {entry.name} but no config.toml. "
                    "Choose a new or empty folder with --out."
                )

    def write_config(self, table: Table) -> None:
        with replacing(self.config) as draft:
            draft.write_text(tomli_w.dumps(table, multiline_strings=True), encoding="utf-8")

    def write_checkpoint(self, step: int, state: State, keep: int) -> None:
        while self._damaged:  # out of the way, so that pruning does not count them
            with explained("rename", damaged := self._damaged.pop()):
                damaged.replace(damaged.with_suffix(".damaged"))
        CHECKPOINT_FORMAT.write(self._checkpoints / f"step-{step:013d}.safetensors", state)
        for old in self._checkpoints_newest_first()[keep:]:
            with explained("remove", old):
                old.unlink()

    def read_checkpoint(self) -> State | None:
        """The newest one that is whole, or None if there are none at all."""
        for path in self._checkpoints_newest_first():
            try:
                return CHECKPOINT_FORMAT.read(path)
            except DamagedFileError as error:
                notify(f"Skipping a checkpoint: {error}")
                self._damaged.append(path)
        if self._damaged:
            raise SparringError(
                f"Every checkpoint in {self._checkpoints} is damaged. The run's policies can "
                f"still start a new one: start_from={self.last}"
            )
        return None

    def _checkpoints_newest_first(self) -> list[Path]:
        found = (p for p in self._checkpoints.glob("*") if _CHECKPOINT_NAME.fullmatch(p.name))
        return sorted(found, reverse=True)
