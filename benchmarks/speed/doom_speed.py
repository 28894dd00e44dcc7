"""Moves a second in CRLMaze: the bare engine, the games in lockstep, and training, in turn.

python -m benchmarks.speed.doom_speed [TURNS]

The bare engine is ViZDoom's own calls on random moves, each game in a thread that never waits for
another. It fetches every frame, and does nothing with it. The games in lockstep are
those of training, on random moves and with no agent.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np

import sparring
from sparring.config.recipes import table_for
from sparring.games.builtin.doom.env import registered_maze
from sparring.games.catalog import game_settings

GAMES, MOVES = 16, 250


def engine_speed(games: int) -> float:
    def play(env) -> None:
        game, moves = env._game, np.eye(3, dtype=bool).tolist()
        for _ in range(2 * GAMES // games):
            game.new_episode()
            for action in env.np_random.integers(3, size=MOVES):
                game.make_action(moves[action], 4)
                game.get_state()

    envs = [registered_maze() for _ in range(games)]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
    start = time.perf_counter()
    list(ThreadPoolExecutor(games).map(play, envs))
    seconds = time.perf_counter() - start
    for env in envs:
        env.close()
    return 2 * GAMES * MOVES / seconds


def lockstep_speed() -> float:
    rng = np.random.default_rng(0)
    with game_settings(table_for("continual-crlmaze")["game"]).open(GAMES) as games:
        games.reset(games.everyone, games.everyone)  # starts the engines
        start = time.perf_counter()
        for episode in range(2):
            games.reset(games.everyone, games.everyone + GAMES * episode)
            for actions in rng.integers(3, size=(MOVES, GAMES)):
                games.step(actions)
        return 2 * GAMES * MOVES / (time.perf_counter() - start)


def training_speed() -> float:
    """Between two lines of the log, so without start-up and tests."""
    times, episode = {}, GAMES * MOVES

    def note(progress: sparring.Progress) -> None:
        times[progress.step] = time.perf_counter()
        if progress.step >= 4 * episode:
            progress.stop()

    settings = {"continual": {"strategy": "naive", "episodes": 1}, "eval": {"episodes": 1}}
    with tempfile.TemporaryDirectory() as folder:
        log = {"every": episode, "curve": False}
        sparring.train(
            "continual-crlmaze", Path(folder), callback=note, quiet=True, log=log, **settings
        )
    return 3 * episode / (times[4 * episode] - times[episode])


def main(turns: int = 3) -> None:
    shares = []
    for _ in range(turns):
        engine = max(map(engine_speed, (4, GAMES)))
        lockstep, training = lockstep_speed(), training_speed()
        shares.append(training / engine)
        print(
            f"Engine {engine:,.0f}, lockstep {lockstep:,.0f}, training {training:,.0f}", flush=True
        )
    print(f"Median share {median(shares):.0%}, from {min(shares):.0%} to {max(shares):.0%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
