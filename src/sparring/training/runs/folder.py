"""The run folder: who owns it, and what it holds."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sparring.runtime.errors import DamagedFileError
from sparring.schema.settings import RawSettings
from sparring.storage import run_files
from sparring.storage.files import owning, read_toml, remove_partial_files
from sparring.storage.run_files import BEST, CHECKPOINTS, CONFIG, LAST, POLICY_FORMAT
from sparring.training.runs.checkpoints import Checkpoints

if TYPE_CHECKING:
    from sparring.runtime.team import Team

PROCESS, TEACHER_STAGE = "process-", "teacher"


class RunFolder:
    def __init__(self, path: Path, team: "Team | None" = None) -> None:
        self.path = path
        self.config = path / CONFIG
        self.metrics = path / "metrics.jsonl"
        self.episodes = path / "episodes.csv"
        self.tensorboard = path / "tensorboard"
        self.best, self.last = path / BEST, path / LAST
        self.wandb, self.carried = path / "wandb", path / "carried"
        self.curve = path / "curve.png"
        self.teacher, self.comparison = path / "teacher.safetensors", path / "comparison.json"
        self.continual, self.continual_plot = path / "continual.json", path / "continual.png"
        self.checkpoints = Checkpoints(path / CHECKPOINTS, team)
        self._team = team

    def of_process(self, rank: int) -> "RunFolder":
        """Return a process's own folder. With a subfolder each, hosts need not share storage."""
        return RunFolder(self.path / f"{PROCESS}{rank}", self._team) if rank else self

    def learner(self, name: str) -> Path:
        return self.path / "learners" / f"{name}.safetensors"

    def generation(self, name: str) -> Path:
        return self.path / "generations" / f"{name}.safetensors"

    def task_policy(self, number: int) -> Path:
        return self.path / f"task-{number}.safetensors"

    @contextmanager
    def owned(self) -> Iterator[None]:
        run_files.restore_config(self.path)
        with owning(self.path, self.config, "run", may_precede=(PROCESS, self.carried.name)):
            remove_partial_files(self.checkpoints.path)
            yield

    def write_config(self, table: RawSettings) -> None:
        run_files.write_config(self.path, table)

    def broken_policies(self) -> list[Path]:
        """Return those of the best and the last that are missing or damaged."""
        return [path for path in (self.best, self.last) if not _is_whole_policy(path)]

    def threads(self) -> int | None:
        """Return its run's threads. JAX must be told before the checkpoint can be agreed on."""
        with suppress(DamagedFileError):
            if outline := self.checkpoints.outline():
                return outline["settings"]["threads"]
        return read_toml(self.config).get("threads") if self.config.exists() else None


def _is_whole_policy(path: Path) -> bool:
    try:
        return path.exists() and bool(POLICY_FORMAT.read(path))
    except DamagedFileError:
        return False
