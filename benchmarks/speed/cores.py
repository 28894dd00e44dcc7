"""Moves of self-play a second, on two cores and on one, with learning and no other settings.

    python -m benchmarks.speed.cores [GAME ...] [--seeds 0 1 2] [--seconds 12] [--set key=value ...]

The two runs take turns, as in `benchmarks.speed.threads`. Needs Linux.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measure import ROOT
from benchmarks.speed.threads import CHECKED_MOVE, Side, paces
from sparring.cli.arguments import read_assignments

GAMES = ["azul.py:Azul", "backgammon.py:Backgammon", "quoridor.py:Quoridor"]
SLICE_SECONDS = 0.5  # a step of the batch is slow, and has to be a small part of it

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=GAMES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--seconds", type=float, default=12)
    parser.add_argument("--set", nargs="*", default=[])
    asked = parser.parse_args()
    for game in asked.games:
        for seed in asked.seeds:
            settings = read_assignments([f"seed={seed}", "eval.every=1000000000", *asked.set])
            with tempfile.TemporaryDirectory() as folder:
                what = f"{ROOT}/examples/{game}"
                sides = [Side(what, settings, Path(folder, str(n)), cores=n) for n in (1, 2)]
                one, two = paces(sides, asked.seconds, CHECKED_MOVE, SLICE_SECONDS)
            bits = "the same" if sides[0].checksum.value == sides[1].checksum.value else "other"
            print(game, seed, f"{one:.1f} and {two:.1f} ms: {one / two:.2f} times, {bits} bits")
