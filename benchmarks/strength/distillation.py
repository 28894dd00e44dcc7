"""The maze: a student beside its teachers, its network trained alone, and the scripted bot."""

from pathlib import Path

import sparring
from benchmarks.cells import each, margin, span, typical
from benchmarks.measure import TEST_SEED, train
from benchmarks.records import Benchmark, Case, Figures, Table

MAZES, SIDE = 1000, 64
STUDENT, ALONE = "The student of `maze-distill`", "The student's network, trained alone"


def scored(player: Path | str) -> Figures:
    game = {"id": "maze", "size": SIDE} if player == "explorer" else {"size": SIDE}
    figures = sparring.evaluate(player, seed=TEST_SEED, episodes=MAZES, game=game)["score"]
    return figures | ({} if player == "explorer" else {"weights": sparring.load(player).parameters})


def measure(seed: int, folder: Path, what: str = "") -> Figures:
    """Return the figures of each policy that the recipe gives, or with none those of the bot."""
    if not what:
        return {"The scripted `explorer`": scored("explorer")}
    run, alone = folder / "run", folder / "alone"
    own = train(what, seed, run) | scored(run)
    if not (run / "teacher").exists():
        return {f"`{what}`": own}
    # With a power of 0 it is exactly plain DQN.
    untaught = train(what, seed, alone, [f"teacher={run}", "teacher.power=0"]) | scored(alone)
    teacher = scored(run / "teacher") | {"steps": sparring.load(run / "teacher").step}
    return {
        STUDENT: own,
        "Its teacher, `maze-ensemble`": teacher,
        ALONE: untaught,
    }


def table(benchmark: Benchmark) -> Table:
    head = ["Player", "Score, by seed", "Interval", "10th percentile", "90th"]
    rows = [[*head, "Weights", "Steps", "Seconds", "Tuned"]]
    for name, case in benchmark.cases.items():
        for player in benchmark.figures(name)[0]:
            runs = [figures[player] for figures in benchmark.figures(name)]
            percentiles = (span((run[key] for run in runs), ".3f") for key in ("p10", "p90"))
            costs = (
                typical(runs, x) if x in runs[0] else ""
                for x in ("weights", "steps", "cpu_seconds")
            )
            scores = each((run["mean"] for run in runs), ".3f")
            rows.append([player, scores, margin(runs, ".3f"), *percentiles, *costs, case.tuned])
    return rows


MAZE = Benchmark(
    "maze",
    measure,
    {
        "distill": Case({"what": "maze-distill"}, "The recipe and its view"),
        "maze": Case({"what": "maze"}, "The recipe"),
        "explorer": Case({}, seeds=[0]),
    },
    table,
)
