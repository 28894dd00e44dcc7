"""From the folders that a user names to the runs in them, grouped for comparison."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from sparring.config.budget import BUDGETS
from sparring.config.settings import RunSettings
from sparring.experiments.records import Record, read_record
from sparring.experiments.statistics import Estimate, estimate
from sparring.experiments.sweeps.plan import text_of
from sparring.runtime.errors import SparringError
from sparring.schema.settings import RawSettings, flatten
from sparring.storage.run_files import BEST, CONFIG

MAX_RUNS = 2000
_MOST_FOLDERS = 100_000
_MEASURED = (
    "agent.reward_scale",
    "agent.ruinous_penalty",
    "teacher.sharpness",
    "teacher.temperature",
)
"""Unless the user sets them, these come from random play, and so differ from seed to seed."""


@dataclass
class Group:
    """Runs that differ only in their seed."""

    settings: RawSettings  # by dotted key
    records: list[Record] = field(default_factory=list)
    name: str = ""

    @property
    def finished(self) -> list[Record]:
        return [record for record in self.records if record.status == "finished"]

    @property
    def scores(self) -> np.ndarray:
        return np.array([record.score for record in self.finished])

    @cached_property
    def estimate(self) -> Estimate | None:
        return estimate(self.scores, self.settings["eval.metric"]) if self.finished else None


@dataclass
class Study:
    """The groups whose scores can be compared: those of one game and metric, the best first."""

    game: str
    metric: str
    groups: list[Group]

    @cached_property
    def differing(self) -> list[str]:
        keys = dict.fromkeys(key for group in self.groups for key in group.settings)
        return [k for k in keys if len({text_of(g.settings.get(k)) for g in self.groups}) > 1]


def find_records(folders: Iterable[Path]) -> list[Record]:
    names: dict[Path, str] = {}
    for folder in folders:
        if not folder.is_dir():
            raise SparringError(f"There is no folder {folder}.")
        # Not the whole path, which says more about its owner than a page to be shown should.
        title, count = Path(folder.resolve().name), len(names)
        for run in _runs_in(folder):
            names.setdefault(run.resolve(), (title / run.relative_to(folder)).as_posix())
            if len(names) > MAX_RUNS:
                raise SparringError(f"A report holds at most {MAX_RUNS:,} runs.")
        if len(names) == count and not any(p.is_relative_to(folder.resolve()) for p in names):
            raise SparringError(f"{folder} holds no runs.")
    shared = {name for name in names.values() if list(names.values()).count(name) > 1}
    return [
        read_record(path, str(path.relative_to(_above(names, name))) if name in shared else name)
        for path, name in names.items()
    ]


def _above(names: dict[Path, str], name: str) -> str:
    return os.path.commonpath([path for path, other in names.items() if other == name])


def _runs_in(folder: Path) -> Iterator[Path]:
    for seen, (place, subfolders, files) in enumerate(os.walk(folder)):
        if seen == _MOST_FOLDERS:
            raise SparringError(f"{folder} holds over {_MOST_FOLDERS:,} folders. Name the runs.")
        if {CONFIG, BEST, "metrics.jsonl"} & set(files):
            subfolders.clear()  # its stages and processes are part of it
            yield Path(place)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))


def studies_of(records: list[Record]) -> list[Study]:
    found: dict[tuple[str, str], dict[str, Group]] = defaultdict(dict)
    for record in records:
        if record.status != "damaged" and (settings := record.settings):
            own = _what_matters(settings, record.given)
            groups = found[_title_of_game(settings), settings.eval.metric]
            # A search picked its winner by its trial, so that trial must not count for it again.
            trial = record.name if record.folder.path.name.startswith("trial-") else ""
            key = text_of([trial, sorted(own.items())])
            groups.setdefault(key, Group(own)).records.append(record)
    studies = [Study(*key, sorted(groups.values(), key=_rank)) for key, groups in found.items()]
    for study in studies:
        _name_groups(study)
    return studies


def _rank(group: Group) -> float:
    return -group.estimate.value if group.estimate else np.inf


def _what_matters(settings: RunSettings, given: list[str]) -> RawSettings:
    ignored = {"seed", "threads", *settings.incidental_keys(), *(set(_MEASURED) - set(given))}
    flat = flatten(settings.to_dict())
    ignored |= {horizon for key, horizon in BUDGETS.items() if flat.get(horizon) == flat.get(key)}
    code = {key: Path(name).name for key, name in settings.code().items()}
    own = {key: value for key, value in flat.items() if key not in ignored}
    return own | code | {"game.id": _short_id(settings.game.id)}


def _short_id(game_id: str) -> str:
    return Path(game_id).name if Path(game_id).is_absolute() else game_id


def _title_of_game(settings: RunSettings) -> str:
    return ", then ".join(map(_short_id, settings.continual.task_names() or [settings.game.id]))


def _name_groups(study: Study) -> None:
    """Name each group by what sets it apart, if that is brief, and otherwise by its folder."""
    given = {key for group in study.groups for record in group.records for key in record.given}
    keys = [key for key in study.differing if key in given] or study.differing
    for group in study.groups:
        names = [record.name for record in group.records]
        words = (f"{k.removeprefix('agent.')}={text_of(group.settings.get(k, '-'))}" for k in keys)
        label, folder = " ".join(words), os.path.commonpath(names)
        is_telling = 0 < len(label) <= 48 and "trial-" not in folder
        group.name = label if is_telling else folder or names[0]
    for group in study.groups:
        if len(namesakes := [other for other in study.groups if other.name == group.name]) > 1:
            for other in namesakes:
                other.name = other.records[0].name + (
                    " and others" if len(other.records) > 1 else ""
                )
