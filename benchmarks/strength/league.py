"""Train games for several players, and play each best policy in the arena.

python -m benchmarks.strength.league WHAT ... --out DIR [--seeds 1] [--against random mcts]
    [--games 1000]

The policy has one seat, and each opponent in turn all the others. Runs are kept in DIR.
"""

import argparse
import json
import re
import tomllib
from itertools import product
from pathlib import Path

from benchmarks.measure import SPARRING, TEST_SEED, output_of, timed


def arena(game: str, *words: object, games: int) -> dict:
    options = ["--games", games, "--seed", TEST_SEED, "--json"]
    return json.loads(output_of([*SPARRING, "arena", game, *words, *options]))


def share(player: dict) -> str:
    return "{win_share:.1%} ({low:.1%} to {high:.1%})".format(**player)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="+")
    parser.add_argument("--set", nargs="*", default=[], help="key=value")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--against", nargs="+", default=["random"])
    parser.add_argument("--seats", nargs="+", type=int, default=[2])
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--sims", nargs="+", type=int, default=[None])
    parser.add_argument("--opening", type=int, default=0)
    options = parser.parse_args()
    for what in options.what:
        for seed in range(options.seeds):
            run = options.out / re.sub(r"\W+", "-", f"{what}-{seed}")
            cost = timed([*SPARRING, "train", what, *options.set, f"seed={seed}", "--out", run])
            config = tomllib.loads((run / "config.toml").read_text())
            spent = (
                f"{cost.seconds:.0f} s, {cost.cpu_seconds:.0f} CPU-s, {cost.peak_megabytes:.0f} MB"
            )
            print(f"{what}, seed {seed}: {config['steps']:,} steps, {spent}", flush=True)
            for other in options.against:
                for seats, sims in product(options.seats, options.sims):
                    search = "" if sims is None else f"@sims={sims}"
                    words = f"{run}{search}", *[other] * (seats - 1), "--opening", options.opening
                    words += tuple(word for word in options.set if word.startswith("game."))
                    own = arena(config["game"]["id"], *words, games=options.games)["players"][0]
                    result = f"{share(own)}, score {own['score']:.2f}"
                    print(f"  {seats} seats{search}, {other}: {result}", flush=True)


if __name__ == "__main__":
    main()
