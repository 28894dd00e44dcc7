"""The return on each task over time, above the moving averages that `drift` watches."""

from pathlib import Path
from typing import Any

from sparring.storage.archive import State
from sparring.storage.files import replacing
from sparring.training.runs.log_files import Lines, logged

_MOST_IN_LEGEND = 12


def draw_tasks(log: Path, report: State, out: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and `log.curve` may be off

    lines, names = logged(log), report["tasks"]
    figure = Figure(figsize=(8.4, 5), dpi=100)
    figure.subplots_adjust(left=0.1, right=0.76, bottom=0.1, top=0.93, hspace=0.1)
    tests, averages = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    for number, name in enumerate(names, 1):
        label = f"{number}: {name:.22}" if number <= _MOST_IN_LEGEND else None
        _plot(tests, lines, f"eval/task-{number}/return", label=label, marker=".")
    for which, colour in (("short", "black"), ("long", "darkgray")):
        style = {"label": f"{which} average", "color": colour, "linewidth": 1}
        _plot(averages, lines, f"continual/{which}_average", **style)

    consolidations = [consolidation["step"] for consolidation in report["consolidations"]]
    boundaries = [] if report["strategy"] == "multitask" else report["steps"][: len(names) - 1]
    for axes in (tests, averages):
        _mark(axes, boundaries, "change of task", color="lightgray", linewidth=4)
        _mark(axes, consolidations, "consolidation", color="crimson", linestyle="--", linewidth=1)
        _tidy(axes)
        handles = [line for line in axes.lines if axes is tests or "average" in line.get_label()]
        named = [line for line in handles if not line.get_label().startswith("_")]
        legend = axes.legend(handles=named, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        for text in legend.get_texts():
            text.set_parse_math(False)  # a task's name may hold dollar signs
    tests.set(title=report["strategy"], ylabel="test return")
    averages.set(xlabel="step", ylabel="training return")
    with replacing(out) as draft:
        figure.savefig(draft)


def _mark(axes: Any, steps: list[int], label: str, **style: Any) -> None:
    for step in steps:
        axes.axvline(step, label=label if step == steps[0] else None, zorder=1, **style)


def _plot(axes: Any, lines: Lines, key: str, **style: Any) -> None:
    known = [line for line in lines if key in line]
    axes.plot([line["step"] for line in known], [line[key] for line in known], **style)


def _tidy(axes: Any) -> None:
    from matplotlib.ticker import EngFormatter

    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
