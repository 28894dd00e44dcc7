"""Train examples/pig.py with no settings, and play it against the optimal strategy.

    python -m benchmarks.strength.pig [SEEDS]

Luck blurs a count of wins. So this also gives one half, less the chances to win that its mistakes
gave away in those games, by the exact values. That has the same mean and far less spread.
"""

import sys
import tempfile

import numpy as np

import sparring
from benchmarks.measure import ROOT, SPARRING, TEST_SEED, timed
from benchmarks.strength.optimal_pig import gain_in, optimal
from sparring.games.catalog import game_settings
from sparring.play.levels import Effort
from sparring.play.matches.intervals import mean_interval
from sparring.play.players.entrant import Entrant

PIG, GAMES = f"{ROOT}/examples/pig.py:Pig", 400


def match(policy: sparring.Policy, sims: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each game's win, and what the policy gave away in it."""
    wins, lost = np.zeros((2, GAMES))
    with game_settings({"id": PIG}).open(GAMES) as games:
        games.reset(games.everyone, TEST_SEED + games.everyone)
        player = Entrant("", policy, effort=Effort(sims=sims)).player(
            games, np.random.default_rng(0)
        )
        turn, seats = games.turn, games.everyone % 2
        while len(live := np.flatnonzero(turn.mask.any(axis=-1))):
            actions, positions = np.full(GAMES, -1), games.roots(games.everyone)[0].positions
            actions[live] = [optimal(positions[game]) == "roll" for game in live]  # "hold" is 0
            if len(own := live[turn.player[live] == seats[live]]):
                best, actions[own] = actions[own], player.choose(games, own)
                lost[own] += (actions[own] != best) * np.abs([gain_in(positions[x]) for x in own])
            games.step(actions)
            wins += turn.reward[games.everyone, seats, 0] > 0
    return wins, lost


def main(seeds: int = 3) -> None:
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            cost = timed([*SPARRING, "train", PIG, f"seed={seed}", "threads=1", "--out", folder])
            policy = sparring.load(folder)
        print(f"seed {seed}: {policy.step:,} steps, {cost.cpu_seconds:.0f} CPU-s", flush=True)
        for sims in (0, 200):
            wins, lost = match(policy, sims)
            ends = "{:.1%} to {:.1%}".format(*mean_interval(0.5 - lost))
            told = f"won {wins.mean():.1%}, and without luck {0.5 - lost.mean():.1%} ({ends})"
            print(f"  {sims} simulations: {told}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
