"""Two runs at once on two cores against one run on one core, and a report of 100 runs.

python -m benchmarks.speed.sweep_speed [RECIPE] [SETTING ...]
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measure import SPARRING, timed

TURNS = 3


def sweep_seconds(cores: list[int], folder: Path) -> float:
    os.sched_setaffinity(0, cores)
    what = sys.argv[1:] or ["pacman", "steps=512000"]
    return timed([*SPARRING, "sweep", *what, "--seeds", len(cores), "--out", folder]).seconds


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))[:2]
    with tempfile.TemporaryDirectory() as scratch:
        sweep_seconds(cores, first := Path(scratch, "warm-up"))
        ratios = []
        for turn in range(TURNS):
            one, two = (sweep_seconds(cores[:n], Path(scratch, f"{turn}-{n}")) for n in (1, 2))
            ratios.append(2 * one / two)
            print(f"One run: {one:.1f} s. Two: {two:.1f} s, {ratios[-1]:.2f} times the throughput")
        print(f"Median: {median(ratios):.2f}")

        for number in range(100):  # copies, as twenty settings with five runs each
            run = first / f"seed-{number % 2}"
            copy = shutil.copytree(run, Path(scratch, "many", str(number)), copy_function=os.link)
            text = (config := copy / "config.toml").read_text()
            config.unlink()
            config.write_text(
                text.replace("max_grad_norm = ", f"max_grad_norm = {number // 5 + 1}")
            )
        cost = timed([*SPARRING, "report", copy.parent, "--out", page := Path(scratch, "a.html")])
        print(f"A report of 100 runs: {cost.seconds:.1f} s, {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
