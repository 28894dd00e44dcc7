"""The parts of a report that only some runs have: a replay, ratings, a forgetting matrix."""

import base64
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from sparring.experiments.records import Record
from sparring.experiments.report.run_groups import Group, Study
from sparring.games.adapters.sources import is_file_id
from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify
from sparring.storage.files import read_json
from sparring.training.continual.measures import MEASURES

_MOST_RATINGS = 16


class Replay(NamedTuple):
    run: str
    gif: str  # in base64


class Matrix(NamedTuple):
    group: Group
    tasks: list[str]
    rows: list[list[tuple[float, float]]]  # each mean, and its place between lowest and highest
    measures: dict[str, float]


def best_record(study: Study) -> Record | None:
    scored = (r for group in study.groups for r in group.finished or group.records if r.lines)
    first = study.groups[0].finished or [record for record in scored if record.score is not None]
    return max(first, key=lambda record: record.score or 0, default=None)


def replay_of(record: Record, most_bytes: int) -> Replay | None:
    from sparring.play.policy_files import load
    from sparring.training.short_recording import short_gif

    settings = record.settings
    assert settings
    for code in filter(is_file_id, (settings.games[0].id, settings.agent.network.code)):
        notify(f"Importing {code}, as {record.folder.config} says.")
    try:
        policy = load(record.folder.best, network=settings.agent.network.code)
        gif = short_gif(policy, settings, most_bytes)
    except SparringError as error:
        notify(f"The report has no replay of {record.name}: {error}")
        return None
    return Replay(record.name, base64.b64encode(gif).decode())


def ratings_of(record: Record) -> list[tuple[str, float]]:
    """Return the ratings at the run's end, the highest first, with generations thinned out."""
    prefix, settings, last = "league/rating/", record.settings, record.lines[-1]
    assert settings
    logged = {k.removeprefix(prefix): x for k, x in last.items() if k.startswith(prefix)}
    ranked = sorted(logged.items(), key=lambda pair: -pair[1])
    always = {*(learner.name for learner in settings.league.roster), *settings.league.bots}
    frozen = [name for name, _ in ranked if name not in always]
    shown = always | set(frozen[:: -(-len(frozen) // _MOST_RATINGS) or 1])
    return [(name, rating) for name, rating in ranked if name in shown]


def matrix_of(group: Group) -> Matrix | None:
    """Return the mean matrix of its finished runs."""
    try:
        reports: list[Any] = [read_json(record.folder.continual) for record in group.finished]
        tasks = reports[0]["tasks"]
        mean = np.mean([report["matrix"] for report in reports], axis=0)
        shades = (mean - mean.min()) / (np.ptp(mean) or 1)
        rows = [list(zip(*pair, strict=True)) for pair in zip(mean, shades, strict=True)]
        each = {key: [report[key] for report in reports] for key in MEASURES}
        return Matrix(group, tasks, rows, {k: fmean(x) for k, x in each.items() if None not in x})
    except (SparringError, LookupError, TypeError, ValueError):
        return None
