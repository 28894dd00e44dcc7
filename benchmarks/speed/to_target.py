"""Seconds until a recipe's policy is good enough, here and at an earlier commit, in turns.

    python -m benchmarks.speed.to_target COMMIT [pacman-quick maze] [--seeds 3]

A run saves its policy at every third line of its log, off the clock. This checkout then tests them
in order, each on episodes of its own.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from math import inf
from pathlib import Path
from statistics import median

import sparring
from benchmarks.speed.against_release import ROOT, source_of


def wins_enough(policy: Path, episodes: int, seed: int, slack: float) -> bool:
    return sparring.evaluate(policy, episodes=episodes, seed=seed)["win"]["mean"] >= 0.9 - slack


def explores_enough(policy: Path, episodes: int, seed: int, slack: float) -> bool:
    score = sparring.evaluate(policy, episodes=episodes, seed=seed, game={"size": 64})["score"]
    return score["p10"] >= 0.7 - 2 * slack and score["p90"] >= 0.87 - slack / 2


TARGETS = {"pacman-quick": wins_enough, "maze": explores_enough}
TRAINING = """
import itertools, sys, time, sparring
recipe, seed, started = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
lines = itertools.count(1)

def save(progress):
    global started
    if next(lines) % 3 == 0:
        now = time.time()
        progress.policy().save(f"{now - started:08.2f}.safetensors")
        started += time.time() - now
    if seed < 0 and progress.score is not None:
        progress.stop()

sparring.train(recipe, "run", seed=abs(seed), callback=save, quiet=True)
"""


def seconds_to_target(source: Path, recipe: str, seed: int) -> float:
    """A negative seed only fills the caches."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-c", TRAINING, recipe, str(seed), str(time.time())]
        subprocess.run(command, cwd=folder, env=environment, check=True)
        policies, is_good = sorted(Path(folder).glob("*.safetensors")), TARGETS[recipe]
        for number, policy in enumerate(policies if seed >= 0 else ()):
            if is_good(policy, 32, 2 * number, 0.08) and is_good(policy, 256, 2 * number + 1, 0):
                return float(policy.stem)
    return inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("recipes", nargs="*", default=list(TARGETS))
    parser.add_argument("--seeds", type=int, default=3)
    asked = parser.parse_args()
    with source_of(asked.commit) as earlier:
        for recipe in asked.recipes:
            _, *turns = (
                [seconds_to_target(side, recipe, seed) for side in (earlier, ROOT / "src")]
                for seed in range(-1, asked.seeds)
            )
            then, now = zip(*turns, strict=True)
            print(f"{recipe}: {then} then, {now} now: {median(then) / median(now):.2f}", flush=True)


if __name__ == "__main__":
    main()
