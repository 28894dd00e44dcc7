"""Self-play with search on one process and on two Ray nodes, and what that predicts for more.

    python -m benchmarks.speed.self_play_scale HOST:PORT

The address is that of a Ray cluster with two nodes. Each process has one thread,
256 games and batches of 256, so two do twice the work of one.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import sparring
from benchmarks.measure import SPARRING
from benchmarks.speed.scale import LINKS, exchange_seconds, line_through, ring_seconds
from sparring.training.distributed.places import free_address
from sparring.training.runs.log_files import logged

GAMES_EACH, UPDATES = 256, 6
# The game with its settings, its network's width, and the moves of the batch that are played.
JOBS = [
    ("examples/connect_four.py:ConnectFour", 128, 120),
    ("examples/othello.py:Othello game.options.size=6", 256, 24),
]


def words_for(game: str, width: int, moves: int, processes: int, out: Path) -> list[str]:
    games = processes * GAMES_EACH
    settings = {"steps": moves * games, "parallel_games": games, "log.every": games, "threads": 1}
    settings |= {"eval.every": 10**9, "eval.episodes": 2, "agent.warmup": 2 * games}
    settings |= {"agent.batch_size": games, "agent.updates": UPDATES, "agent.symmetries": "false"}
    settings |= {"agent.network.hidden": [width] * 3, "processes": processes}
    settings["agent.kind"] = "alphazero"
    return [
        "train",
        *game.split(),
        *(f"{key}={value}" for key, value in settings.items()),
        "--out",
        str(out),
    ]


def seconds_a_round(run: Path) -> float:
    seconds = [line["seconds"] for line in logged(run / "metrics.jsonl")]
    return float(np.median(np.diff(seconds[len(seconds) // 2 : -1])))


def main(address: str) -> None:
    sizes = [10_000, 100_000, 1_000_000]
    talk = line_through(sizes, exchange_seconds([[], []], free_address(), sizes))
    print(f"An exchange: {1e6 * talk[1]:.0f} us and {1e9 * talk[0]:.1f} ns a weight")
    for job in JOBS:
        with tempfile.TemporaryDirectory() as folder:
            runs = Path(folder, "one"), Path(folder, "two")
            subprocess.run(
                [*SPARRING, *words_for(*job, 1, runs[0])], check=True, capture_output=True
            )
            on_ray = [*SPARRING, *words_for(*job, 2, runs[1]), "--ray", address]
            subprocess.run(on_ray, check=True, capture_output=True)
            (one, two), weights = map(seconds_a_round, runs), sparring.load(runs[0]).parameters

        # What two lose besides their exchanges, in waiting and shared caches, is taken to stay.
        work = max(two - UPDATES * ring_seconds(weights, 2, np.inf, 0, talk), one)
        gains = {"2, measured": 2 * one / two}
        for cores, gigabits, delay in (16, np.inf, 0), (256, 10, LINKS[10]):
            exchanges = UPDATES * ring_seconds(weights, cores, gigabits, delay, talk)
            for batches in (1, 8):
                gain = cores * one / (work + exchanges / batches)
                gains[f"{cores} with {batches * GAMES_EACH} games each"] = gain
        print(f"{job[0]}, {weights:,} weights: {GAMES_EACH / one:,.0f} moves a second alone")
        print(*(f"  {name}: {gain:.1f}" for name, gain in gains.items()), sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
