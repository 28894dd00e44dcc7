"""Sparring, Stable-Baselines3, SBX and Rejax: the time to a target, and the speed of the same work.

The entrants take turns within each seed, so that a slow minute on the machine is slow for all.
"""

from math import inf
from pathlib import Path
from statistics import median

from benchmarks.cells import each, span
from benchmarks.peers.libraries import COLD, PACKAGES, entered
from benchmarks.peers.tuning import TUNED
from benchmarks.records import Benchmark, Case, Figures, Table

WARM_UP_SECONDS = 8  # of a run that only fills Sparring's cache of compiled code
PATIENCE = 25  # a peer is stopped at this many times the first entrant's time
TITLES = {
    "cartpole": "CartPole-v1, 475",
    "lunarlander": "LunarLander-v3, 200",
    "pacman": "Pacman through Gymnasium, 90% wins",
    "breakout": "MinAtar Breakout, 10",
}
RACES = {
    "cartpole": [
        ("Sparring", "PPO"),
        ("Sparring", COLD),
        ("Sparring", "DQN"),
        ("SB3", "PPO quick"),
        ("SBX", "DQN ours"),
        ("Rejax", "PPO"),
    ],
    "lunarlander": [
        ("Sparring", "PPO"),
        ("Sparring", "DQN"),
        ("SB3", "DQN ours"),
        ("SBX", "PPO quick"),
    ],
    "pacman": [
        ("Sparring", "DQN"),
        ("Sparring", "DQN, compiled game"),
        ("SB3", "PPO quick"),
        ("SBX", "PPO quick"),
    ],
    "breakout": [("Sparring", "DQN"), ("SB3", "DQN ours, quick"), ("SBX", "DQN ours, quick")],
}


def race(
    seed: int, _folder: Path, game: str, entrants: list[tuple[str, str]], **_: object
) -> Figures:
    runs: list[Figures] = []
    for name, method in entrants:
        if name == "Sparring" and method != COLD:
            entered(name, method, game, seed + 100, WARM_UP_SECONDS)
        bound = PATIENCE * runs[0]["seconds"] if runs else inf
        runs.append(entered(name, method, game, seed, bound))
    return {"runs": runs, "floor": entered("Floor", "", game, seed, runs[0]["step"])["seconds"]}


def runs_by_entrant(benchmark: Benchmark, game: str) -> dict[str, tuple[Figures, ...]]:
    entrants = benchmark.cases[game].settings["entrants"]
    # What follows the method in a peer's entry only names its settings.
    labels = (
        f"{name} {method.split()[0] if name in TUNED else method}" for name, method in entrants
    )
    turns = (turn["runs"] for turn in benchmark.figures(game))
    return dict(zip(labels, zip(*turns, strict=True), strict=True))


def middle(runs: tuple[Figures, ...]) -> Figures:
    """Return the median run. A miss counts as later than any success."""
    return sorted(runs, key=lambda run: (not run["met"], run["seconds"]))[len(runs) // 2]


def seconds_of(run: Figures) -> str:
    return f"{'' if run['met'] else 'over '}{run['seconds']:.1f}"


def table_of_times(benchmark: Benchmark) -> Table:
    rows = [["Game and target", "Entrant", "Seconds, by seed", "Median", "Ratio", "Peak MB"]]
    for game in benchmark.cases:
        title, entrants = TITLES[game], runs_by_entrant(benchmark, game)
        first = middle(next(iter(entrants.values())))["seconds"]
        for label, runs in entrants.items():
            times = each(map(seconds_of, runs), "s"), seconds_of(middle(runs))
            ratio, memory = middle(runs)["seconds"] / first, max(x["megabytes"] for x in runs)
            rows.append([title, label, *times, f"{ratio:.1f}", f"{memory:,}"])
            title = ""
        floors = [turn["floor"] for turn in benchmark.figures(game)]
        typical = f"{median(floors):.1f}", f"{median(floors) / first:.1f}"
        rows.append(["", "The floor", each(floors, ".1f"), *typical, ""])
    return rows


RACE = Benchmark(
    "race",
    race,
    {game: Case({"game": game, "entrants": x, "peers": PACKAGES}) for game, x in RACES.items()},
    table_of_times,
    needs_whole_machine=True,
)
_WITH_DQN = "Sparring", "SB3", "SBX"


def same_work(seed: int, _folder: Path, width: int, **_: object) -> Figures:
    return {name: entered(name, "DQN", "cartpole", seed, width=width) for name in _WITH_DQN}


def table_of_speeds(benchmark: Benchmark) -> Table:
    rows = [["Network", *_WITH_DQN]]
    for name in benchmark.cases:
        rates = ([x[who]["steps_per_second"] for x in benchmark.figures(name)] for who in _WITH_DQN)
        rows.append([name, *(span((round(rate, -2) for rate in x), ",") for x in rates)])
    return rows


SAME_WORK = Benchmark(
    "same-work",
    same_work,
    {f"{width}-{width}": Case({"width": width, "peers": PACKAGES}) for width in (64, 256)},
    table_of_speeds,
    needs_whole_machine=True,
)
