"""The strategies of continual learning, at equal budgets."""

import json
from pathlib import Path
from statistics import fmean

from benchmarks.cells import costs, each, mean_and_span
from benchmarks.measure import train
from benchmarks.records import Benchmark, Case, Figures, Table

STRATEGIES = "naive", "multitask", "boundary", "periodic", "drift", "rehearsal", "rehearsal-ewc"
SCENARIOS = "light", "texture", "object", "all"
_KEPT = "matrix", "std", "a", "final", "forgetting", "forward_transfer", "consolidations"


def measure(seed: int, folder: Path, what: str, settings: list[str]) -> Figures:
    cost = train(what, seed, folder, settings)
    report = json.loads((folder / "continual.json").read_text())
    return {key: report[key] for key in _KEPT} | cost


def gap_closed(benchmark: Benchmark, case: str) -> float:
    """Return how much of the way from `naive` to `multitask` its final return is."""
    scenario = case.removesuffix(case.rpartition("/")[2])
    own, naive, multitask = (
        fmean(run["final"] for run in benchmark.figures(name))
        for name in (case, f"{scenario}naive", f"{scenario}multitask")
    )
    return (own - naive) / (multitask - naive)


def table(benchmark: Benchmark) -> Table:
    head = ["Case", "Final, by seed", "Gap closed", "A", "Forgetting", "Consolidations"]
    rows = [[*head, "Steps", "Seconds", "Tuned"]]
    for name, case in benchmark.cases.items():
        runs, is_reference = benchmark.figures(name), name.endswith(("naive", "multitask"))
        rows.append(
            [
                f"`{name}`",
                each((run["final"] for run in runs), ",.0f"),
                "" if is_reference else f"{gap_closed(benchmark, name):.0%}",
                *(mean_and_span(run[key] for run in runs) for key in ("a", "forgetting")),
                "" if is_reference else each((len(run["consolidations"]) for run in runs), "d"),
                *costs(runs),
                case.tuned,
            ]
        )
    return rows


def _settings(what: str, strategy: str, *more: str) -> dict:
    return {"what": what, "settings": [*more, f"continual.strategy={strategy}"]}


QUICK = Benchmark(
    "continual",
    measure,
    {x: Case(_settings("continual-quick", x), "The recipe") for x in STRATEGIES},
    table,
)
_TUNED_ON_CRLMAZE = {
    "naive": "PPO",
    "multitask": "PPO",
    "rehearsal": "PPO, and how a change is noticed",
    "rehearsal-ewc": "PPO, how a change is noticed, and `stiffness`",
}
CRLMAZE = Benchmark(
    "crlmaze",
    measure,
    {
        f"{scenario}/{x}": Case(
            _settings("continual-crlmaze", x, f"game.scenario={scenario}"), tuned
        )
        for scenario in SCENARIOS
        for x, tuned in _TUNED_ON_CRLMAZE.items()
    },
    table,
)
