"""Train `tictactoe`, and play it against every possible line of play, from both seats.

python benchmarks/tictactoe.py [SEEDS]
"""

import sys
import tempfile

import numpy as np
import pyspiel

import sparring


def worst_results(policy: sparring.Policy) -> list[float]:
    """From each seat: 0 is a draw, and -1 means that some opponent can beat it."""

    def worst(state: pyspiel.State, seat: int) -> float:
        if state.is_terminal():
            return state.returns()[seat]
        if state.current_player() != seat:
            return min(worst(state.child(action), seat) for action in state.legal_actions())
        seen = {"observation": np.reshape(state.observation_tensor(), (3, 3, 3)), "seat": seat}
        return worst(state.child(policy.act(seen, state.legal_actions_mask())), seat)

    return [worst(pyspiel.load_game("tic_tac_toe").new_initial_state(), seat) for seat in (0, 1)]


def main(seeds: int = 3) -> None:
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            run = sparring.train("tictactoe", folder, quiet=True, seed=seed, threads=1)
            print(f"seed {seed}: at worst {worst_results(run.policy())}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
