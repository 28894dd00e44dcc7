"""The strategies on one sequence of tasks, at equal budgets.

python benchmarks/continual.py RECIPE [key=value ...] --out DIR [--seeds 5] [--strategies naive ...]

Two runs go at once, with one thread each. They are kept in DIR, and the same command again only
finishes and reports them.
"""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from measure import SPARRING, output_of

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=STRATEGIES)
    options = parser.parse_args()
    seeds, pool = range(options.seeds), ThreadPoolExecutor(2)
    started = {
        (strategy, seed): pool.submit(trained, options.command, strategy, seed, options.out)
        for seed in seeds
        for strategy in options.strategies
    }
    print("| Strategy | A | Final | Forgetting | Forward transfer | Consolidations |")
    first_task = {}
    for strategy in options.strategies:
        reports = [started[strategy, seed].result() for seed in seeds]
        cells = [with_range([report[name] for report in reports]) for name in MEASURES]
        counts = ", ".join(str(len(report["consolidations"])) for report in reports)
        print(f"| `{strategy}` | {' | '.join(cells)} | {counts} |", flush=True)
        first_task[strategy] = [f"{r['matrix'][0][0]:.0f} ({r['std'][0][0]:.0f})" for r in reports]
    print("The first task after the first stage, by seed (std):", first_task)


if __name__ == "__main__":
    main()
