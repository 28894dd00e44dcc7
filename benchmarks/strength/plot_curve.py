"""Draw the win rate in evaluation against time, a line for each run.

python -m benchmarks.strength.plot_curve OUT.png RUN [RUN ...]
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter


def main(out: str, *runs: str) -> None:
    figure = Figure(figsize=(5.6, 3.3), dpi=110, layout="constrained")
    axes = figure.subplots()
    for run in map(Path, runs):
        lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
        points = [(line["seconds"], line["eval/win"]) for line in lines if "eval/win" in line]
        axes.plot(*zip(*points, strict=True), marker=".", label=run.name.replace("-", " "))
    axes.set(xlabel="seconds of training", ylabel="games won", xlim=0, ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
