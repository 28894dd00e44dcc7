"""How often the 95% intervals of sweeps, the arena and eval hold the truth.

python -m benchmarks.checks.intervals [TRIALS]

Sweeps get made-up scores. The arena and eval really play, mostly at `stones`, whose openings are
so few that a player's true share is known: its mean over all of them, from both seats.
"""

import contextlib
import io
import sys
import tempfile
from collections.abc import Callable
from itertools import combinations

import numpy as np
from scipy import stats

import sparring
from benchmarks.measure import ROOT
from sparring.experiments.statistics import interquartile_mean, interval, probability_of_beating

SCORES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(0, 0.5, size),
    "very skewed": lambda rng, size: rng.exponential(size=size),
    "a fifth fail": lambda rng, size: rng.normal(size=size) - 8 * (rng.random(size) < 0.2),
}
OPENINGS = range(4, 24)  # all that the game has
STONES = f"{ROOT}/examples/stones.py:stones"


def sweep_coverage(scores: str, seeds: int, trials: int, method: Callable = interval) -> float:
    """The truth is the interquartile mean of a million runs."""
    rng, draw = np.random.default_rng(0), SCORES[scores]
    truth = interquartile_mean(draw(rng, 10**6))
    low, high = method(draw(rng, (seeds, trials)))
    return float(np.mean((low <= truth) & (truth <= high)))


def bootstrap(scores: np.ndarray) -> np.ndarray:
    drawn = np.random.default_rng(0).integers(len(scores), size=(1000, len(scores)))
    return np.percentile([interquartile_mean(scores[rows]) for rows in drawn], [2.5, 97.5], axis=0)


def chance_coverage(scores: str, seeds: int, lead: float, trials: int) -> float:
    """One setting is ahead by `lead` standard deviations."""
    rng, draw = np.random.default_rng(0), SCORES[scores]
    ours, theirs = draw(rng, (2, 10**6))
    shift = lead * ours.std()
    truth = np.mean(ours + shift > theirs)
    found = (probability_of_beating(a + shift, b) for a, b in draw(rng, (trials, 2, seeds)))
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


def over_seeds(name: str, players: list, games: int, trials: int) -> list[dict]:
    return [first_row(name, players, games, seed=seed) for seed in range(trials)]


def evaluated(pair: list, seed: int = 0, opening: int = 0) -> dict:
    game = {"id": STONES, "options": {"opening": opening}}
    win = sparring.evaluate(pair[0], against=pair[1:], seed=seed, game=game)["win"]
    return win | {"win_share": win["mean"], "games": 100}


def coverage(rows: list[dict], truth: float | list[float]) -> float:
    low, high = np.array([(row["low"], row["high"]) for row in rows]).T
    return float(np.mean((low <= truth) & (truth <= high)))


def show(title: str, rows: list[dict], truth: float | list[float]) -> None:
    tests = (stats.binomtest(round(r["win_share"] * r["games"]), r["games"]) for r in rows)
    plain = [test.proportion_ci(method="wilson")._asdict() for test in tests]
    width = np.mean([row["high"] - row["low"] for row in rows])
    bias = np.mean([row["win_share"] for row in rows]) - np.mean(truth)
    print(
        f"{title}: {coverage(rows, truth):.1%} of {len(rows)}, width {width:.1%}, "
        f"bias {bias:+.1%}; as independent games {coverage(plain, truth):.1%}",
        flush=True,
    )


def show_sweeps() -> None:
    for seeds in (2, 3, 5, 8, 10, 20):
        own = (f"{name} {sweep_coverage(name, seeds, 20_000):.1%}" for name in SCORES)
        chances = [chance_coverage(s, seeds, lead, 1000) for s in SCORES for lead in (0, 1)]
        print(f"{seeds} seeds:", ", ".join(own), end="; ")
        print(f"bootstrap {sweep_coverage('normal', seeds, 4000, bootstrap):.1%}", end="; ")
        print(f"chance of beating {min(chances):.1%} to {max(chances):.1%}", flush=True)


def show_luck(pairs: list[list], truths: tuple[float, ...], trials: int) -> None:
    seeded = [(seed, pairs[seed % len(pairs)]) for seed in range(trials)]
    each = [truths[seed % len(pairs)] for seed in range(trials)]
    show("The opening by luck, arena", [first_row(STONES, p, 100, seed=s) for s, p in seeded], each)
    show("The opening by luck, eval", [evaluated(pair, seed) for seed, pair in seeded], each)


def show_games(trials: int) -> None:
    policies = barely_trained(5)
    pairs = [list(pair) for pair in combinations(policies, 2)]
    arenas, truths = zip(*map(at_each_opening, pairs), strict=True)
    each = [truth for truth in truths for _ in OPENINGS]
    print("True shares:", " ".join(f"{truth:.2f}" for truth in truths))
    show("No luck, arena", [row for rows in arenas for row in rows], each)
    show("No luck, eval", [evaluated(pair, opening=n) for pair in pairs for n in OPENINGS], each)
    show_luck(pairs, truths, trials)
    three = [*policies[:2], "random"]
    truth = first_row(STONES, three, 60_000, seed=trials)["win_share"]
    show("A round-robin of three", over_seeds(STONES, three, 120, trials), truth)
    for name in ("openspiel:kuhn_poker", "openspiel:matrix_rps"):
        show(f"{name} at random", over_seeds(name, ["random"] * 2, 100, trials), 0.5)


if __name__ == "__main__":
    show_sweeps()
    with contextlib.redirect_stderr(io.StringIO()):  # the notices about repeats
        show_games(*map(int, sys.argv[1:] or [500]))
