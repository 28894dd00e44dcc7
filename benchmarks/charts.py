"""The docs' charts, drawn from the files in `results/`."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.peers.race import RACE, TITLES, middle, runs_by_entrant, seconds_of
from benchmarks.strength.by_episode import BDPI, GAMES, STRETCHES
from benchmarks.strength.solo import PACMAN

# By episode, read from Figure 2 of Steckelmacher et al. 2019.
_PAPERS_BDPI = {
    "table": {100: 89},
    "frozenlake": {100: 0.26, 200: 0.53},
    "lunarlander": {100: 12, 200: 147},
}


def _tidied(figure: Figure) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure


def pacman() -> Figure:
    figure = Figure(figsize=(5.6, 3.3), dpi=110, layout="constrained")
    axes = figure.subplots()
    for seed, run in enumerate(PACMAN.figures("pacman")):
        axes.plot(*np.transpose(run["curve"]), marker=".", label=f"seed {seed}")
    axes.set(xlabel="seconds of training", ylabel="games won", xlim=0, ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, loc="lower right")
    return _tidied(figure)


def bdpi() -> Figure:
    figure = Figure(figsize=(2.7 * len(GAMES), 3), dpi=100, layout="constrained")
    panels = figure.subplots(1, len(GAMES))
    for (game, episodes), axes in zip(GAMES.items(), panels, strict=True):
        middles = (np.arange(STRETCHES) + 0.5) * episodes / STRETCHES
        for method, colour in {"bdpi": "tab:blue", "dqn": "tab:orange"}.items():
            curves = np.transpose([run["curve"] for run in BDPI.figures(f"{game}/{method}")])
            axes.plot(middles, curves, color=colour, linewidth=1.1)[0].set_label(method.upper())
        paper = _PAPERS_BDPI.get(game, {})
        axes.plot(list(paper), list(paper.values()), "k*", label="the paper's BDPI")
        axes.set(title=game, xlabel="episodes", xlim=0)
    figure.supylabel("training return", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return _tidied(figure)


def race() -> Figure:
    races = {TITLES[game]: runs_by_entrant(RACE, game) for game in RACE.cases}
    heights = [len(entrants) + 1 for entrants in races.values()]
    figure = Figure(figsize=(7.5, 0.3 * sum(heights) + 0.8), dpi=100, layout="constrained")
    panels = figure.subplots(len(races), height_ratios=heights)
    for axes, (title, entrants) in zip(panels, races.items(), strict=True):
        for label, run in zip(entrants, map(middle, entrants.values()), strict=True):
            colour = "tab:blue" if label.startswith("Sparring") else "tab:gray"
            bar = axes.barh(label, run["seconds"], color=colour)
            axes.bar_label(bar, [f" {seconds_of(run)} s"])
        axes.set(xticks=[], xlim=(0, 1.2 * axes.get_xlim()[1]))
        axes.set_title(title, loc="left", fontweight="bold")
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return figure


CHARTS = {"race.png": race, "pacman-curve.png": pacman, "bdpi-curves.png": bdpi}
