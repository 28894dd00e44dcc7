"""BDPI's recipes beside DQN with its defaults, at the same budget of episodes.

python -m benchmarks.strength.by_episode --out DIR [--seeds 3] [--games table ...] [--plot FILE.png]

Two runs go at once, with one thread each. They are kept in DIR,
and the same command again only finishes and reports them.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks.measure import SPARRING, output_of


class Task(NamedTuple):
    command: list[str]
    windows: list[tuple[int, int]]  # episodes whose training return is reported
    paper: dict[int, float]  # by episode, read from Figure 2 of Steckelmacher et al. 2019


TASKS = {
    "table": Task(["table-bdpi"], [(41, 50), (81, 100)], {100: 89}),
    "table-noisy": Task(["table-bdpi", "game.action_noise=0.05"], [(41, 50), (81, 100)], {}),
    "frozenlake": Task(["frozenlake-bdpi"], [(101, 150), (201, 300)], {100: 0.26, 200: 0.53}),
    "five-rooms": Task(["five-rooms-bdpi"], [(66, 75), (91, 100)], {}),
    "lunarlander": Task(["lunarlander-bdpi"], [(181, 200), (341, 380)], {100: 12, 200: 147}),
}
COLOURS = {"bdpi": "tab:blue", "dqn": "tab:orange"}


def trained(task: Task, kind: str, seed: int, out: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each training episode's return, and the seconds of training at its end."""
    episodes = f"episodes={task.windows[-1][1]}"
    settings = [f"agent.kind={kind}", episodes, f"seed={seed}", "eval.episodes=1", "threads=1"]
    if kind == "dqn":  # plain exploration, and no delay in learning
        settings += ["agent.random_hold=1", "agent.acts_behind=false"]
    output_of([*SPARRING, "train", *task.command, *settings, "--out", out])
    table = np.loadtxt(out / "episodes.csv", delimiter=",", skiprows=1, usecols=(1, 2))
    steps, returns = table[: task.windows[-1][1]].T
    lines = list(map(json.loads, (out / "metrics.jsonl").read_text().splitlines()))
    clock = ([0, *(line[key] for line in lines)] for key in ("step", "seconds"))
    return returns, np.interp(steps, *clock)


def draw(curves: dict, out: Path) -> None:
    names = [name for name in curves if name != "table-noisy"]
    figure = Figure(figsize=(2.7 * len(names), 5), dpi=100, layout="constrained")
    grid = figure.subplots(2, len(names), sharey="col", squeeze=False)
    for name, (by_episode, by_time) in zip(names, grid.T, strict=True):
        for kind, runs in curves[name].items():
            for seed, (returns, seconds) in enumerate(runs):
                width = max(len(returns) // 10, 1)
                smooth = np.convolve(returns, np.ones(width) / width, "valid")
                style = {"color": COLOURS[kind], "linewidth": 1.1}
                label = None if seed else kind.upper()
                by_episode.plot(np.arange(width, len(returns) + 1), smooth, label=label, **style)
                by_time.plot(seconds[width - 1 :], smooth, **style)
        paper = TASKS[name].paper
        by_episode.plot(list(paper), list(paper.values()), "k*", label="the paper's BDPI")
        by_episode.set(title=name, xlabel="episodes", xlim=0)
        by_time.set(xlabel="seconds", xlim=0)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.supylabel("training return", fontsize="medium")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--games", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    curves = {}
    pool = ThreadPoolExecutor(2)
    started = {
        (name, kind): [
            pool.submit(trained, TASKS[name], kind, seed, options.out / f"{name}-{kind}-{seed}")
            for seed in range(options.seeds)
        ]
        for name in options.games
        for kind in (["bdpi"] if name == "table-noisy" else COLOURS)
    }
    for (name, kind), futures in started.items():
        task, runs = TASKS[name], [future.result() for future in futures]
        curves.setdefault(name, {})[kind] = runs
        print(name, kind, " seconds", [round(seconds[-1]) for _, seconds in runs])
        for first, last in task.windows:
            means = [round(float(returns[first - 1 : last].mean()), 2) for returns, _ in runs]
            print(f"  episodes {first}-{last}: median {np.median(means)} of {means}", flush=True)
    if options.plot:
        draw(curves, options.plot)


if __name__ == "__main__":
    main()
