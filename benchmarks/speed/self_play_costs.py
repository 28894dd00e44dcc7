"""How quick AlphaZero's self-play is, and where its time goes. Learning is counted too.

python -m benchmarks.speed.search_speed GAME [key=value ...]

A timer samples the running code between a fifth of the run and its end.
"""

import signal
import sys
import tempfile
import time
from collections import Counter

import sparring
from sparring.cli.arguments import read_assignments
from sparring.usercode.importing import is_library_file

NETWORK = {"call_padded", "finish", "start_round"}  # which run it, or wait for it
PARTS = {"copying.py": "copying", "writers.py": "encoding", "encoding.py": "encoding"}


def part_of(frame) -> str:
    while frame:
        file = frame.f_code.co_filename
        if not is_library_file(file) and file != __file__ and not file.startswith("<"):
            return "the game's own code"
        if frame.f_code.co_name in NETWORK:
            return "the network"
        if part := PARTS.get(file.rpartition("/")[2]):
            return part
        frame = frame.f_back
    return "the tree and the rest"


def main(game: str, *words: str) -> None:
    spent, marks, sampled_at = Counter(), [], [0.0]

    def sample(_number, frame) -> None:
        # Python handles a signal only after compiled code returns, so each sample has a weight.
        spent[part_of(frame)] += (now := time.process_time()) - sampled_at[0]
        sampled_at[0] = now

    def follow(progress: sparring.Progress) -> None:
        if 0.2 <= progress.step / progress.steps < 0.98:
            if not marks:
                sampled_at[0] = time.process_time()
                signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
            marks.append((progress.step, time.process_time()))
        elif marks:
            signal.setitimer(signal.ITIMER_REAL, 0)

    signal.signal(signal.SIGALRM, sample)
    quiet = ["threads=1", "eval.episodes=2", "eval.every=1000000000", "log.curve=false"]
    with tempfile.TemporaryDirectory() as folder:
        settings = read_assignments([*quiet, "agent.kind=alphazero", *words])
        run = sparring.train(game, folder, quiet=True, callback=follow, **settings)
        weights, simulations = run.policy().parameters, run.settings["agent"]["simulations"]
    (first, start), *_, (last, end) = marks
    moves = (last - first) / (end - start)
    print(f"{weights:,} weights: {moves:,.0f} moves of {simulations} simulations a CPU-second")
    print(", ".join(f"{part} {x / spent.total():.0%}" for part, x in spent.most_common()))


if __name__ == "__main__":
    main(*sys.argv[1:])
