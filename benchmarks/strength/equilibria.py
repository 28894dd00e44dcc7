"""How near MMD comes to an equilibrium with no settings.

    python -m benchmarks.strength.equilibria [GAME ...] [--seeds 3] [--set key=value ...]

For an OpenSpiel game it prints the exact exploitability. For `rps`, it prints the strategy.
"""

import argparse
import tempfile

import numpy as np

import sparring
from benchmarks.measure import SPARRING, timed

MOVES = ["rock", "paper", "scissors"]
PAYOFFS = [[0, -1, 2], [1, 0, -1], [-2, 1, 0]]  # rock wins double
EQUILIBRIUM = [1 / 4, 1 / 2, 1 / 4]


def rock_wins_double():
    """Return the game in PettingZoo's parallel form, where the size of a win counts."""
    from gymnasium.spaces import Discrete
    from pettingzoo import ParallelEnv

    class RockWinsDouble(ParallelEnv):
        possible_agents = ("one", "other")

        def observation_space(self, agent):
            return Discrete(1)

        def action_space(self, agent):
            return Discrete(len(MOVES))

        def reset(self, seed=None, options=None):
            self.agents = list(self.possible_agents)
            return dict.fromkeys(self.agents, 0), {}

        def step(self, actions):
            won, self.agents = PAYOFFS[actions["one"]][actions["other"]], []
            seen, over = dict.fromkeys(actions, 0), dict.fromkeys(actions, True)
            return seen, {"one": won, "other": -won}, over, {}, {}

    return RockWinsDouble()


def result_of(game: str, folder: str) -> str:
    if game != "rps":
        return f"exploitability {sparring.exploit(folder)['exploitability']:.4f}"
    strategy = sparring.load(folder).probabilities(0)
    shares = ", ".join(f"{move} {p:.3f}" for move, p in zip(MOVES, strategy, strict=True))
    return f"{shares}, at most {np.abs(strategy - EQUILIBRIUM).max():.3f} from the equilibrium"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = ["rps", "openspiel:kuhn_poker", "openspiel:leduc_poker"]
    parser.add_argument("games", nargs="*", default=usual)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", nargs="*", default=[], help="key=value")
    options = parser.parse_args()
    for game in options.games:
        name = f"{__file__}:rock_wins_double" if game == "rps" else game
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                cost = timed(
                    [*SPARRING, "train", name, *options.set, f"seed={seed}", "--out", folder]
                )
                spent = f"{sparring.load(folder).step:,} steps, {cost.cpu_seconds:.0f} CPU-s"
                print(f"{game}, seed {seed}: {spent}, {result_of(game, folder)}", flush=True)


if __name__ == "__main__":
    main()
