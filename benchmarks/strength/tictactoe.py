"""Train examples/tictactoe.py with no settings, and play it against every line of play.

python -m benchmarks.strength.tictactoe [SEEDS]
"""

import copy
import runpy
import sys
import tempfile

import sparring
from benchmarks.measure import ROOT, SPARRING, timed

FILE = ROOT / "examples/tictactoe.py"


def can_lose(policy: sparring.Policy, game, seat: int, sims: int | None) -> bool:
    if (scores := game.scores()) is not None:
        return scores[seat] < scores[1 - seat]
    for move in [policy.choose(game, sims)] if game.player == seat else game.legal_moves():
        (after := copy.deepcopy(game)).play(move)
        if can_lose(policy, after, seat, sims):
            return True
    return False


def main(seeds: int = 3) -> None:
    start = runpy.run_path(str(FILE))["TicTacToe"](None)
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            cost = timed([*SPARRING, "train", f"{FILE}:TicTacToe", f"seed={seed}", "--out", folder])
            policy = sparring.load(folder)
        print(f"seed {seed}: {cost.seconds:.0f} s, {cost.cpu_seconds:.0f} CPU-s")
        for title, sims in (("as it plays by default", None), ("with no search", 0)):
            seats = [seat for seat in (0, 1) if can_lose(policy, start, seat, sims)]
            print(f"  {title}, it can be beaten in seats {seats}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
