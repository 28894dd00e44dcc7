"""Where the CPU time of self-play goes. Learning is counted too.

python -m benchmarks.speed.self_play_costs GAME [--seconds 10] [--functions] [key=value ...]

The run has one thread of Python, which a timer samples. All that other threads do is the network's
arithmetic. Calling the network and waiting for it count as Sparring's own.
"""

import argparse
import signal
import tempfile
import time
from collections import Counter

import sparring
from sparring.cli.arguments import read_assignments
from sparring.training.loop import Loop
from sparring.usercode.importing import is_library_file

GAME, NETWORK, REST = "the game's own code", "the network", "the rest"
ENCODING = ("copying.py", "writers.py", "encoding.py", "moves.py")
WARM_STEPS = 160  # of the batch. By then it has begun to learn.


def part_of(frame) -> str:
    while frame:
        file = frame.f_code.co_filename
        if not is_library_file(file) and file != __file__ and not file.startswith("<"):
            return GAME
        if file.endswith(ENCODING):
            return "copying and encoding"
        frame = frame.f_back
    return REST


def function_of(frame) -> str:
    """Name the innermost function of Sparring's."""
    while frame.f_back and "/sparring/" not in frame.f_code.co_filename:
        frame = frame.f_back
    return f"{frame.f_code.co_filename.rpartition('/')[2]}:{frame.f_code.co_name}"


class DoneError(Exception):
    pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--functions", action="store_true", help="list Sparring's slowest")
    asked = parser.parse_intermixed_args()
    parts, functions, marks, sampled_at = Counter(), Counter(), [], [0.0]

    def sample(_number, frame) -> None:
        # Python handles a signal only after compiled code returns, so each sample has a weight.
        seconds = time.thread_time() - sampled_at[0]
        parts[part := part_of(frame)] += seconds
        functions[function_of(frame)] += seconds * (part != GAME)
        sampled_at[0] = time.thread_time()

    def advance(loop: Loop, advance=Loop.advance) -> None:
        advance(loop)
        if loop.step == WARM_STEPS * loop.stride:
            sampled_at[0] = time.thread_time()
            signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
        if loop.step >= WARM_STEPS * loop.stride:
            marks.append((loop.step, time.process_time(), time.thread_time()))
            if marks[-1][1] - marks[0][1] > asked.seconds:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise DoneError

    signal.signal(signal.SIGALRM, sample)
    Loop.advance = advance
    settings = read_assignments(["threads=1", "eval.every=1000000000", *asked.settings])
    with tempfile.TemporaryDirectory() as folder:
        try:
            sparring.train(asked.game, folder, quiet=True, **settings)
        except DoneError:
            moves, seconds, in_python = (b - a for a, b in zip(marks[0], marks[-1], strict=True))
    parts[NETWORK] = seconds - in_python
    shares = ", ".join(f"{part} {x / parts.total():.0%}" for part, x in parts.most_common())
    print(f"{moves / seconds:,.0f} moves a CPU-second: {shares}")
    for name, x in functions.most_common(24 * asked.functions):
        print(f"{x / parts.total():6.1%} {name}")


if __name__ == "__main__":
    main()
