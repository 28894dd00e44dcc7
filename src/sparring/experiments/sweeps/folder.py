"""A sweep's folder, and its `sweep.json`, by which the same command is known again."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sparring.config.method import method_of
from sparring.experiments.sweeps.jobs import stop_file
from sparring.runtime.errors import SparringError, brief
from sparring.schema.literals import to_json
from sparring.schema.settings import RawSettings, flatten
from sparring.storage.archive import require_known_version
from sparring.storage.files import owning, read_json, write_json
from sparring.storage.run_files import with_paths_found

FORMAT_VERSION = 1
SWEEP_FILE = "sweep.json"


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe, self.carried = path / "best.toml", path / "carried"
        self._file = path / SWEEP_FILE
        self._identity: RawSettings = {}
        self.trials: list[RawSettings] = []  # what Optuna drew for each

    @contextmanager
    def owned(self, identity: RawSettings) -> Iterator[None]:
        """Hold the folder. `identity` is what must stay the same for its runs to go together."""
        self._identity = json.loads(json.dumps(identity))
        with owning(self.path, self._file, "sweep"):
            if self._file.exists():
                self._take_up(read_json(self._file))
            else:
                self._write()
            stop_file(self.path).unlink(missing_ok=True)
            try:
                yield
            finally:
                stop_file(self.path).unlink(missing_ok=True)

    def add_trial(self, drawn: RawSettings) -> None:
        self.trials.append(drawn)
        self._write()

    def _take_up(self, saved: RawSettings) -> None:
        if not isinstance(saved, dict) or saved.get("format") != "sweep":
            raise SparringError(f"{self._file} was not written by a sweep. Choose another --out.")
        require_known_version(self._file, "sweep", saved["version"], FORMAT_VERSION)
        was, now = (flatten(to_json(x)) for x in (saved["identity"], self._identity))
        was = with_paths_found(was, self.path)
        for identity in (was, now):  # it makes no difference whether the sweep's method was named
            if identity.get("agent.kind") == method_of(self.path):
                del identity["agent.kind"]
        lines = [
            f"  {key} is {brief(was.get(key, 'not set'))} there, and "
            f"{brief(now.get(key, 'not set'))} here"
            for key in was | now
            if was.get(key) != now.get(key)
        ]
        if lines:
            title, advice = f"{self.path} holds a different sweep:", "Choose another --out."
            raise SparringError("\n".join([title, *lines[:6], advice]))
        self.trials = saved["trials"]

    def _write(self) -> None:
        header = {"format": "sweep", "version": FORMAT_VERSION}
        content = header | {"identity": self._identity, "trials": self.trials}
        write_json(self._file, content)
