"""The learning curve that a run keeps in its folder."""

import json
from pathlib import Path

from sparring.base.files import explained, replacing


def draw_curve(log: Path, axis: str, metric: str, out: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and `log.curve` may be off
    from matplotlib.ticker import EngFormatter

    with explained("read", log):
        lines = list(map(json.loads, log.read_text(encoding="utf-8").splitlines()))
    figure = Figure(figsize=(6.4, 3.6), dpi=100)
    figure.subplots_adjust(left=0.12, right=0.96, bottom=0.14, top=0.95)
    axes = figure.subplots()
    styles = {
        "train": {"label": "training, while exploring", "color": "tab:gray", "linewidth": 1},
        "eval": {"label": "evaluation", "color": "tab:blue", "marker": "o", "clip_on": False},
    }
    for source, style in styles.items():
        known = [line for line in lines if f"{source}/{metric}" in line]
        values = [line[f"{source}/{metric}"] for line in known]
        axes.plot([line[axis] for line in known], values, **style)  # type: ignore[arg-type]
    axes.set(xlabel=axis, ylabel=metric, xlim=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower right")
    with replacing(out) as draft:
        figure.savefig(draft)
