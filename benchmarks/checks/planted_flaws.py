"""Whether a playtest finds flaws that were planted in a game, and flaws that were not."""

from pathlib import Path

import sparring
from benchmarks.measure import ROOT
from benchmarks.records import Benchmark, Case, Figures, Table

GAME = f"{ROOT}/examples/wagers.py:Wagers"
FLAWS = {
    "none": ("Nothing", {}),
    "head-start": ("A head start of 2, where a total is about 20", {"head_start": 2}),
    "nap": ("`nap` pays 2 less than the other moves", {"extra": "nap"}),
    "cheat": ("`cheat` pays 2 more", {"extra": "cheat"}),
    "joker": ("Only one player holds a `joker`", {"joker": True}),
}


def measure(seed: int, _folder: Path, rules: dict, games: int) -> Figures:
    result = sparring.playtest(GAME, games=games, seed=seed, game={"options": rules})
    found = [f"seat {x['seat']} is ahead" for x in result["seats"] if x["advantage"] > 0]
    found += [f"`{x['move']}` is {x['verdict']}" for x in result["moves"] if x["verdict"]]
    return {"found": sorted(found)}


def table(benchmark: Benchmark) -> Table:
    rows = [["Planted", "Found"]]
    for name in benchmark.cases:
        (run,) = benchmark.figures(name)
        rows.append([FLAWS[name][0], ", ".join(run["found"]) or "nothing"])
    return rows


PLAYTESTS = Benchmark(
    "playtests",
    measure,
    # The rules for verdicts were worked out on seed 0.
    {name: Case({"rules": x, "games": 300}, seeds=[1]) for name, (_, x) in FLAWS.items()},
    table,
)
