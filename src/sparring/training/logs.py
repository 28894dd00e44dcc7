"""`metrics.jsonl`, `episodes.csv` and TensorBoard. A resume cuts them back to its checkpoint."""

import csv
import json
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from math import isnan
from pathlib import Path

import numpy as np
from tensorboardX import summary
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog

from sparring.base.archive import State
from sparring.base.files import explained
from sparring.training.folder import RunFolder

_EVENT_FILES = "events.out.tfevents.*"


class Logs:
    def __init__(
        self, folder: RunFolder, tensorboard: bool, step: int, saved: State | None
    ) -> None:
        self._folder = folder
        self._events: EventsWriter | None = None
        with explained("write the logs in", folder.path):
            for file in self._files():
                _cut_back(file, (saved or {}).get(file.name, 0))
            folder.metrics.touch()
            if tensorboard:
                folder.tensorboard.mkdir(exist_ok=True)
                # Not SummaryWriter: on a full disk its thread dies, and the next write hangs.
                # Names order the files by step; the random part keeps a quick restart's apart.
                suffix = f".{step:013d}.{uuid.uuid4().hex[:8]}"
                self._events = EventsWriter(str(folder.tensorboard.resolve() / "events"), suffix)
                # Tells a TensorBoard that is already open to drop what it has read from here on.
                restart = SessionLog(status=SessionLog.START)
                self._write_event(step + 1 if step else 0, session_log=restart)
                self._events.flush()

    def write(
        self, step: int, metrics: dict[str, float], histograms: dict[str, np.ndarray]
    ) -> None:
        with explained("write the logs in", self._folder.path):
            with self._folder.metrics.open("a", encoding="utf-8", newline="\n") as file:
                file.write(json.dumps({"step": step, **metrics}) + "\n")
            if self._events:
                summaries = [summary.scalar(name, value) for name, value in metrics.items()]
                summaries += [summary.histogram(name, x, 40) for name, x in histograms.items()]
                values = [value for part in summaries for value in part.value]
                self._write_event(step, summary={"value": values})
                self._events.flush()

    def write_episodes(self, columns: Sequence[str], rows: list[list[float]]) -> None:
        path = self._folder.episodes
        with explained("write", path), path.open("a", encoding="utf-8", newline="") as file:
            table = csv.writer(file, lineterminator="\n")
            if file.tell() == 0:
                table.writerow(columns)
            table.writerows(["" if isnan(x) else f"{x:.12g}" for x in row] for row in rows)

    def state(self) -> State:
        """The length of each file, once it is safely on disk."""
        with explained("write the logs in", self._folder.path):
            for path in (self._folder.metrics, self._folder.episodes):
                with path.open("ab") as file:
                    os.fsync(file.fileno())
            return {file.name: file.stat().st_size for file in self._files()}

    def close(self) -> None:
        if self._events:
            with suppress(OSError):  # every write was flushed, so this was reported already
                self._events.close()

    def _write_event(self, step: int, **content: object) -> None:
        assert self._events
        self._events.write_event(Event(wall_time=time.time(), step=step, **content))

    def _files(self) -> list[Path]:
        tables = filter(Path.exists, (self._folder.metrics, self._folder.episodes))
        return [*tables, *self._folder.tensorboard.glob(_EVENT_FILES)]


def _cut_back(file: Path, size: int) -> None:
    if size == 0:
        file.unlink()
    elif file.stat().st_size > size:
        os.truncate(file, size)
