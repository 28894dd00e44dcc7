"""What a search loses by sending several simulations down its tree at once, as `choose` does.

python -m benchmarks.strength.walkers GAME RUN [--sims 200] [--times 1 3] [--games 400]
"""

import argparse

import sparring
from benchmarks.measure import TEST_SEED
from benchmarks.strength.league import share
from sparring.play.matches import company
from sparring.search import tree_search

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("run")
    parser.add_argument("--sims", type=int, default=200)
    parser.add_argument("--times", nargs="+", type=int, default=[1, 3])
    parser.add_argument("--games", type=int, default=400)
    asked, batched = parser.parse_args(), tree_search.batched
    # The players are told apart by their budgets. A helper process would not know of this.
    tree_search.batched = lambda rule, _, n: rule if n == asked.sims else batched(rule, 1, n)
    company.cpu_count = lambda: 1
    for times in asked.times:
        players = [f"{asked.run}@sims={sims}" for sims in (times * asked.sims + 1, asked.sims)]
        result = sparring.arena(asked.game, players, games=asked.games, seed=TEST_SEED, opening=4)
        print(f"In batches, with {times} times the simulations: {share(result['players'][0])}")
