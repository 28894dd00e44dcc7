"""`sparring.report`. The page has no script and loads nothing, and all its text is escaped."""

import os
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from sparring.experiments.records import AXES
from sparring.experiments.report import charts, panels
from sparring.experiments.report.run_groups import Study, find_records, studies_of
from sparring.experiments.report.templating import environment, require_html
from sparring.experiments.report.verdict import figure, verdict_on
from sparring.experiments.statistics import probability_of_beating
from sparring.experiments.sweeps.plan import text_of
from sparring.runtime.errors import SparringError
from sparring.storage.files import write_text

_MOST_REPLAYS, _REPLAY_BYTES = 4, 3_600_000
_MOST_MATRICES = 6
_LONGEST_VALUE = 1000

Folder = str | os.PathLike[str]


def report(
    folders: Folder | Iterable[Folder], out: Folder = "report.html", *, replay: bool = True
) -> Path:
    """Write one self-contained HTML page that compares runs.

    Args:
        folders: Runs, sweeps, or folders that hold them.
        out: The file to write.
        replay: Show an episode of the best run, for which its game's file is imported.

    Returns:
        The page's path.

    Raises:
        SparringError: A folder is missing or holds no run.
    """
    path = require_html(Path(out), "report")
    given = [folders] if isinstance(folders, str | os.PathLike) else folders
    if not (named := [Path(folder).expanduser() for folder in given]):
        raise SparringError("Name at least one folder of runs.")
    records = find_records(named)
    studies = studies_of(records)
    replays = min(len(studies), _MOST_REPLAYS) if replay else 0
    page = _template().render(
        titles=list(dict.fromkeys(folder.resolve().name for folder in named)),
        records=records,
        counts=Counter(record.status for record in records),
        sections=[
            _section(study, _REPLAY_BYTES // replays if number < replays else 0)
            for number, study in enumerate(studies)
        ],
        charts=charts,
    )
    write_text(path, page)
    return path


def _section(study: Study, replay_bytes: int) -> dict[str, Any]:
    scored = [group for group in study.groups if group.estimate]
    rivals, best = scored[: charts.COLOURED_GROUPS], panels.best_record(study)
    drawn = {
        (source, axis): charts.chart_of(study.groups, axis, f"{source}/{study.metric}")
        for source in ("eval", "train")
        for axis in AXES
    }
    scores = [
        x for group in scored for x in (*group.scores, *(group.estimate or ())) if x is not None
    ]
    is_share, evaluated = study.metric == "win", drawn["eval", "step"]
    return {
        "study": study,
        "charts": drawn,
        "scored": scored,
        "scale": charts.Scale.covering(np.array(scores), 100, 4, is_share) if scores else None,
        "verdict": verdict_on(scored, study.metric),
        # One or two evaluations are no curve.
        "source": "train"
        if drawn["train", "step"] and not (evaluated and evaluated.has_curves)
        else "eval",
        "rivals": rivals,
        "chances": [[probability_of_beating(a.scores, b.scores) for b in rivals] for a in rivals],
        "best": best,
        "replay": panels.replay_of(best, replay_bytes) if best and replay_bytes else None,
        "ratings": panels.ratings_of(best) if best else [],
        "matrices": list(filter(None, map(panels.matrix_of, scored[:_MOST_MATRICES]))),
    }


def _template() -> jinja2.Template:
    templates = environment()
    templates.filters |= {
        "figure": figure,
        "setting": lambda value: text_of(value)[:_LONGEST_VALUE] or '""',
        "duration": lambda seconds: str(timedelta(seconds=round(seconds))),
    }
    return templates.get_template("page.html")
