"""Simulations a second in `policy.choose`, with a default network that is barely trained."""

import random
import runpy
import time
from pathlib import Path

import sparring
from benchmarks.cells import span
from benchmarks.measure import ROOT
from benchmarks.records import Benchmark, Case, Figures, Table

POSITIONS, SETS, STEPS = 8, 3, 2000


def measure(seed: int, folder: Path, game: str, sims: int) -> Figures:
    """Count the moves that it plays in copies, since a proof may end a search early."""
    quickly = {"steps": STEPS, "eval": {"episodes": 2, "simulations": 0}}
    sparring.train(f"{ROOT}/{game}", folder, quiet=True, seed=seed, **quickly)
    file, name = game.split(":")
    policy, kind, rng = (
        sparring.load(folder),
        runpy.run_path(ROOT / file)[name],
        random.Random(seed),
    )
    play, played = kind.play, []
    kind.play = lambda copy, move: played.append(play(copy, move))

    def rate() -> float:
        position, seconds = kind(rng), 0.0
        played.clear()
        for _ in range(POSITIONS):
            start = time.perf_counter()
            policy.choose(position, sims=sims)
            seconds += time.perf_counter() - start
            play(position, rng.choice(sorted(position.legal_moves(), key=str)))
            position = position if position.scores() is None else kind(rng)
        return len(played) / seconds

    rate()  # compiles
    return {"rates": [rate() for _ in range(SETS)]}


def table(benchmark: Benchmark) -> Table:
    rows = [["Game", "Simulations a second"]]
    for name, case in benchmark.cases.items():
        (run,) = benchmark.figures(name)
        rates = span((round(rate, -2) for rate in run["rates"]), ",.0f")
        rows.append([f"`{case.settings['game']}`", rates])
    return rows


_GAMES = {
    "connect-four": "examples/connect_four_plain.py:ConnectFour",
    "othello": "examples/othello.py:Othello",
    "azul": "examples/azul.py:Azul",
}
SEARCH = Benchmark(
    "search",
    measure,
    {name: Case({"game": game, "sims": 400}, seeds=[0]) for name, game in _GAMES.items()},
    table,
    needs_whole_machine=True,
)
