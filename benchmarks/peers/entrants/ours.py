"""Sparring's recipes as they are shipped, with their evaluations, logs and checkpoints."""

import numpy as np
from referee import ORDER, SAME, Referee

import sparring
from sparring.config.recipes import RECIPES as KNOWN
from sparring.games.protocol import best_legal
from sparring.storage.files import read_toml

RECIPES = {"pacman": "pacman-quick", "breakout": "minatar-quick"}


def plain_dqn() -> dict:
    network = {"hidden": [ORDER.width] * 2, "dueling": False, "layer_norm": False}
    agent = {"n_steps": 1, "double": False, "loss": "huber", "target_update": "hard"}
    agent |= {"learn_every": SAME.every, "updates": SAME.updates, "batch_size": SAME.batch}
    agent |= {"warmup": SAME.warmup, "replay_size": 100_000, "epsilon": 0.1, "network": network}
    run = {"steps": 10**7, "parallel_games": SAME.games, "eval": {"every": 10**7}}
    return run | {"agent": agent, "log": {"every": 2048, "curve": False}}


def main() -> None:
    referee = Referee()

    def follow(progress: sparring.Progress) -> None:
        def player():
            policy = progress.policy()
            # Or the test itself would make XLA compile, and take memory.
            policy.allows_numba, memory = True, policy.new_memory(1)
            return lambda seen, masks: best_legal(
                policy.advance(memory, np.zeros(1, int), (seen[:, None],), masks, len(seen)), masks
            )

        referee.look(progress.step, player, progress.step >= progress.steps)

    settings = plain_dqn() if ORDER.width else {}
    is_ppo = ORDER.method.startswith("PPO")
    recipe = f"{ORDER.game}-ppo" if is_ppo else RECIPES.get(ORDER.game, ORDER.game)
    if ORDER.game == "pacman" and ORDER.method == "DQN":  # through Gymnasium, as the peers play it
        table = read_toml(KNOWN[recipe])
        game = {"id": "gym:sparring/Pacman-v0", "options": {"radius": table.pop("game")["radius"]}}
        recipe, settings = game["id"], table | {"game": game, "parallel_games": 128}
        settings["agent"] |= {"batch_size": 256, "learn_every": 128, "updates": 1}
    sparring.train(recipe, "run", seed=ORDER.seed, callback=follow, quiet=True, **settings)


main()
