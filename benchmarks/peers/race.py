"""Sparring, Stable-Baselines3, SBX and Rejax in turn: time to a target, speed and memory.

    python -m benchmarks.peers.race [--games cartpole ...] [--seeds 3] [--fresh] [--plot FILE.png]
    python -m benchmarks.peers.race --tune [--games ...]
    python -m benchmarks.peers.race --against COMMIT

The first call installs each peer in an environment of its own. Results are kept per machine, so a
stopped race goes on, and --fresh begins again. --tune tries each of the peers' settings on a seed
that does not race. The quickest are written in RACES. --against races only our own rows, in turns
with an earlier commit.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from functools import partial
from math import inf
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.measure import ROOT
from benchmarks.peers.entrants.peer_settings import PLANS
from benchmarks.speed.against_release import source_of

HERE = Path(__file__).resolve().parent
KEPT = HERE / ".peers"
OUR_GAMES = "numba pydantic pillow platformdirs jaxtyping tomli-w filelock safetensors minatar"
OUR_GAMES += " psutil loky rich"
BASELINES = f"torch==2.13.0 stable-baselines3==2.9.2 gymnasium[box2d] {OUR_GAMES}"
JAX = "jax==0.10.2 ml_dtypes!=0.7.0"  # as ours: that release would slow the peers' start
PACKAGES = {
    "sb3": f"{BASELINES} sb3-contrib==2.9.2",
    "sbx": f"{BASELINES} sbx-rl==0.28.0 {JAX}",
    "rejax": f"rejax==0.1.3 gymnax==0.0.9 gymnasium {JAX}",
}


class Library(NamedTuple):
    script: str
    environment: str = ""
    module: str = ""


LIBRARIES = {
    "Sparring": Library("ours.py"),
    "Floor": Library("floor.py"),  # whose `bound` is a number of moves
    "SB3": Library("baselines.py", "sb3", "stable_baselines3"),
    "SBX": Library("baselines.py", "sbx", "sbx"),
    "Rejax": Library("compiled.py", "rejax"),
}
COLD = "PPO, first run"
WARM_UP_SECONDS = 8  # of a run that only fills Sparring's cache of compiled code
TUNED, TUNING_SEED = ("SB3", "SBX"), 20
PATIENCE = 25  # a peer is stopped at this many times the first entrant's time
LONGEST_TRIAL = 240  # seconds, while no setting has met the target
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
ONE_THREAD = "DQN, one thread"
BY_DEFAULT = [("Sparring", "DQN"), ("SB3", "DQN"), ("SBX", "DQN")]
SAME_WORK = {  # by the network's width
    64: [*BY_DEFAULT, ("Sparring", ONE_THREAD)],
    256: BY_DEFAULT,
}


def python_of(library: Library) -> Path:
    if not library.environment:
        return Path(sys.executable)
    folder = KEPT / library.environment
    python, installed = folder / "bin/python", folder / "installed"
    wanted = PACKAGES[library.environment]
    if not installed.exists() or installed.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *wanted.split()], check=True)
        installed.write_text(wanted)
    return python


def entered(name: str, method: str, game: str, seed: int, bound=inf, width=0, source=None) -> dict:
    library = LIBRARIES[name]
    command = [python_of(library), HERE / "entrants" / library.script]
    order = {"module": library.module, "method": method, "game": game, "seed": seed}
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TMPDIR": folder}
        if library.environment:  # for Pacman and MinAtar
            environment["PYTHONPATH"] = str(ROOT / "src")
        if source:
            environment["PYTHONPATH"] = os.pathsep.join(map(str, (source, HERE / "entrants")))
            command[1] = source.parent / "ours.py"
        if method == COLD:
            environment["SPARRING_CACHE"] = folder
        if method == ONE_THREAD:
            environment |= {"PJRT_NPROC": "1", "OMP_NUM_THREADS": "1"}
            order["method"] = "DQN"
        command.append(json.dumps(order | {"bound": bound, "width": width, "started": time.time()}))
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode or not done.stdout:
        sys.exit(f"{name} {method} failed on {game}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


class Results:
    def __init__(self, fresh: bool) -> None:
        KEPT.mkdir(exist_ok=True)
        self._file = KEPT / f"race-{platform.node()}.json"
        self._kept = json.loads(self._file.read_text()) if self._file.exists() and not fresh else {}
        self._warm: set[str] = set()

    def of(self, name: str, method: str, game: str, seed: int, bound=inf, width=0) -> dict:
        key = f"{name}/{method}/{game}/{seed}/{width}"
        if key not in self._kept:
            if name == "Sparring" and (work := f"{method}{game}{width}") not in self._warm:
                self._warm.add(work)
                if method != COLD and not width:
                    entered(name, method, game, seed + 100, bound=WARM_UP_SECONDS)
            self._kept[key] = entered(name, method, game, seed, bound, width)
            self._file.write_text(json.dumps(self._kept, indent=1))
        return self._kept[key]


def median_time(runs: list[dict]) -> tuple[float, bool]:
    """A miss counts as later than any success. Where it is the median, that is a lower bound."""
    middle = sorted(runs, key=lambda run: (not run["met"], run["seconds"]))[len(runs) // 2]
    return middle["seconds"], middle["met"]


def tune(game: str, results: Results) -> None:
    """A trial is stopped once it can no longer be its library's quickest."""
    for name in TUNED:
        best = LONGEST_TRIAL
        for method in PLANS[game]:
            run = results.of(name, method, game, TUNING_SEED, best)
            best = min(best, run["seconds"]) if run["met"] else best
            print(game, name, method, run, flush=True)


