"""Pacman's own speed, and how soon the command gets going once its caches are warm.

python -m benchmarks.speed.start_up
"""

import tempfile
import time
import timeit
from functools import partial

import numpy as np

import sparring
from benchmarks.measure import SPARRING, timed
from sparring.games.catalog import game_settings
from sparring.games.protocol import random_legal
from sparring.runtime.seeds import episode_seeds


def steps_per_cpu_second(view: str, moves: int) -> float:
    """Random play on `classic`, with observations, masks and resets. Choosing is not timed."""
    rng = np.random.default_rng(0)
    games = game_settings({"id": "pacman", "view": view}).open(128)
    games.reset(games.everyone, episode_seeds(rng, games.count))
    spent = 0.0
    for _ in range(moves):
        actions, seeds = random_legal(rng, games.turn.mask), episode_seeds(rng, games.count)
        start = time.thread_time()
        games.step(actions)
        over = np.flatnonzero(games.turn.over)
        games.reset(over, seeds[over])
        spent += time.thread_time() - start
    return moves * games.count / spent


def seconds_for_a_short_run() -> float:
    """From the command to past its first updates, an evaluation, a checkpoint and the exit."""
    with tempfile.TemporaryDirectory() as folder:
        settings = ["steps=2048", "horizon=2048000", "--out", folder]
        return timed([*SPARRING, "train", "pacman", *settings]).seconds


def microseconds_to_act() -> dict[str, float]:
    """For one observation of CartPole, as the least of many turns."""
    with tempfile.TemporaryDirectory() as folder:
        policy = sparring.train("cartpole-ppo", folder, steps=256, quiet=True).policy()
    ways = {"best": {}, "drawn": {"sample": True}, "seeded": {"sample": True, "seed": 1}}
    calls = {name: partial(policy.act, np.zeros(4, "f"), **how) for name, how in ways.items()}
    return {
        name: 1e3 * min(timeit.repeat(call, number=1000, repeat=30)) for name, call in calls.items()
    }


def main() -> None:
    for view in ("window", "board"):
        steps_per_cpu_second(view, 2)  # compiles
        print(f"Pacman, {view}: {steps_per_cpu_second(view, 20_000):,.0f} steps per CPU-second")
    for way, microseconds in microseconds_to_act().items():
        print(f"policy.act, {way}: {microseconds:.0f} microseconds")
    print(f"sparring --help: {timed([*SPARRING, '--help']).seconds:.2f} s")
    seconds_for_a_short_run()  # compiles
    print(f"The first 2,048 steps of `pacman`: {seconds_for_a_short_run():.1f} s")


if __name__ == "__main__":
    main()
