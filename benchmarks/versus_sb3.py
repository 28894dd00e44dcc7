"""Sparring and Stable-Baselines3's tuned DQN in turn: whole-process time and final score.

    python benchmarks/versus_sb3.py [--seeds 5] [--games cartpole lunarlander] [--fresh]

The first call installs Stable-Baselines3 in an environment of its own. Its runs are slow, so their
results are kept per machine; --fresh repeats them. Scoring happens outside the clock.
"""

import argparse
import json
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import SPARRING, TEST_SEED, evaluate, output_of, timed

HERE = Path(__file__).parent
PEER_FOLDER = HERE / ".peers"
PEER_PACKAGES = ["torch==2.13.0", "stable-baselines3==2.9.2", "gymnasium[box2d]"]
GAMES = {"cartpole": "CartPole-v1", "lunarlander": "LunarLander-v3"}
EPISODES = 100


def peer_python() -> Path:
    environment = PEER_FOLDER / "sb3"
    python, installed = environment / "bin" / "python", environment / "installed"
    if not installed.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEER_PACKAGES], check=True)
        installed.touch()
    return python


def run_peer(recipe: str, seed: int, fresh: bool) -> dict:
    kept = PEER_FOLDER / f"{platform.node()}-{recipe}-{seed}.json"
    if fresh or not kept.exists():
        script = [peer_python(), HERE / "sb3_dqn.py"]
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model.zip"
            cost = timed([*script, "train", GAMES[recipe], seed, model])
            score = output_of([*script, "score", GAMES[recipe], TEST_SEED, model, EPISODES])
        kept.write_text(json.dumps({**vars(cost), "score": float(score)}))
    return json.loads(kept.read_text())


def run_sparring(recipe: str, seed: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        cost = timed([*SPARRING, "train", recipe, f"seed={seed}", "--out", folder])
        # The final policy, as for the peer, and not the best one.
        result = evaluate(Path(folder) / "last.safetensors", EPISODES)
    return {**vars(cost), "score": result["return"]["mean"]}


def print_row(label: object, ours: dict, theirs: dict) -> None:
    cells = [f"{run['seconds']:10.1f}{run['score']:8.1f}" for run in (ours, theirs)]
    print(f"{label:>6}", *cells, f"{theirs['seconds'] / ours['seconds']:6.1f}x", flush=True)


def medians(runs: list[dict]) -> dict:
    return {name: median(run[name] for run in runs) for name in ("seconds", "score")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--games", nargs="+", choices=GAMES, default=list(GAMES))
    parser.add_argument("--fresh", action="store_true")
    options = parser.parse_args()
    for recipe in options.games:
        print(f"\n{recipe}\n  seed Sparring s   score      SB3 s   score  sooner")
        ours, theirs = [], []
        for seed in range(options.seeds):
            ours.append(run_sparring(recipe, seed))
            theirs.append(run_peer(recipe, seed, options.fresh))
            print_row(seed, ours[-1], theirs[-1])
        print_row("median", medians(ours), medians(theirs))


if __name__ == "__main__":
    main()
