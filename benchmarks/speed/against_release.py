"""Time recipes in turns against an earlier commit.

    python -m benchmarks.speed.against_release COMMIT [RECIPE ...] [--turns N] [--share S]
        [--core C]

Each recipe is cut to a share of its steps, and runs once on each side to fill the caches. The
ratio is this checkout's seconds over the other side's, for the whole process.

On a shared machine, turns differ by far more than two commits do. With `--core`, both sides run at
once on that core, with one thread, and their CPU-seconds are compared. They then take turns every
few milliseconds, so the machine's ups and downs cancel.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.measure import ROOT
from sparring.config.recipes import RECIPES, table_for


@contextmanager
def source_of(commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
        subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
        yield Path(folder, "src")


def seconds_of(source: Path, words: list[str], core: int | None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "sparring", "train", *words, "--out", folder]
        if core is not None:
            command = ["taskset", "-c", str(core), *command, "threads=1"]
        # With Python's own cache on, as an installed package has it.
        environment = os.environ | {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": ""}
        quiet, start = subprocess.DEVNULL, time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, f"{command} failed with {source}"
        return time.perf_counter() - start if core is None else usage.ru_utime + usage.ru_stime


def words_for(recipe: str, share: float) -> list[str]:
    table = table_for(recipe)
    if "episodes" in table:
        return [recipe, f"episodes={max(round(table['episodes'] * share), 1)}"]
    steps = table.get("steps") or sum(task["steps"] for task in table["continual"]["tasks"])
    return [recipe, f"steps={round(steps * share)}"]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("commit")
    parser.add_argument("recipes", nargs="*", default=list(RECIPES))
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--share", type=float, default=0.1)
    parser.add_argument("--core", type=int)
    asked = parser.parse_args()
    with source_of(asked.commit) as earlier:
        sides = earlier, ROOT / "src"
        for recipe in asked.recipes:
            words = words_for(recipe, asked.share)
            timed = partial(seconds_of, words=words, core=asked.core)
            with ThreadPoolExecutor(1 if asked.core is None else 2) as pool:
                _, *turns = (list(pool.map(timed, sides)) for _ in range(1 + asked.turns))
            ratios = sorted(now / then for then, now in turns)
            then, now = map(median, zip(*turns, strict=True))
            spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
            print(
                f"{' '.join(words):36}{then:7.1f} s{now:7.1f} s{median(ratios):6.2f} ({spread})",
                flush=True,
            )


if __name__ == "__main__":
    main()
