"""A bundle in an environment that has only NumPy and onnxruntime, against the policy that it holds.

It makes that environment with pip. The bundle answers from a process of its own there.
"""

import pickle
import random
import subprocess
import sys
import time
import venv
from pathlib import Path
from statistics import median

import sparring
from benchmarks.cells import command, margin
from benchmarks.measure import ROOT, TEST_SEED, train
from benchmarks.records import Benchmark, Case, Figures, Table

# The game arrives as its attributes, since its class has another name in Sparring's process.
ANSWERING = """
import pickle, runpy, sys
from opponent import Opponent
file, _, name = sys.argv[1].rpartition(":")
kind, opponent, seed = runpy.run_path(file)[name], Opponent(), 0
while sys.stdin.buffer.peek(1):
    vars(game := object.__new__(kind)).update(pickle.load(sys.stdin.buffer))
    pickle.dump(opponent.choose(game, int(sys.argv[2]), seed=(seed := seed + 1)), sys.stdout.buffer)
    sys.stdout.flush()
"""
STARTING = """
import random, runpy, sys
from opponent import Opponent
file, _, name = sys.argv[1].rpartition(":")
Opponent().choose(runpy.run_path(file)[name](random.Random(0)), sims=0)
"""


def seconds_to_start(command: list[object], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True)
    return time.perf_counter() - start


def bare_python(folder: Path) -> list[object]:
    """Make the environment, and return the words that run a script in it."""
    venv.create(folder, with_pip=True)
    python = folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    subprocess.run([python, "-m", "pip", "install", "-q", "numpy", "onnxruntime"], check=True)
    return [python, "-E", "-c"]


def measure(
    seed: int, folder: Path, what: str, settings: list[str], sims: int, games: int
) -> Figures:
    game, run = f"{ROOT}/{what}", folder / "run"
    train(what, seed, run, settings)
    exported, python = (
        sparring.export(run, folder / "bundle", bundle=True),
        bare_python(folder / "env"),
    )
    megabytes = sum(file.stat().st_size for file in exported.iterdir()) / 1e6
    start = median(seconds_to_start([*python, STARTING, game], exported) for _ in range(5))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": exported}
    with subprocess.Popen([*python, ANSWERING, game, str(sims)], **pipes) as child:

        def bundle(position):
            luck = {"rng": random.Random(0)} if hasattr(position, "rng") else {}
            pickle.dump(vars(position) | luck, child.stdin)
            child.stdin.flush()
            return pickle.load(child.stdout)

        players = [bundle, f"{run}@sims={sims}"]
        own, _ = sparring.arena(game, players, games=games, opening=2, seed=TEST_SEED)["players"]
    wins = {key: own[key] for key in ("win_share", "low", "high")}
    return {"megabytes": megabytes, "start": start, **wins}


def table(benchmark: Benchmark) -> Table:
    head = ["Trained", "Megabytes", "Seconds to start", "Simulations", "Games"]
    rows = [[*head, "The bundle wins", "Interval"]]
    for name, case in benchmark.cases.items():
        (run,) = benchmark.figures(name)
        own = f"{run['megabytes']:.1f}", f"{run['start']:.2f}"
        played = (str(case.settings[key]) for key in ("sims", "games"))
        rows.append(
            [command(case.settings), *own, *played, f"{run['win_share']:.0%}", margin([run])]
        )
    return rows


_CONNECT_FOUR = {"what": "examples/connect_four_plain.py:ConnectFour", "settings": ["steps=20000"]}
BUNDLES = Benchmark(
    "bundles",
    measure,
    {"connect-four": Case(_CONNECT_FOUR | {"sims": 32, "games": 200}, seeds=[0])},
    table,
)
