"""Seconds until a bare network scores 30% at Connect Four against OpenSpiel's mcts-100.

    pip install mctx==0.0.71 pgx==2.6.0 flax orbax-checkpoint
    python -m benchmarks.peers.search_race [ENTRANT ...] [--seeds 0 1 2]

Each entrant has a process of its own and all the cores, and they take turns. Its seconds run from
the start of that process, and stop while the referee plays. `openspiel` only reports how fast its
self-play is.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from itertools import product

import numpy as np
import psutil
import pyspiel

from benchmarks.measure import ROOT

TARGET, GAMES, OPENING = 0.30, 400, 2
STEPS, PEERS_STEPS, LOOK_EVERY = 256_000, 384_000, 16_000
# Tuned for time, on seed 10. The peer gets the same, which suit it too.
SMALL = {
    "network": {"hidden": [128, 64]},
    "simulations": 32,
    "updates": 8,
    "td_lambda": 0.6,
    "learning_rate": {"start": 8e-3},
}
GAME = pyspiel.load_game("connect_four")
COMPILED = f"{ROOT}/examples/connect_four.py:ConnectFour"


class Referee:
    def __init__(self, steps: int) -> None:
        self._steps = steps
        self._start, self._looks = psutil.Process().create_time(), 0

    def look(self, step: int, make_player) -> bool:
        """Return whether the target is met. A player maps an OpenSpiel state to a column."""
        if step // LOOK_EVERY <= self._looks:
            return False
        self._looks, player = self._looks + 1, make_player()
        seconds = time.time() - self._start
        score = float(np.mean([self._play(player, game) for game in range(GAMES)]))
        self._start = time.time() - seconds
        if score >= TARGET or step >= self._steps:
            print(f"{score:.1%} after {step:,} steps and {seconds:.1f} seconds", flush=True)
        return score >= TARGET

    def _play(self, player, game: int) -> float:
        seed, seat = self._looks * GAMES + game, game % 2
        playouts = pyspiel.RandomRolloutEvaluator(1, seed)
        bot = pyspiel.MCTSBot(GAME, playouts, 2.0, 100, 1000, True, seed, False)
        state, rng = GAME.new_initial_state(), random.Random(seed)
        for _ in range(OPENING):
            state.apply_action(rng.choice(state.legal_actions()))
        while not state.is_terminal():
            state.apply_action(player(state) if state.current_player() == seat else bot.step(state))
        return (state.returns()[seat] + 1) / 2


def planes_of(state) -> np.ndarray:
    """Return the mover's discs and the other's, with the bottom row first."""
    planes, history = np.zeros((6, 7, 2), np.uint8), state.history()
    for move, column in enumerate(history):
        planes[history[:move].count(column), column, (len(history) - move) % 2] = 1
    return planes


def ours(what: str, seed: int, **settings) -> None:
    import sparring

    def player(policy):
        if what != COMPILED:
            return lambda state: policy.choose(state, sims=0)
        return lambda state: policy.act(planes_of(state), state.legal_actions_mask())

    def follow(progress: sparring.Progress) -> None:
        if referee.look(progress.step, lambda: player(progress.policy())):
            progress.stop()

    referee, settings = Referee(STEPS), settings | {"seed": seed, "steps": STEPS}
    settings["eval"] = {"every": STEPS}  # the peers make no tests of their own
    with tempfile.TemporaryDirectory() as folder:
        sparring.train(what, folder, quiet=True, callback=follow, **settings)


def mctx_with_pgx(seed: int) -> None:
    from benchmarks.peers.entrants.gumbel_pgx import snapshots

    referee = Referee(PEERS_STEPS)
    sizes = SMALL["network"]["hidden"], SMALL["simulations"], SMALL["updates"]
    for step, logits_of in snapshots(seed, PEERS_STEPS, *sizes, SMALL["learning_rate"]["start"]):

        def player(state, logits_of=logits_of) -> int:
            logits = np.asarray(logits_of(planes_of(state)[None, ::-1]))[0]
            return max(state.legal_actions(), key=logits.__getitem__)

        if referee.look(step, lambda player=player: player):
            return


def open_spiel(seed: int, simulations: int = 24) -> None:
    from open_spiel.python.algorithms import mcts
    from open_spiel.python.algorithms.alpha_zero import eval_games, model_linen

    shape, folder = GAME.observation_tensor_shape(), tempfile.gettempdir()
    model = model_linen.Model.build_model("mlp", shape, 7, 128, 5, 1e-4, 2e-3, folder)
    evaluator = eval_games.AlphaZeroEvaluator(GAME, model)
    bot = mcts.MCTSBot(GAME, 2, simulations, evaluator, solve=False, dirichlet_noise=(0.25, 1))
    bot.step(state := GAME.new_initial_state())  # compiles
    moves, start, rng = 0, time.process_time(), random.Random(seed)
    while (seconds := time.process_time() - start) < 10:
        bot.step(state)
        state.apply_action(rng.choice(state.legal_actions()))
        state, moves = GAME.new_initial_state() if state.is_terminal() else state, moves + 1
    print(f"{moves / seconds:,.0f} moves of self-play a CPU-second, with no learning", flush=True)


ENTRANTS = {
    "compiled": lambda seed: ours(COMPILED, seed, agent=SMALL),
    "recipe": lambda seed: ours("connect-four", seed),
    "mctx": mctx_with_pgx,
    "openspiel": open_spiel,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entrants", nargs="*", default=list(ENTRANTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--only-seed", type=int, help="run it in this process")
    options = parser.parse_args()
    if options.only_seed is not None:
        return ENTRANTS[options.entrants[0]](options.only_seed)
    for seed, name in product(options.seeds, options.entrants):
        print(f"{name}, seed {seed}: ", end="", flush=True)
        command = [sys.executable, "-m", __spec__.name, name, "--only-seed", str(seed)]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
