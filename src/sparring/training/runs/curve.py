"""The learning curve that a run keeps in its folder."""

from pathlib import Path
from typing import Any

from sparring.base.files import replacing
from sparring.training.runs.log_files import logged

Lines = list[dict[str, float]]


def draw_curve(log: Path, axis: str, metric: str, out: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and `log.curve` may be off

    lines = logged(log)
    figure = Figure(figsize=(6.4, 3.6), dpi=100)
    figure.subplots_adjust(left=0.12, right=0.96, bottom=0.14, top=0.95)
    axes = figure.subplots()
    styles: dict[str, dict[str, Any]] = {
        "train": {"label": "training, while exploring", "color": "tab:gray", "linewidth": 1},
        "eval": {"label": "evaluation", "color": "tab:blue", "marker": "o", "clip_on": False},
    }
    for source, style in styles.items():
        plot_logged(axes, lines, axis, f"{source}/{metric}", **style)
    axes.set(xlabel=axis, ylabel=metric)
    tidy(axes)
    axes.legend(frameon=False, loc="lower right")
    with replacing(out) as draft:
        figure.savefig(draft)


def plot_logged(axes: Any, lines: Lines, across: str, up: str, **style: Any) -> None:
    known = [line for line in lines if up in line]
    axes.plot([line[across] for line in known], [line[up] for line in known], **style)


def tidy(axes: Any) -> None:
    from matplotlib.ticker import EngFormatter

    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
