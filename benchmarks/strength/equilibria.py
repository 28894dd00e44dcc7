"""How near a run comes to an equilibrium with no settings.

    python -m benchmarks.strength.equilibria [GAME ...] [--seeds 3] [--set key=value ...]

It prints the exact exploitability, or for `rps` the strategy. `leduc` is the plain game in
`examples/`, which OpenSpiel's own best response judges.
"""

import argparse
import random
import tempfile

import numpy as np

import sparring
from benchmarks.measure import ROOT, SPARRING, timed

MOVES = ["rock", "paper", "scissors"]
PAYOFFS = [[0, -1, 2], [1, 0, -1], [-2, 1, 0]]  # rock wins double
EQUILIBRIUM = [1 / 4, 1 / 2, 1 / 4]
NAMES = {"rps": f"{__file__}:rock_wins_double", "leduc": f"{ROOT}/examples/leduc.py:Leduc"}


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


def judged_by_open_spiel(folder: str) -> float:
    """Set up each of OpenSpiel's decisions in the plain game, and ask the policy about it."""
    import pyspiel
    from open_spiel.python.policy import TabularPolicy

    from sparring.games.outside.positions import position_of
    from sparring.usercode.code import find_in_file

    game, policy, table = pyspiel.load_game("leduc_poker"), sparring.load(folder), {}
    make, bets = find_in_file(NAMES["leduc"], "game", "game"), ["fold", "call", "raise"]
    for state in TabularPolicy(game).states:
        plain, history = make(random.Random(0)), state.full_history()
        cards = [step.action // 2 for step in history if step.player < 0]
        plain.cards, plain.table = cards[:2], cards[-1]
        for step in (step for step in history if step.player >= 0):
            plain.play(bets[step.action])
        _, seen, moves, _ = position = position_of(plain, policy.spec, policy.game)
        odds = np.exp(policy.logits_of(tuple(x[:, None] for x in seen), position.roots.mask)[0])
        odds = odds.astype(float) / odds[list(moves)].astype(float).sum()
        table[state.information_state_string()] = [
            (bets.index(x), odds[n]) for n, x in moves.items()
        ]
    return pyspiel.exploitability(game, table)


def result_of(game: str, folder: str) -> str:
    if game == "leduc":
        return f"exploitability {judged_by_open_spiel(folder):.5f}"
    if game != "rps":
        return f"exploitability {sparring.exploit(folder)['exploitability']:.5f}"
    strategy = sparring.load(folder).probabilities(0)
    shares = ", ".join(f"{move} {p:.3f}" for move, p in zip(MOVES, strategy, strict=True))
    return f"{shares}, at most {np.abs(strategy - EQUILIBRIUM).max():.3f} from the equilibrium"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [
        "rps",
        "openspiel:kuhn_poker",
        "openspiel:leduc_poker",
        "openspiel:liars_dice",
        "leduc",
    ]
    parser.add_argument("games", nargs="*", default=usual)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", nargs="*", default=[], help="key=value")
    options = parser.parse_args()
    for game in options.games:
        name = NAMES.get(game, game)
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                cost = timed(
                    [*SPARRING, "train", name, *options.set, f"seed={seed}", "--out", folder]
                )
                spent = f"{sparring.load(folder).step:,} steps, {cost.cpu_seconds:.0f} CPU-s"
                print(f"{game}, seed {seed}: {spent}, {result_of(game, folder)}", flush=True)


if __name__ == "__main__":
    main()
