"""Renew the figures in `benchmarks/results/`. Afterwards, `make docs` puts them in the pages.

With no name, it lists the benchmarks and their cases.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor, as_completed
from fnmatch import fnmatch

from benchmarks.catalog import BENCHMARKS


def show_all() -> None:
    for name, benchmark in BENCHMARKS.items():
        missing = len(benchmark.missing())
        print(name, f"({missing} runs missing or stale)" if missing else "")
        print("   ", ", ".join(benchmark.cases))


def renew(runs: list[tuple[str, str, int]], jobs: int) -> int:
    """Measure each benchmark's case and seed, and return how many failed."""
    # A process for each, so that none finds what another has loaded or compiled.
    with ProcessPoolExecutor(jobs, max_tasks_per_child=1) as pool:
        started = {pool.submit(BENCHMARKS[run[0]].renew, *run[1:]): run for run in runs}
        for number, done in enumerate(as_completed(started), 1):
            title = "{} of {}: {} {}, seed {}:".format(number, len(runs), *started[done])
            if error := done.exception():
                print(title, f"failed: {error}", flush=True)
            else:
                print(title, f"{json.dumps(done.result().figures):.300}", flush=True)
    return sum(bool(done.exception()) for done in started)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("name", nargs="?", choices=[*BENCHMARKS, "all"])
    parser.add_argument("cases", nargs="*", default=["*"], help="names, or patterns with *")
    parser.add_argument("--seeds", nargs="+", type=int, help="only these of each case's seeds")
    parser.add_argument("--missing", action="store_true", help="keep what is current")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, each on a free core")
    asked = parser.parse_args()
    if not asked.name:
        return show_all()
    runs = [
        (name, case, seed)
        for name in (BENCHMARKS if asked.name == "all" else [asked.name])
        for case, own in BENCHMARKS[name].cases.items()
        for seed in own.seeds
        if any(fnmatch(case, pattern) for pattern in asked.cases)
        and seed in (asked.seeds or own.seeds)
    ]
    if not runs:
        parser.error(f"{asked.name} has no such case or seed. With no name, this lists them.")
    if asked.missing:
        runs = [run for run in runs if run[1:] in BENCHMARKS[run[0]].missing()]
    alone = [run for run in runs if BENCHMARKS[run[0]].needs_whole_machine]
    failures = renew([run for run in runs if run not in alone], asked.jobs) + renew(alone, 1)
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
