"""A bundle in an environment that has only NumPy and onnxruntime, against the policy that it holds.

    python -m benchmarks.checks.bundle FILE.py:NAME RUN [--sims 200] [--games 200] [--opening 2]

It makes that environment with pip. The bundle answers from a process of its own there.
"""

import argparse
import pickle
import random
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from statistics import median

import sparring
from benchmarks.measure import TEST_SEED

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("run")
    parser.add_argument("--sims", type=int, default=200)
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--opening", type=int, default=2)
    parser.add_argument("--seed", type=int, default=TEST_SEED)
    options = parser.parse_args()
    game = str(Path(options.game).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        folder = sparring.export(options.run, Path(scratch, "bundle"), bundle=True)
        print(f"Size: {sum(x.stat().st_size for x in folder.iterdir()) / 1e6:.1f} MB")
        venv.create(Path(scratch, "env"), with_pip=True)
        python = [Path(scratch, "env/Scripts" if sys.platform == "win32" else "env/bin", "python")]
        subprocess.run([*python, "-m", "pip", "install", "-q", "numpy", "onnxruntime"], check=True)
        python += ["-E", "-c"]
        starts = [seconds_to_start([*python, STARTING, game], folder) for _ in range(5)]
        print(f"From the start of Python to the first move: {median(starts):.2f} s", flush=True)

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": folder}
        with subprocess.Popen([*python, ANSWERING, game, str(options.sims)], **pipes) as child:

            def bundle(position):
                own = vars(position) | (
                    {"rng": random.Random(0)} if hasattr(position, "rng") else {}
                )
                pickle.dump(own, child.stdin)
                child.stdin.flush()
                return pickle.load(child.stdout)

            players = [bundle, f"{options.run}@sims={options.sims}"]
            how = {"games": options.games, "opening": options.opening, "seed": options.seed}
            own = sparring.arena(game, players, **how)["players"][0]
        print("The bundle wins {win_share:.1%} ({low:.1%} to {high:.1%})".format(**own))


if __name__ == "__main__":
    main()
