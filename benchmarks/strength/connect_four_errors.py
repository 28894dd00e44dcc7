"""How often a policy for openspiel:connect_four worsens a position's game-theoretic result.

    python -m benchmarks.strength.connect_four_errors POLICY POSITIONS.json [--sims 0 200 600]

The file maps the name of each set to its positions. A position is a pair of strings: the columns
played so far, from 0, and the columns that keep its result.
"""

import argparse
import json
from pathlib import Path

import pyspiel

import sparring


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy")
    parser.add_argument("positions", type=Path)
    parser.add_argument("--sims", nargs="+", type=int, default=[0, 200, 600])
    options = parser.parse_args()
    policy, game = sparring.load(options.policy), pyspiel.load_game("connect_four")
    for sims in options.sims:
        for name, positions in json.loads(options.positions.read_text()).items():
            errors = 0
            for played, best in positions:
                state = game.new_initial_state()
                for column in played:
                    state.apply_action(int(column))
                errors += str(policy.choose(state, sims, seed=0)) not in best
            print(f"{sims} simulations, {name}: {errors / len(positions):.1%}", flush=True)


if __name__ == "__main__":
    main()
