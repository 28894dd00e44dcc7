"""The strategies on one sequence of tasks, at equal budgets.

python -m benchmarks.strength.continual RECIPE [key=value ...] --out DIR [--seeds 5]
    [--strategies naive ...]

Two runs go at once, with one thread each. They are kept in DIR, and the same command again only
finishes and reports them.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.measure import SPARRING, output_of

STRATEGIES = ("naive", "multitask", "boundary", "periodic", "drift", "rehearsal")
MEASURES = ("a", "final", "forgetting", "forward_transfer")


def trained(command: list[str], strategy: str, seed: int, out: Path) -> dict:
    settings = [f"continual.strategy={strategy}", f"seed={seed}", "threads=1"]
    run = out / f"{strategy}-{seed}"
    output_of([*SPARRING, "train", *command, *settings, "--out", run])
    return json.loads((run / "continual.json").read_text())


def with_range(values: list[float]) -> str:
    text = f"{np.mean(values):,.0f}"
    return f"{text} ({min(values):,.0f} to {max(values):,.0f})" if len(values) > 1 else text


def show(reports: dict[str, list[dict]]) -> None:
    """Print a table, from each strategy's report for each seed."""
    print("| Strategy | A | Final | Forgetting | Forward transfer | Consolidations |")
    for strategy, own in reports.items():
        cells = [with_range([report[name] for report in own]) for name in MEASURES]
        counts = ", ".join(str(len(report["consolidations"])) for report in own)
        print(f"| `{strategy}` | {' | '.join(cells)} | {counts} |")
    for strategy, own in reports.items():
        if strategy != "naive" and "naive" in reports:
            ahead = sum(
                ours["final"] > naive["final"] and ours["forgetting"] < naive["forgetting"]
                for ours, naive in zip(own, reports["naive"], strict=False)
            )
            print(f"{strategy} ends above naive and forgets less on {ahead} of {len(own)} seeds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=STRATEGIES)
    options = parser.parse_args()
    seeds, pool = range(options.seeds), ThreadPoolExecutor(2)
    started = {
        strategy: [pool.submit(trained, options.command, strategy, s, options.out) for s in seeds]
        for strategy in options.strategies
    }
    show({strategy: [run.result() for run in runs] for strategy, runs in started.items()})


if __name__ == "__main__":
    main()
