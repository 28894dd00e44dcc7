"""Making a run's settings hold on any machine, with copies of the user's code."""

import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

from sparring.config.parsing import parse_settings
from sparring.config.recipes import with_paths_from
from sparring.config.request import Request
from sparring.config.settings import CODE_KEYS
from sparring.config.tasks import listed_tasks
from sparring.games.adapters.sources import is_file_id, is_scenario_id
from sparring.runtime.errors import SparringError
from sparring.schema.settings import RawSettings, flatten, merge
from sparring.storage.files import explained, read_text, replacing
from sparring.usercode.code import Code, blamed_on
from sparring.usercode.importing import is_library_file, top_package

MAX_CARRIED_BYTES = 1_000_000_000


def given_settings(request: Request) -> RawSettings:
    """Return what the user set, as plain data: with layouts read in, and absolute paths."""
    held = flatten(request.settings.to_dict())
    return with_paths_from(Path.cwd(), merge({key: held[key] for key in request.given_keys()}))


class Carrier:
    """Copies into a folder that every node sees. Each file keeps its neighbours beside it."""

    def __init__(self, folder: Path, data: Sequence[Path]) -> None:
        self.folder, self._data = folder.resolve(), [path.expanduser() for path in data]
        self._outputs = self.folder.parent  # the run or the sweep, which is never carried
        self._copies: dict[Path, Path] = {}
        with explained("make", self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        if sum(file.stat().st_size for file in self._data_files()) > MAX_CARRIED_BYTES:
            raise SparringError(f"--carry takes at most {MAX_CARRIED_BYTES:,} bytes.")
        self._copy_data(Path.cwd(), self.folder)  # which is the working folder on a node

    def carried(self, request: Request) -> Request:
        flat = flatten(given_settings(request))
        flat |= {key: code for key, code in request.settings.code().items() if code.given}
        if callable(make := request.table["game"]["id"]):
            flat["game.id"] = make
        for number, task in enumerate(listed_tasks(request.table)):
            game = flat["continual.tasks"][number]["game"]
            if "id" in game:
                given = task["game"]["id"]
                game["id"] = self._moved(given if callable(given) else game["id"])
        for wrapper in flat.get("game.wrappers", ()):
            wrapper["name"] = self._moved(wrapper["name"])
        for key in flat:
            if key.removeprefix("teacher.run.") in ("game.id", *CODE_KEYS):
                flat[key] = self._moved(flat[key])
        table = merge(flat)
        return replace(
            request,
            table=table,
            settings=parse_settings(table, lambda _: request.settings.agent.kind),
        )

    def _moved(self, name: Any) -> Any:
        if isinstance(name, str) and is_file_id(name):
            file = Path(Code.of(name).rpartition(":")[0])
            return f"{self._copy_of(file)}:{Code(name).name}"
        if isinstance(name, str) and is_scenario_id(name) and Path(name).is_absolute():
            return str(self._copy_of(Path(name)))
        return name

    def _copy_of(self, file: Path) -> Path:
        if file.is_relative_to(self.folder):  # a resume
            return file
        if file not in self._copies:
            origin, needed = self._needed_by(file)
            home = self.folder / f"{origin.name}-{zlib.crc32(bytes(origin)):08x}"
            for each in (file, *needed):
                _copy(each, home / each.relative_to(origin))
            self._copy_data(origin, home)
            self._copies[file] = home / file.relative_to(origin)
        return self._copies[file]

    def _needed_by(self, file: Path) -> tuple[Path, list[Path]]:
        """Return the files that go with it, after the folder that holds them all."""
        with blamed_on(f"Reading {file}"):
            package, is_needed = top_package(file) if file.suffix == ".py" else (None, False)
        if not (package and is_needed):
            return file.parent, _neighbours_of(file)
        members = (x for x in package.rglob("*.py") if not is_library_file(str(x)))
        return package.parent, [x for x in members if not x.is_relative_to(self._outputs)]

    def _copy_data(self, origin: Path, home: Path) -> None:
        for file in self._data_files():
            if file.is_relative_to(origin):
                _copy(file, home / file.relative_to(origin))

    def _data_files(self) -> Iterator[Path]:
        for path in self._data:
            if not path.exists():
                raise SparringError(f"--carry {path}: there is no such file or folder.")
            found = path.resolve().rglob("*") if path.is_dir() else [path.resolve()]
            yield from (f for f in found if f.is_file() and not f.is_relative_to(self._outputs))


def _neighbours_of(file: Path) -> list[Path]:
    """Return the modules that a Python file imports from its own folder, or a scenario's map."""
    if file.suffix != ".py":
        named = (file.parent / name for name in re.findall(r"[^\s=]+\.wad", read_text(file)))
        return [path for path in named if path.is_relative_to(file.parent) and path.is_file()]
    finder = ModuleFinder(path=[str(file.parent)])
    with blamed_on(f"Reading {file}"):
        finder.run_script(str(file))
    files = (getattr(module, "__file__", None) for module in finder.modules.values())
    return [Path(found) for found in files if found]


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as draft, explained("copy", source):
        shutil.copyfile(source, draft)
