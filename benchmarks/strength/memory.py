"""Games that need memory, or that others wrote: scores with few settings, and a race.

    pip install popgym minigrid
    python -m benchmarks.strength.memory [--games first ...] [--seeds 0 1 2] [key=value ...]
    python -m benchmarks.strength.memory --race PYTHON

PYTHON is that of an environment with sb3-contrib and popgym. Each time is of a whole command.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import sparring
from benchmarks.measure import ROOT

GRU = "agent.network.memory=gru"
FRESH_EPISODES, FRESH_SEED = 200, 1_000_000
PEERS_BOUND = 6  # times our own seconds


class Entry(NamedTuple):
    game: str
    settings: tuple[str, ...]
    target: float | None = None  # of the race


def popgym(name: str) -> str:
    return f"gym:popgym:popgym-{name}Easy-v0"


def minigrid(name: str) -> str:
    return f"gym:minigrid:MiniGrid-{name}-v0"


GAMES = {
    "previous": Entry(popgym("RepeatPrevious"), (GRU, "steps=300000"), 0.9),
    "first": Entry(popgym("RepeatFirst"), (GRU, "steps=300000"), 0.9),
    "cartpole": Entry(f"{ROOT}/examples/no_velocities.py:cartpole", (GRU, "steps=300000"), 475),
    "memory": Entry(minigrid("MemoryS7"), (GRU, "steps=600000")),
    "battleship": Entry(popgym("Battleship"), (GRU, "steps=300000")),
    "minesweeper": Entry(popgym("MineSweeper"), (GRU, "steps=300000")),
    "doorkey": Entry(minigrid("DoorKey-5x5"), ()),
    "mountaincar": Entry("gym:MountainCar-v0", ()),
}
UNTIL_THE_TARGET = """
import sys, sparring
game, out, seed, target = sys.argv[1:]
def until_solved(progress):
    if progress.metrics.get("eval/return", -1e9) >= float(target):
        progress.stop()
settings = {"agent.network.memory": "gru", "eval.every": 8192, "eval.episodes": 20}
run = sparring.train(game, out, callback=until_solved, seed=seed, steps=300_000, **settings)
print(run.step, run.best_score)
"""


def timed(*command: object) -> tuple[float, str]:
    start, environment = time.time(), os.environ.copy()
    paths = [ROOT / "examples", *filter(None, [environment.get("PYTHONPATH")])]
    environment["PYTHONPATH"] = os.pathsep.join(map(str, paths))
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    if done.returncode:
        sys.exit(done.stderr)
    return time.time() - start, done.stdout.strip()


def score(entry: Entry, seed: int, settings: list[str], out: str) -> str:
    words = (entry.game, *entry.settings, *settings, f"seed={seed}", "--out", out)
    seconds, _ = timed(sys.executable, "-m", "sparring", "train", *words)
    own, random = (
        sparring.evaluate(x, game=entry.game, episodes=FRESH_EPISODES, seed=FRESH_SEED)["return"]
        for x in (out, "random")
    )
    return (
        f"{own['mean']:.3f} (sd {own['std']:.2f}) in {seconds:.0f} s; random {random['mean']:.3f}"
    )


def race(entry: Entry, seed: int, peers_python: str, out: str) -> str:
    ours, result = timed(
        sys.executable, "-c", UNTIL_THE_TARGET, entry.game, out, seed, entry.target
    )
    order = {"game": entry.game, "target": entry.target, "seed": seed}
    order |= {"started": time.time(), "bound": PEERS_BOUND * ours}
    theirs, peers = timed(
        peers_python, ROOT / "benchmarks/peers/entrants/recurrent_ppo.py", json.dumps(order)
    )
    return f"Sparring {ours:.1f} s ({result}), RecurrentPPO {theirs:.1f} s {peers}"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--games", nargs="+", choices=GAMES, default=list(GAMES))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--race", metavar="PYTHON")
    parser.add_argument("settings", nargs="*")
    asked = parser.parse_args()
    for name in (name for name in asked.games if GAMES[name].target or not asked.race):
        for seed in asked.seeds:
            with tempfile.TemporaryDirectory() as folder:
                if asked.race:
                    result = race(GAMES[name], seed, asked.race, folder)
                else:
                    result = score(GAMES[name], seed, asked.settings, folder)
            print(f"{name}, seed {seed}: {result}", flush=True)


if __name__ == "__main__":
    main()