def race(game: str, seeds: int, results: Results) -> dict[str, tuple[float, bool]]:
    turns = []  # so that a slow minute on this machine is slow for all
    for seed in range(seeds):
        first = results.of(*RACES[game][0], game, seed)
        bound = PATIENCE * first["seconds"]
        turns.append([results.of(*entrant, game, seed, bound) for entrant in RACES[game]])
    print(f"\n{game}: seconds by seed, their median, its ratio to ours, misses, peak MB, floor")
    medians, ours = {}, None
    for (name, method), *runs in zip(RACES[game], *turns, strict=True):
        label = f"{name} {method.split()[0] if name in TUNED else method}"
        seconds, is_met = medians[label] = median_time(runs)
        ours, over = ours or seconds, "" if is_met else "over "
        cells = [", ".join(f"{'' if run['met'] else 'over '}{run['seconds']}" for run in runs)]
        cells += [f"{over}{seconds}", f"{over}{seconds / ours:.1f}"]
        cells += [sum(not run["met"] for run in runs), max(run["megabytes"] for run in runs)]
        cells.append(floor_of(method, game, runs) if name != "Rejax" else "")
        print(f"| {name} {method} |", *(f"{cell} |" for cell in cells), flush=True)
    return medians


def floor_of(method: str, game: str, runs: list[dict]) -> str:
    """Return the seconds of the game alone, for the median of some runs' steps."""
    steps = int(median(run["step"] for run in runs))
    return "" if "compiled" in method else str(entered("Floor", "", game, 0, steps)["seconds"])


def entrant_at(commit: str) -> str:
    """Return our entrant as that commit has it, since it uses names within Sparring."""
    git = partial(subprocess.check_output, cwd=ROOT, text=True)
    files = git(["git", "ls-tree", "-r", "--name-only", commit]).splitlines()
    (file,) = (name for name in files if name.endswith("entrants/ours.py"))
    return git(["git", "show", f"{commit}:{file}"])


def against(source: Path, game: str, seeds: int) -> None:
    print(f"\n{game}: seconds by seed, their median, the floor, and the median then")
    for method in (method for name, method in RACES[game] if name == "Sparring"):
        sides = None, source
        for side in sides * (method != COLD):
            entered("Sparring", method, game, 100, WARM_UP_SECONDS, source=side)
        turns = [
            [entered("Sparring", method, game, n, source=x) for x in sides] for n in range(seeds)
        ]
        now, then = map(list, zip(*turns, strict=True))
        cells = ", ".join(str(run["seconds"]) for run in now), median_time(now)[0]
        cells += floor_of(method, game, now), median_time(then)[0]
        print(f"| {method} |", *(f"{cell} |" for cell in cells), flush=True)


def speeds(seeds: int, results: Results) -> None:
    print("\nThe same DQN on CartPole: median steps a second, lowest to highest, peak MB")
    for width, entrants in SAME_WORK.items():
        turns = [
            [results.of(name, method, "cartpole", seed, width=width) for name, method in entrants]
            for seed in range(seeds)
        ]
        for (name, method), *runs in zip(entrants, *turns, strict=True):
            rates, memory = ([run[k] for run in runs] for k in ("steps_per_second", "megabytes"))
            cells = f"{median(rates):,} | {min(rates):,} to {max(rates):,} | {max(memory)}"
            print(f"| {width}-{width} | {name} {method} | {cells} |", flush=True)


def plot(races: dict[str, dict[str, tuple[float, bool]]], out: Path) -> None:
    from matplotlib.figure import Figure

    heights = [len(medians) + 1 for medians in races.values()]
    figure = Figure(figsize=(7.5, 0.3 * sum(heights) + 0.8), dpi=100, layout="constrained")
    panels = figure.subplots(len(races), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (game, medians) in zip(panels, races.items(), strict=True):
        for name, (seconds, is_met) in medians.items():
            colour = "tab:blue" if name.startswith("Sparring") else "tab:gray"
            bar = axes.barh(name, seconds, color=colour, alpha=1 if is_met else 0.4)
            axes.bar_label(bar, [f" {seconds:.0f} s" + ("" if is_met else ", not yet")])
        axes.set(xticks=[], xlim=(0, 1.25 * max(seconds for seconds, _ in medians.values())))
        axes.set_title(game, loc="left", fontweight="bold")
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=[*RACES, "speed"], default=[*RACES, "speed"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--fresh", action="store_true")
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--against", metavar="COMMIT")
    options = parser.parse_args()
    if options.against:
        with source_of(options.against) as source:
            (source.parent / "ours.py").write_text(entrant_at(options.against))
            for game in filter(RACES.__contains__, options.games):
                against(source, game, options.seeds)
        return
    results = Results(options.fresh)
    if options.tune:
        for game in filter(PLANS.__contains__, options.games):
            tune(game, results)
        return
    races = {game: race(game, options.seeds, results) for game in options.games if game in RACES}
    if "speed" in options.games:
        speeds(options.seeds, results)
    if options.plot:
        plot(races, options.plot)


if __name__ == "__main__":
    main()
