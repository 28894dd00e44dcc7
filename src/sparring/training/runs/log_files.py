"""Reading `metrics.jsonl` and `episodes.csv` back, after any editor, spreadsheet or kill."""

import csv
import json
from collections.abc import Iterable, Sequence
from math import isnan
from pathlib import Path
from typing import Any, NamedTuple

from sparring.storage.files import explained

Metrics = dict[str, float]

Lines = list[dict[str, float]]


class Reading(NamedTuple):
    lines: dict[int, str]  # as a run writes them, by step or by episode
    is_whole: bool  # they say all that the file does, but for a last line that a kill cut short


def text_lines(path: Path) -> list[str]:
    with explained("read", path):
        lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    return [line.strip() for line in lines if line.strip()]


def logged(path: Path) -> Lines:
    """Return the lines of `metrics.jsonl` that can be read."""
    return [metrics for metrics in map(_metrics, text_lines(path)) if metrics]


def read_metrics(lines: Iterable[str]) -> Reading:
    each = list(map(_metrics, lines))
    kept = {metrics["step"]: json.dumps(metrics) for metrics in each if metrics}
    return Reading(kept, all(each[:-1]))


def _metrics(line: str) -> dict[str, Any] | None:
    try:
        metrics = json.loads(line)
    except ValueError:
        return None
    return metrics if isinstance(metrics, dict) and isinstance(metrics.get("step"), int) else None


def episode_line(row: Iterable[float]) -> str:
    return ",".join("" if isnan(x) else f"{x:.12g}" for x in row)


def read_episodes(lines: Sequence[str], columns: Sequence[str]) -> Reading:
    """Read the rows. A spreadsheet may have changed their order, separator and decimal mark."""
    separator = max(",;\t", key=(lines[0] if lines else "").count)
    cells = (next(csv.reader([line], delimiter=separator)) for line in lines)
    header = [name.strip() for name in next(cells, columns)]
    if not {*columns} <= {*header}:
        return Reading({}, is_whole=False)
    places, kept, unread = [header.index(name) for name in columns], {}, []
    for number, row in enumerate(cells, 2):
        if separator != ",":
            row = [cell.replace(",", ".") for cell in row]
        row += [""] * (len(header) - len(row))  # empty cells at the end may be left out
        try:
            values = [float(row[place].strip() or "nan") for place in places]
            if not (values[0].is_integer() and values[1].is_integer() and values[3].is_integer()):
                raise ValueError("an episode has a number, a step and a length")
            kept[int(values[0])] = episode_line(values)
        except ValueError:
            unread += [number] if any(row) else []
    return Reading(kept, len(header) == len(columns) and unread in ([], [len(lines)]))
