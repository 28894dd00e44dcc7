"""What a benchmark is, and the file in `results/` that keeps what it measured."""

import hashlib
import json
import platform
import re
import subprocess
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from filelock import FileLock

from benchmarks.measure import ROOT

RESULTS = ROOT / "benchmarks/results"
RECIPES = ROOT / "src/sparring/recipes"
_MEASURED_CODE = "src", "examples", "benchmarks/*.py"

Figures = dict[str, Any]
Table = list[list[str]]  # the first row is the head


@dataclass(frozen=True)
class Case:
    settings: dict[str, Any]  # JSON. If `what` is among them, it is the recipe or game to train.
    tuned: str = "Nothing"  # what was tuned, and on what
    seeds: Sequence[int] = (0, 1, 2)

    @classmethod
    def training(cls, line: str, tuned: str, **more: Any) -> "Case":
        """Make one from what follows `sparring train`."""
        what, *settings = line.split()
        return cls({"what": what, "settings": settings, **more}, tuned)


@dataclass(frozen=True)
class Record:
    case: str
    seed: int
    commit: str
    processor: str
    settings: dict[str, Any]
    recipe: str  # a digest of the built-in recipe that it trained, if any
    figures: Figures


@dataclass(frozen=True)
class Benchmark:
    name: str
    measure: Callable[..., Figures]  # from a seed, an empty folder and a case's settings
    cases: dict[str, Case]
    table: Callable[["Benchmark"], Table]  # what the docs show of its figures
    needs_whole_machine: bool = False  # its times count on every core being free

    @property
    def file(self) -> Path:
        return RESULTS / f"{self.name}.json"

    def records(self) -> list[Record]:
        stored = json.loads(self.file.read_text()) if self.file.exists() else []
        return [Record(**each) for each in stored]

    def is_current(self, record: Record) -> bool:
        """Whether it measured a case as that now is, with its recipe as that now is."""
        if not (case := self.cases.get(record.case)):
            return False
        settings = json.loads(json.dumps(case.settings))
        if (digest := recipe_digest(settings)) and digest == record.recipe:
            settings["what"] = record.settings["what"]  # a recipe may be renamed
        return (record.settings, record.recipe) == (settings, digest) and record.seed in case.seeds

    def missing(self) -> list[tuple[str, int]]:
        """Return each case and seed that has no current record."""
        done = {(x.case, x.seed) for x in self.records() if self.is_current(x)}
        wanted = ((name, seed) for name, case in self.cases.items() for seed in case.seeds)
        return [each for each in wanted if each not in done]

    def figures(self, case: str) -> list[Figures]:
        """Return a case's figures for each of its seeds."""
        return [record.figures for record in self.records() if record.case == case]

    def renew(self, case: str, seed: int) -> Record:
        settings = self.cases[case].settings
        origin = commit(), processor(), settings, recipe_digest(settings)
        with tempfile.TemporaryDirectory() as folder:
            figures = self.measure(seed, Path(folder), **settings)
        self._keep(record := Record(case, seed, *origin, _rounded(figures)))
        return record

    def _keep(self, new: Record) -> None:
        with FileLock(self.file.with_suffix(".lock")):
            wanted = {(name, seed) for name, case in self.cases.items() for seed in case.seeds}
            kept = {(x.case, x.seed): x for x in (*self.records(), new)}
            lines = (json.dumps(asdict(kept[key])) for key in sorted(wanted & kept.keys()))
            (partial := self.file.with_suffix(".partial")).write_text(
                "[\n" + ",\n".join(lines) + "\n]\n"
            )
            partial.replace(self.file)


def recipe_digest(settings: dict[str, Any]) -> str:
    """Return a digest of a recipe and its teacher's, but for what the case sets for itself."""
    tables, name = [], settings.get("what", "")
    while re.fullmatch(r"[\w-]+", name) and (file := RECIPES / f"{name}.toml").exists():
        tables.append(tomllib.loads(file.read_text()))
        name = tables[-1].get("teacher", {}).get("recipe", "")
    if not tables:
        return ""
    for assignment in settings.get("settings", ()):
        *sections, key = assignment.partition("=")[0].split(".")
        reduce(lambda table, section: table.get(section, {}), sections, tables[0]).pop(key, None)
    return hashlib.sha256(json.dumps(tables, sort_keys=True).encode()).hexdigest()[:12]


def commit() -> str:
    """Return the commit in use, with a + if the code has changed since."""

    def git(*words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=ROOT, text=True).strip()

    has_changed = git("status", "--porcelain", "--", *_MEASURED_CODE)
    return git("rev-parse", "--short=7", "HEAD") + "+" * bool(has_changed)


def processor() -> str:
    if not (info := Path("/proc/cpuinfo")).exists():
        return platform.processor()
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", info.read_text(), re.MULTILINE))
    name = facts.get("model name", platform.machine())
    return f"{name} at {float(facts['cpu MHz']) / 1000:.2f} GHz" if "cpu MHz" in facts else name


def _rounded(figures: Figures) -> Figures:
    text = json.dumps(figures, default=lambda array: array.tolist())
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.5g}"))
