"""Train the example card games with no settings, and play each policy against the game's bot.

python -m benchmarks.strength.card_games briscola spades --seeds 0 1 2 --out runs/cards
"""

import argparse
import time
from pathlib import Path

import sparring
from benchmarks.measure import ROOT
from benchmarks.strength.league import share
from sparring.cli.arguments import read_assignments

GAMES = {
    "briscola": ("Briscola", "thrifty"),
    "lost_cities": ("LostCities", "prudent"),
    "spades": ("Spades", "steady"),
}
TEST_SEED = 1_000_000

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=GAMES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--games", type=int, default=2000)
    parser.add_argument("--duels", type=int, default=0, help="games of search against none")
    parser.add_argument("--out", type=Path, default=Path("runs/cards"))
    parser.add_argument("--set", nargs="*", default=[])
    asked = parser.parse_args()
    for name in asked.names:
        game, bot = (f"{ROOT}/examples/{name}.py:{x}" for x in GAMES[name])
        for seed in asked.seeds:
            start, cpu = time.perf_counter(), time.process_time()
            folder, settings = asked.out / f"{name}-{seed}", read_assignments(asked.set)
            run = sparring.train(game, folder, quiet=True, seed=seed, **settings)
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
            players = [f"{folder}@sims=0", bot]
            own, other = sparring.arena(game, players, games=asked.games, seed=TEST_SEED)["players"]
            print(
                f"{name}, seed {seed}: {run.step:,} steps in {seconds:.0f} s ({cpu:.0f} of CPU). "
                f"Wins {own['win_share']:.1%} ({own['low']:.1%} to {own['high']:.1%}), "
                f"with {own['score']:.1f} points to {other['score']:.1f}",
                flush=True,
            )
            if asked.duels:
                players = [f"{folder}@sims=64", f"{folder}@sims=0"]
                own, _ = sparring.arena(game, players, games=asked.duels, seed=77)["players"]
                print(f"{name}, seed {seed}: search wins {share(own)}", flush=True)
