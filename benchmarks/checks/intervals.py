"""How often the 95% intervals of sweeps, the arena and eval hold the truth.

Sweeps get made-up scores. The arena and eval really play, mostly at `stones`, whose openings are
so few that a player's true share is known: its mean over all of them, from both seats.
"""

import contextlib
import io
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np

import sparring
from benchmarks.cells import span
from benchmarks.measure import ROOT
from benchmarks.records import Benchmark, Case, Figures, Table
from sparring.experiments.statistics import interquartile_mean, interval, probability_of_beating

SCORES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(0, 0.5, size),
    "very skewed": lambda rng, size: rng.exponential(size=size),
    "a fifth fail": lambda rng, size: rng.normal(size=size) - 8 * (rng.random(size) < 0.2),
}
OPENINGS = range(4, 24)  # all that the game has
STONES = f"{ROOT}/examples/stones.py:stones"


def sweep_coverage(rng: np.random.Generator, scores: str, runs: int, trials: int) -> float:
    """The truth is the interquartile mean of a million runs."""
    truth = interquartile_mean(SCORES[scores](rng, 10**6))
    low, high = interval(SCORES[scores](rng, (runs, trials)))
    return float(np.mean((low <= truth) & (truth <= high)))


def chance_coverage(
    rng: np.random.Generator, scores: str, runs: int, lead: float, trials: int
) -> float:
    """One setting is ahead by `lead` standard deviations."""
    draw = SCORES[scores]
    ours, theirs = draw(rng, (2, 10**6))
    shift = lead * ours.std()
    truth = np.mean(ours + shift > theirs)
    found = (probability_of_beating(a + shift, b) for a, b in draw(rng, (trials, 2, runs)))
    return float(np.mean([low <= truth <= high for _, low, high in found]))


def barely_trained(count: int) -> list[sparring.Policy]:
    """Each has arbitrary habits, and never varies them."""
    small = {
        "steps": 8,
        "eval": {"episodes": 1},
        "log": {"curve": False},
        "quiet": True,
    }
    small["agent"] = {"kind": "dqn", "network": {"hidden": [16]}}
    with tempfile.TemporaryDirectory() as folder:
        return [
            sparring.train(STONES, f"{folder}/{seed}", seed=seed, **small).policy()
            for seed in range(count)
        ]


def first_row(name: str, players: list, games: int, **more: object) -> dict:
    return sparring.arena(name, players, games=games, **more)["players"][0]


def at_each_opening(pair: list, games: int = 100) -> tuple[list[dict], float]:
    """An arena for every opening, in which two games repeat, and the mean share of them all."""
    rows = [first_row(STONES, pair, games, game={"options": {"opening": n}}) for n in OPENINGS]
    return rows, float(np.mean([row["win_share"] for row in rows]))


def evaluated(pair: list, seed: int) -> dict:
    game = {"id": STONES}
    return sparring.evaluate(pair[0], against=pair[1:], seed=seed, game=game)["win"]


def coverage(rows: list[dict], truth: float | list[float]) -> Figures:
    low, high = np.array([(row["low"], row["high"]) for row in rows]).T
    return {"trials": len(rows), "covered": [np.mean((low <= truth) & (truth <= high))]}


def of_sweeps(seed: int, trials: int) -> Figures:
    rng, found = np.random.default_rng(seed), {}
    for runs in (3, 5, 10):
        covered = [sweep_coverage(rng, scores, runs, 20 * trials) for scores in SCORES]
        found[f"A sweep's score, from {runs} seeds"] = {"trials": 20 * trials, "covered": covered}
        covered = [chance_coverage(rng, x, runs, lead, trials) for x in SCORES for lead in (0, 1)]
        found[f"Its probability of beating, from {runs}"] = {"trials": trials, "covered": covered}
    return found


def of_games(seed: int, trials: int) -> Figures:
    pairs = [list(pair) for pair in combinations(barely_trained(5), 2)]
    arenas, truths = zip(*map(at_each_opening, pairs), strict=True)
    seeds = range(seed * trials, (seed + 1) * trials)
    lucky, truth = ([x[n % len(pairs)] for n in seeds] for x in (pairs, truths))
    kuhn = [first_row("openspiel:kuhn_poker", ["random"] * 2, 100, seed=n) for n in seeds]
    return {
        "The arena, with one opening, so that two games repeat": coverage(
            [row for rows in arenas for row in rows], [x for x in truths for _ in OPENINGS]
        ),
        "The arena, with a random opening": coverage(
            [first_row(STONES, pair, 100, seed=n) for n, pair in zip(seeds, lucky, strict=True)],
            truth,
        ),
        "`eval`, with a random opening": coverage(list(map(evaluated, lucky, seeds)), truth),
        "The arena, with random play at Kuhn poker": coverage(kuhn, 0.5),
    }


def measure(seed: int, _folder: Path, of: str, trials: int) -> Figures:
    with contextlib.redirect_stderr(io.StringIO()):  # the notices about repeats
        return {"sweeps": of_sweeps, "games": of_games}[of](seed, trials)


def table(benchmark: Benchmark) -> Table:
    rows = [["Interval", "Trials", "Holds the truth"]]
    for name in benchmark.cases:
        (run,) = benchmark.figures(name)
        rows += [[title, f"{x['trials']:,}", span(x["covered"], ".1%")] for title, x in run.items()]
    return rows


INTERVALS = Benchmark(
    "intervals",
    measure,
    {x: Case({"of": x, "trials": n}, seeds=[0]) for x, n in {"sweeps": 1000, "games": 500}.items()},
    table,
)
