"""Play a policy against OpenSpiel's simple Gin Rummy bot, or its ISMCTS at Hearts.

python -m benchmarks.strength.open_spiel_cards RUN [--games 400] [--sims 0] [--their-sims 100]
"""

import argparse

import numpy as np
import pyspiel

import sparring
from benchmarks.measure import TEST_SEED


def rival_for(game, seat: int, simulations: int, seed: int):
    if game.get_type().short_name == "gin_rummy":
        return pyspiel.make_simple_gin_rummy_bot(game.get_parameters(), seat)
    low, high = game.min_utility(), game.max_utility()
    best = pyspiel.ISMCTSFinalPolicyType.MAX_VISIT_COUNT
    rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
    return pyspiel.ISMCTSBot(seed, rollouts, (high - low) / 2, simulations, -1, best)


def play(policy, game, number: int, sims: int, their_sims: int) -> tuple[float, float]:
    """Return its share of the win, and its lead over the others' mean."""
    rng, seats = np.random.default_rng(TEST_SEED + number), game.num_players()
    state, own = game.new_initial_state(), number % seats
    rivals = [rival_for(game, seat, their_sims, number) for seat in range(seats)]
    policy.reset()
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(rng.choice(state.legal_actions()))  # all are equally likely
        elif state.current_player() == own:
            state.apply_action(policy.choose(state, sims, seed=int(rng.integers(2**31))))
        else:
            state.apply_action(rivals[state.current_player()].step(state))
    returns = np.array(state.returns())
    is_best = returns == returns.max()
    return is_best[own] / is_best.sum(), returns[own] - np.delete(returns, own).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--sims", type=int, default=0)
    parser.add_argument("--their-sims", type=int, default=100)
    asked = parser.parse_args()
    policy = sparring.load(asked.run)
    # OpenSpiel's search crashes where cards are passed.
    is_hearts = "hearts" in policy.game["id"]
    game = pyspiel.load_game("hearts(pass_cards=false)" if is_hearts else "gin_rummy")
    results = [play(policy, game, n, asked.sims, asked.their_sims) for n in range(asked.games)]
    (wins, lead), errors = np.mean(results, 0), 1.96 * np.std(results, 0) / asked.games**0.5
    print(f"Wins {wins:.1%} ± {errors[0]:.1%}, and leads by {lead:.1f} ± {errors[1]:.1f} points")
