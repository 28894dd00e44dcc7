"""How often a playtest finds flaws that were planted in a game, and flaws that were not.

python -m benchmarks.checks.planted_flaws [--seeds 3] [--games 300]
"""

import argparse

import sparring
from benchmarks.measure import ROOT

GAME = f"{ROOT}/examples/wagers.py:Wagers"
FLAWS = {
    "none": {},
    "a head start of 2": {"head_start": 2},
    "a move that pays 2 less": {"extra": "nap"},
    "a move that pays 2 more": {"extra": "cheat"},
    "a joker for one player": {"joker": True},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--games", type=int, default=300)
    options = parser.parse_args()
    for seed in range(1, options.seeds + 1):  # the rules for verdicts were worked out on seed 0
        for flaw, rules in FLAWS.items():
            result = sparring.playtest(
                GAME, games=options.games, seed=seed, game={"options": rules}
            )
            found = [f"seat {x['seat']} ahead" for x in result["seats"] if x["advantage"] > 0]
            found += [f"{x['move']} {x['verdict']}" for x in result["moves"] if x["verdict"]]
            print(f"seed {seed}, {flaw}: {', '.join(found) or 'nothing'}", flush=True)


if __name__ == "__main__":
    main()
