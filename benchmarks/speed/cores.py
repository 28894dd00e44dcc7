"""What a second core gains in training. Needs Linux.

Two runs, on one core and on two, go on until they have begun to learn. Then whichever is behind
gets the machine for a moment while the other is paused, so that both meet the same ups and downs.
"""

import multiprocessing
import os
import signal
import time
import zlib
from pathlib import Path

import numpy as np

from benchmarks.records import Benchmark, Case, Figures, Table

SECONDS = 10
SLICE_SECONDS = 0.5  # a slow step of the batch has to be a small part of it
WARM_ROUNDS = 4  # by then the update is compiled
CHECKED_MOVE = 400  # of the batch, at which the weights are summed up
SPAWN = multiprocessing.get_context("spawn")


def train(what: str, seed: int, out: Path, cores: int, moves, rounds, checksum, stride) -> None:
    os.setsid()  # so that a pause reaches its helpers too
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    import sparring
    from sparring.methods.updates import RoundStats
    from sparring.training.loop import Loop

    def advance(loop, advance=Loop.advance):
        advance(loop)
        moves.value, stride.value = moves.value + 1, loop.stride
        if moves.value == CHECKED_MOVE:
            learner = next(iter(loop.learners.values()))
            checksum.value = zlib.crc32(np.array(next(iter(learner.plotted().values()))))

    def started(stats, latest, started=RoundStats.started):
        started(stats, latest)
        rounds.value += 1

    Loop.advance, RoundStats.started = advance, started
    # Long enough not to end, and with nothing to compile later.
    sparring.train(what, out, quiet=True, seed=seed, steps=10**8, eval={"every": 10**9})


class Side:
    def __init__(self, what: str, seed: int, out: Path, cores: int) -> None:
        counters = [SPAWN.RawValue("q") for _ in range(4)]
        self.moves, self.rounds, self.checksum, self.stride = counters
        self.seconds, arguments = 0.0, (what, seed, out, cores, *counters)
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


def paces(sides: list[Side]) -> list[float]:
    """Return each side's steps a second, and end them."""
    try:
        warming = list(sides)
        while warming:
            time.sleep(0.002)
            for side in list(warming):
                assert side.process.is_alive(), "a run ended"
                if side.rounds.value >= WARM_ROUNDS and side.moves.value >= CHECKED_MOVE:
                    side.send(signal.SIGSTOP)
                    warming.remove(side)
        first = [side.moves.value for side in sides]
        while sum(side.seconds for side in sides) < SECONDS:
            min(sides, key=lambda side: side.moves.value).go_on(SLICE_SECONDS)
        return [
            x.stride.value * (x.moves.value - n) / x.seconds
            for x, n in zip(sides, first, strict=True)
        ]
    finally:
        for side in sides:
            side.send(signal.SIGKILL)
            side.process.join()


def measure(seed: int, folder: Path, what: str) -> Figures:
    sides = [Side(what, seed, folder / str(cores), cores) for cores in (1, 2)]
    one, two = paces(sides)
    return {"one": one, "two": two, "same_bits": len({x.checksum.value for x in sides}) == 1}


def table(benchmark: Benchmark) -> Table:
    rows = [["Trained", "Steps a second on two cores", "Times as many as on one", "The weights"]]
    for name, case in benchmark.cases.items():
        (run,) = benchmark.figures(name)
        speed = f"{round(run['two'], -2):,.0f}", f"{run['two'] / run['one']:.2f}"
        bits = "The same" if run["same_bits"] else "Differ"
        rows.append([f"`{case.settings['what']}`", *speed, bits])
    return rows


_TRAINED = {
    "azul": "examples/azul.py:Azul",
    "backgammon": "examples/backgammon.py:Backgammon",
    **{name: name for name in ("wonders-league", "pacman", "minatar-quick", "lunarlander")},
}
CORES = Benchmark(
    "cores",
    measure,
    {name: Case({"what": what}, seeds=[0]) for name, what in _TRAINED.items()},
    table,
    needs_whole_machine=True,
)
