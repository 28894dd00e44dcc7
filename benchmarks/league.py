"""Train games for several players, and play each best policy in the arena.

python benchmarks/league.py WHAT ... --out DIR [--seeds 1] [--against random mcts] [--games 1000]

The policy has one seat, and each opponent in turn all the others. Runs are kept in DIR.
"""

import argparse
import json
import re
import tomllib
from pathlib import Path

from measure import SPARRING, TEST_SEED, output_of, timed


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
    options = parser.parse_args()
    for what in options.what:
        for seed in range(options.seeds):
            run = options.out / re.sub(r"\W+", "-", f"{what}-{seed}")
            cost = timed([*SPARRING, "train", what, *options.set, f"seed={seed}", "--out", run])
            config = tomllib.loads((run / "config.toml").read_text())
            spent = f"{cost.seconds:.0f} s, {cost.peak_megabytes:.0f} MB"
            print(f"{what}, seed {seed}: {config['steps']:,} steps, {spent}")
            for other in options.against:
                for seats in options.seats:
                    table = run, *[other] * (seats - 1)
                    own = arena(config["game"]["id"], *table, games=options.games)["players"][0]
                    print(
                        f"  {seats} seats, {other}: {share(own)}, score {own['score']:.2f}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
