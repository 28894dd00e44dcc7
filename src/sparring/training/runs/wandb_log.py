"""Logging to Weights & Biases. The client has a thread, so neither its faults nor its waits
reach training."""

import os
import threading
import uuid
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

import numpy as np

from sparring.config.logging import LogSettings
from sparring.play.policy import Policy
from sparring.runtime.output import notify
from sparring.schema.settings import RawSettings
from sparring.storage.files import read_text, write_text
from sparring.training.runs.folder import RunFolder
from sparring.training.runs.log_files import Metrics

_SECONDS_TO_CONNECT = _SECONDS_TO_FINISH = 30


class WandbLog:
    def __init__(
        self,
        settings: LogSettings,
        config: RawSettings,
        folder: RunFolder,
        record: Callable[[Policy], bytes],
    ) -> None:
        """`config` is all the run's settings, and `record` makes a GIF of a policy."""
        self._settings, self._config, self._folder, self._record = settings, config, folder, record
        self._tasks: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._run: Any = None
        self._first_step = 0
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def write(self, step: int, metrics: Metrics, histograms: dict[str, np.ndarray]) -> None:
        if self._thread.is_alive():
            self._tasks.put(partial(self._log, step, metrics, histograms))

    def add_media(self, final: Policy | None, best_score: float | None) -> None:
        """Log the run's pictures, and once it is finished a recording of its best policy."""
        gif = b""
        if final and self._thread.is_alive():
            try:
                gif = self._record(final)
            except Exception as error:
                notify(f"Weights & Biases gets no recording: {error}")
        self._tasks.put(partial(self._summarise, gif, best_score))

    def close(self) -> None:
        self._tasks.put(None)
        self._thread.join(_SECONDS_TO_CONNECT + _SECONDS_TO_FINISH)
        if self._thread.is_alive():
            notify(f"Weights & Biases did not finish. What it has is in {self._folder.wandb}.")

    def _serve(self) -> None:
        try:
            self._start()
            try:
                while task := self._tasks.get():
                    task()
            finally:
                self._run.finish()
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            notify(f"Weights & Biases failed, so the run goes on without it: {reason}")

    def _start(self) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        log, path = self._settings, self._folder.path.resolve()
        entity, _, project = log.wandb.rpartition("/")
        self._run = wandb.init(
            project=project,
            entity=entity or None,
            id=self._identity(),
            name=os.environ.get("WANDB_NAME") or path.name,
            dir=path,
            mode="offline" if log.wandb_offline else None,
            resume=None if log.wandb_offline else "allow",
            reinit="create_new",  # the caller may have a run of its own
            settings=wandb.Settings(
                console="off",
                quiet=True,
                init_timeout=_SECONDS_TO_CONNECT,
                login_timeout=1,  # a prompt for a key would be lost under the progress bar
                finish_timeout=_SECONDS_TO_FINISH,
                x_disable_stats=True,  # these ask cloud metadata addresses about the machine
                x_disable_machine_info=True,
            ),
        )
        self._run.config.update(self._config, allow_val_change=True)
        self._first_step = self._run.step

    def _identity(self) -> str:
        if not (kept := self._folder.wandb / "id").exists():
            write_text(kept, uuid.uuid4().hex[:12])
        return read_text(kept).strip()

    def _log(self, step: int, metrics: Metrics, histograms: dict[str, np.ndarray]) -> None:
        import wandb

        # After a kill, a run repeats the lines since its checkpoint, which the server already has.
        if step >= self._first_step:
            charts = {name: wandb.Histogram(values.ravel()) for name, values in histograms.items()}
            self._run.log(metrics | charts, step=step, commit=True)  # or it waits for the next

    def _summarise(self, gif: bytes, best_score: float | None) -> None:
        import wandb

        pictures = filter(os.path.exists, (self._folder.curve, self._folder.continual_plot))
        media = {path.stem: wandb.Image(str(path)) for path in pictures}
        if gif:
            (path := self._folder.wandb / "replay.gif").write_bytes(gif)
            media["replay"] = wandb.Video(str(path), format="gif")
        self._run.log(media, commit=True)
        self._run.summary["best_score"] = best_score
