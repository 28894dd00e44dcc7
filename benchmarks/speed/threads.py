"""Each recipe with its default threads beside itself with `threads=1`.

    python -m benchmarks.speed.threads [RECIPE ...] [--seconds 10]

Both runs go on until they have begun to learn. Then whichever is behind gets the whole machine for
a moment while the other is paused, so that both meet the same ups and downs of a shared machine.
A ratio above 1 says that the default is faster. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import os
import signal
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

from sparring.config.recipes import RECIPES, table_for

SLICE_SECONDS = 0.1
WARM_ROUNDS = 4  # by then the update is compiled
CHECKED_MOVE = 400  # of the batch, at which the weights are summed up
SPAWN = multiprocessing.get_context("spawn")


def train(recipe: str, settings: dict, out: Path, cores: int, moves, rounds, checksum) -> None:
    os.setsid()  # so that a pause reaches its game engines too
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    import sparring
    from sparring.methods.updates import RoundStats
    from sparring.training.loop import Loop

    def advance(loop, advance=Loop.advance):
        advance(loop)
        moves.value += 1
        if moves.value == CHECKED_MOVE:
            learner = next(iter(loop.learners.values()))
            checksum.value = zlib.crc32(np.array(next(iter(learner.plotted().values()))))

    def started(stats, latest, started=RoundStats.started):
        started(stats, latest)
        rounds.value += 1

    Loop.advance, RoundStats.started = advance, started
    sparring.train(recipe, out, quiet=True, **settings)


class Side:
    def __init__(self, recipe: str, settings: dict, out: Path, cores: int = 0) -> None:
        self.moves, self.rounds, self.checksum = (SPAWN.RawValue("q") for _ in range(3))
        self.seconds = 0.0
        arguments = recipe, settings, out, cores, self.moves, self.rounds, self.checksum
        self.process = SPAWN.Process(target=train, args=arguments)
        self.process.start()

    def send(self, number: int) -> None:
        os.killpg(self.process.pid, number)

    def go_on(self, seconds: float) -> None:
        start = time.perf_counter()
        self.send(signal.SIGCONT)
        time.sleep(seconds)
        self.send(signal.SIGSTOP)
        self.seconds += time.perf_counter() - start


def sides_for(recipe: str, folder: Path) -> list[Side]:
    # Long enough not to end, and with nothing to compile later.
    budget = "episodes" if "episodes" in table_for(recipe) else "steps"
    endless = {budget: 10**8, "eval": {"every": 10**9}}
    one = Side(recipe, endless | {"threads": 1}, folder / "one")
    return [one, Side(recipe, endless, folder / "default")]


def paces(
    sides: list[Side], seconds: float, warm_moves: int = 0, turn: float = SLICE_SECONDS
) -> list[float]:
    """Return each side's milliseconds for a move of the batch, and end them."""
    try:
        warming = list(sides)
        while warming:
            time.sleep(0.002)
            for side in list(warming):
                assert side.process.is_alive(), "a run ended"
                if side.rounds.value >= WARM_ROUNDS and side.moves.value >= warm_moves:
                    side.send(signal.SIGSTOP)
                    warming.remove(side)
        first = [side.moves.value for side in sides]
        while sum(side.seconds for side in sides) < seconds:
            min(sides, key=lambda side: side.moves.value).go_on(turn)
        return [1e3 * s.seconds / (s.moves.value - n) for s, n in zip(sides, first, strict=True)]
    finally:
        for side in sides:
            side.send(signal.SIGKILL)
            side.process.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=list(RECIPES))
    parser.add_argument("--seconds", type=float, default=10)
    asked = parser.parse_args()
    for recipe in asked.recipes:
        with tempfile.TemporaryDirectory() as folder:
            one, default = paces(sides_for(recipe, Path(folder)), asked.seconds)
        print(f"{recipe:24}{one:9.2f} ms{default:9.2f} ms{one / default:6.2f}", flush=True)


if __name__ == "__main__":
    main()
