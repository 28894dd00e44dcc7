"""`metrics.jsonl`, `episodes.csv` and TensorBoard. A resume cuts them back to its checkpoint.

A log that cannot be written stops neither training nor a save. Its lines wait, in the checkpoint
too, until it can.
"""

import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from tensorboardX import summary
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog

from sparring.runtime.output import notify
from sparring.storage.archive import State
from sparring.storage.files import explained, replacing
from sparring.training.runs import log_files
from sparring.training.runs.folder import RunFolder

_EVENT_FILES = "events.out.tfevents.*"


class Logs:
    def __init__(
        self,
        folder: RunFolder,
        tensorboard: bool,
        step: int,
        episodes: int,
        columns: tuple[str, ...],
        saved: State,
    ) -> None:
        """Open the logs of a run that is at this step, after this many episodes."""
        self.folder = folder
        self._events: EventsWriter | None = None
        self._troubled: set[Path] = set()
        self._waiting: dict[Path, list[str]] = {folder.metrics: [], folder.episodes: []}
        waited = saved.get("waiting", {})
        with explained("write the logs in", folder.path):
            # The first checkpoint comes before any line of its own step.
            last = step if step or saved.get(folder.metrics.name) else -1
            _cut_back(folder.metrics, log_files.read_metrics, [], waited, last)
            read = partial(log_files.read_episodes, columns=columns)
            _cut_back(folder.episodes, read, [",".join(columns)], waited, episodes)
            for file in folder.tensorboard.glob(_EVENT_FILES):
                _cut_to_size(file, saved.get(file.name, 0))
            if tensorboard:
                self._start_events(step)

    def _start_events(self, step: int) -> None:
        self.folder.tensorboard.mkdir(exist_ok=True)
        # Not SummaryWriter: on a full disk its thread dies, and the next write hangs.
        # Names order the files by step; the random part keeps a quick restart's apart.
        suffix = f".{step:013d}.{uuid.uuid4().hex[:8]}"
        self._events = EventsWriter(str(self.folder.tensorboard.resolve() / "events"), suffix)
        # Tells a TensorBoard that is already open to drop what it has read from here on.
        self._write_event(step + 1 if step else 0, session_log=SessionLog(status=SessionLog.START))

    @contextmanager
    def forgiving(self, path: Path) -> Iterator[None]:
        """Guard the writing of a file that the run can do without, and tell of trouble once."""
        try:
            yield
        except Exception as error:
            if path not in self._troubled:
                notify(f"Training goes on, but {path} is not up to date: {error}")
            self._troubled.add(path)

    def write(
        self, step: int, metrics: log_files.Metrics, histograms: dict[str, np.ndarray]
    ) -> None:
        self._append(self.folder.metrics, [json.dumps({"step": step, **metrics})])
        if self._events:
            with self.forgiving(self.folder.tensorboard):
                summaries = [summary.scalar(name, value) for name, value in metrics.items()]
                summaries += [summary.histogram(name, x, 40) for name, x in histograms.items()]
                values = [value for part in summaries for value in part.value]
                self._write_event(step, summary={"value": values})

    def write_episodes(self, rows: list[list[float]]) -> None:
        self._append(self.folder.episodes, list(map(log_files.episode_line, rows)))

    def state(self) -> State:
        """Return the length of each file once it is safely on disk, and the lines that are not."""
        sizes = {}
        for path in self._waiting:
            self._append(path, [])
            with self.forgiving(path), path.open("ab") as file:
                os.fsync(file.fileno())
        for path in (*self._waiting, *self.folder.tensorboard.glob(_EVENT_FILES)):
            with self.forgiving(path):
                sizes[path.name] = path.stat().st_size
        return sizes | {"waiting": {path.name: lines for path, lines in self._waiting.items()}}

    def close(self) -> None:
        if self._events:
            with suppress(OSError):  # every write was flushed, so this was reported already
                self._events.close()

    def _append(self, path: Path, lines: list[str]) -> None:
        self._waiting[path] += lines
        with self.forgiving(path):
            with path.open("a", encoding="utf-8", newline="\n") as file:
                file.writelines(line + "\n" for line in self._waiting[path])
            self._waiting[path] = []

    def _write_event(self, step: int, **content: object) -> None:
        assert self._events
        self._events.write_event(Event(wall_time=time.time(), step=step, **content))
        self._events.flush()


def _cut_back(
    path: Path,
    read: Callable[[list[str]], log_files.Reading],
    header: list[str],
    waited: dict[str, list[str]],
    last: int,
) -> None:
    """Write a log again in its own form, up to the `last` step or episode."""
    lines, is_whole = read(log_files.text_lines(path) if path.exists() else [])
    if not is_whole:
        names = (path.with_stem(f"{path.stem}-as-found-{number}") for number in count(1))
        copy = shutil.copyfile(path, next(name for name in names if not name.exists()))
        notify(f"{path} was edited outside the run. A copy is kept as {copy}.")
    lines |= read(header + waited.get(path.name, [])).lines
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        kept = (lines[number] for number in sorted(lines) if number <= last)
        file.writelines(line + "\n" for line in (*header, *kept))


def _cut_to_size(file: Path, size: int) -> None:
    if size == 0:
        file.unlink()
    elif file.stat().st_size > size:
        os.truncate(file, size)
