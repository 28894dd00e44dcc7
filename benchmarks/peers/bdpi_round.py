"""One learning round at the paper's Table settings: Sparring against eager PyTorch, in turn.

python -m benchmarks.peers.bdpi_round [TURNS]

Sparring's time is a whole step at those settings, with sampling, acting and the game. PyTorch
gets whichever thread count is faster for it. The first call installs it, apart from Sparring.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import sparring
from benchmarks.measure import ROOT, output_of
from benchmarks.peers.race import LIBRARIES, python_of

ROUNDS, WARM_ROUNDS = 60, 20


def sparring_round() -> tuple[float, float]:
    """Seconds, and the cores that were busy."""
    marks = []
    with tempfile.TemporaryDirectory() as folder:
        sparring.train(
            ROOT / "examples/table_bdpi_paper.toml",
            Path(folder) / "run",
            callback=lambda _: marks.append((time.perf_counter(), time.process_time())),
            quiet=True,
            steps=300 + ROUNDS + WARM_ROUNDS,
            log={"every": WARM_ROUNDS, "curve": False},
            eval={"every": 10**6, "every_episodes": 10**6, "episodes": 1},
        )
    (start, cpu_start), (end, cpu_end) = marks[-2 - ROUNDS // WARM_ROUNDS], marks[-2]
    return (end - start) / ROUNDS, (cpu_end - cpu_start) / (end - start)


def torch_round(threads: int) -> float:
    script = Path(__file__).with_name("bdpi_round_torch.py")
    return float(output_of([python_of(LIBRARIES["SB3"]), script, 3, threads]))


def main(turns: int = 3) -> None:
    ratios = []
    for _ in range(turns):
        (ours, cores), theirs = sparring_round(), min(map(torch_round, (1, 2)))
        ratios.append(theirs / ours)
        print(f"Sparring {1e3 * ours:.1f} ms on {cores:.1f} cores, PyTorch {1e3 * theirs:,.0f} ms")
    print(f"Median ratio {median(ratios):.1f}, from {min(ratios):.1f} to {max(ratios):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
