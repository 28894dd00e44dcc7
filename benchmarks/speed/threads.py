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
from pathlib import Path

from sparring.config.recipes import RECIPES, table_for

SLICE_SECONDS = 0.1
WARM_ROUNDS = 4  # by then the update is compiled
SPAWN = multiprocessing.get_context("spawn")


def train(recipe: str, settings: dict, out: Path, moves, rounds) -> None:
    os.setsid()  # so that a pause reaches its game engines too
    import sparring
    from sparring.methods.updates import RoundStats
    from sparring.training.loop import Loop

    def counted(method, counter):
        def counting(*arguments):
            method(*arguments)
            counter.value += 1

        return counting

    Loop.advance = counted(Loop.advance, moves)
    RoundStats.started = counted(RoundStats.started, rounds)
    sparring.train(recipe, out, quiet=True, **settings)


class Side:
    def __init__(self, recipe: str, settings: dict, out: Path) -> None:
        self.moves, self.rounds, self.seconds = SPAWN.RawValue("q"), SPAWN.RawValue("q"), 0.0
        arguments = recipe, settings, out, self.moves, self.rounds
        self.process = SPAWN.Process(target=train, args=arguments)
        self.process.start()

    def send(self, number: int) -> None:
        os.killpg(self.process.pid, number)

    def go_on(self) -> None:
        start = time.perf_counter()
        self.send(signal.SIGCONT)
        time.sleep(SLICE_SECONDS)
        self.send(signal.SIGSTOP)
        self.seconds += time.perf_counter() - start


def paces(recipe: str, seconds: float, folder: Path) -> list[float]:
    """Return the milliseconds for a move of the batch, with one thread and by default."""
    # Long enough not to end, and with nothing to compile later.
    budget = "episodes" if "episodes" in table_for(recipe) else "steps"
    endless = {budget: 10**8, "eval": {"every": 10**9}}
    sides = [Side(recipe, endless | {"threads": 1}, folder / "one")]
    sides.append(Side(recipe, endless, folder / "default"))
    try:
        warming = list(sides)
        while warming:
            time.sleep(0.002)
            for side in list(warming):
                assert side.process.is_alive(), f"{recipe} ended"
                if side.rounds.value >= WARM_ROUNDS:
                    side.send(signal.SIGSTOP)
                    warming.remove(side)
        first = [side.moves.value for side in sides]
        while sum(side.seconds for side in sides) < seconds:
            min(sides, key=lambda side: side.moves.value).go_on()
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
            one, default = paces(recipe, asked.seconds, Path(folder))
        print(f"{recipe:24}{one:9.2f} ms{default:9.2f} ms{one / default:6.2f}", flush=True)


if __name__ == "__main__":
    main()
