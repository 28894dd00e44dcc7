"""One run of a sweep. It has a process of its own, on this machine or on a node."""

import os
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sparring.config.request import Request
from sparring.experiments.cluster import require_shared
from sparring.experiments.records import PRUNED
from sparring.runtime.children import Ask, Child, CrashError
from sparring.runtime.errors import FolderInUseError, SparringError
from sparring.storage.files import explained
from sparring.training.api import carry_out
from sparring.training.progress import Progress
from sparring.training.signals import absorb_signals

_SECONDS_FOR_A_LOST_RUN_TO_LET_GO = 30
_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Job:
    sweep: Path
    name: str  # its folder within the sweep's
    request: Request

    @property
    def path(self) -> Path:
        return self.sweep / self.name

    def start(self) -> Child:
        log = self.sweep / "logs" / f"{self.name}.txt"
        environment = dict.fromkeys(_THREAD_POOLS, str(self.request.settings.threads))
        environment |= {"WANDB_RUN_GROUP": self.sweep.name, "WANDB_NAME": self.name}
        with explained("write", log):
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("ab") as output:
                return Child(partial(_train, self), environment, output)


def failure_of(child: Child) -> str:
    """Wait for a run, and return why it failed, or nothing."""
    try:
        child.result()
    except CrashError as error:
        return f"Its process {error}"
    except Exception as error:
        return str(error)
    return ""


def run_on_node(job: Job, carried: Path) -> str:
    """Train as a Ray task. If this node is lost, Ray repeats it on another, and it resumes."""
    try:
        require_shared(carried)
        os.chdir(carried)
        return failure_of(job.start())
    except SparringError as error:
        return str(error)


def _train(job: Job, _ask: Ask) -> None:
    def stop_if_told(progress: Progress) -> None:
        if (job.path / PRUNED).exists() or stop_file(job.sweep).exists():
            progress.stop()

    absorb_signals()
    deadline = time.monotonic() + _SECONDS_FOR_A_LOST_RUN_TO_LET_GO
    while True:
        try:
            carry_out(job.request, job.path, stop_if_told)
            return
        except FolderInUseError:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)


def stop_file(sweep: Path) -> Path:
    """While it exists, runs save and stop. A file reaches any node, and a signal does not."""
    return sweep / ".stop"
