"""Simulations a second in `policy.choose`, in turns against an earlier commit.

    python -m benchmarks.speed.choose_speed COMMIT [--seeds 0 1 2] [--sims 400] [--out DIR]

Each side briefly trains its own default policy for each game, and searches the same positions.
"""

import argparse
import os
import random
import runpy
import subprocess
import sys
import time
from pathlib import Path

GAMES = ["connect_four_plain.py:ConnectFour", "othello.py:Othello", "azul.py:Azul"]
POSITIONS, STEPS = 8, 2000


def simulations_a_second(game: str, run: str, seed: int, sims: int) -> float:
    """Count the moves that it plays in copies, since a proof may end a search early."""
    import sparring

    if not Path(run).exists():
        sparring.train(game, run, quiet=True, steps=STEPS, eval={"episodes": 2, "simulations": 0})
    file, name = game.split(":")
    policy, kind, rng = sparring.load(run), runpy.run_path(file)[name], random.Random(seed)
    position, play, played, seconds = kind(rng), kind.play, [], []
    kind.play = lambda copy, move: played.append(play(copy, move))
    for number in range(1 + POSITIONS):
        start = time.perf_counter()
        policy.choose(position, sims=sims)
        seconds.append(time.perf_counter() - start)
        if not number:  # the first compiles
            played.clear()
        play(position, rng.choice(sorted(position.legal_moves(), key=str)))
        position = position if position.scores() is None else kind(rng)
    return len(played) / sum(seconds[1:])


def main() -> None:
    from benchmarks.measure import ROOT
    from benchmarks.speed.against_release import source_of

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--sims", type=int, default=400)
    parser.add_argument("--out", type=Path, default=Path("runs/choose"))
    asked = parser.parse_args()

    def measured(source: Path, game: str, side: str, seed: int) -> float:
        run = asked.out / f"{game.rpartition(':')[2]}-{side}"
        words = [sys.executable, __file__, "--one", ROOT / "examples" / game, run, seed, asked.sims]
        environment = os.environ | {"PYTHONPATH": str(source)}
        return float(subprocess.check_output(list(map(str, words)), env=environment))

    with source_of(asked.commit) as earlier:
        for game in GAMES:
            for seed in asked.seeds:
                then = measured(earlier, game, asked.commit, seed)
                now = measured(ROOT / "src", game, "now", seed)
                print(f"{game}, seed {seed}: {then:,.0f} and {now:,.0f}, {now / then:.2f} times")


if __name__ == "__main__":
    if sys.argv[1] == "--one":
        print(simulations_a_second(*sys.argv[2:4], *map(int, sys.argv[4:])))
    else:
        main()
