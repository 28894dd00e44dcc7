"""The strategies of continual learning, at equal budgets."""

import json
from pathlib import Path

from benchmarks.measure import train
from benchmarks.records import Benchmark, Case, Figures

STRATEGIES = "naive", "multitask", "boundary", "periodic", "drift", "rehearsal", "rehearsal-ewc"
SCENARIOS = "light", "texture", "object", "all"
_KEPT = "matrix", "std", "a", "final", "forgetting", "forward_transfer", "consolidations"


def measure(seed: int, folder: Path, what: str, settings: list[str]) -> Figures:
    cost = train(what, seed, folder, settings)
    report = json.loads((folder / "continual.json").read_text())
    return {key: report[key] for key in _KEPT} | cost


def _case(what: str, strategy: str, *settings: str, **more: object) -> Case:
    return Case({"what": what, "settings": [*settings, f"continual.strategy={strategy}"]}, **more)


QUICK = Benchmark("continual", measure, {x: _case("continual-quick", x) for x in STRATEGIES})
CRLMAZE = Benchmark(
    "crlmaze",
    measure,
    {
        f"{scenario}/{strategy}": _case("crlmaze", strategy, f"game.scenario={scenario}")
        for scenario in SCENARIOS
        for strategy in ("naive", "multitask", "rehearsal", "rehearsal-ewc")
    },
)
