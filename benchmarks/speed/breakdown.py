"""Where a run's time goes, and how near its update comes to this machine's matrix-multiply rate.

    python -m benchmarks.speed.breakdown RECIPE

It runs on one thread and waits for each compiled call, so that no two parts overlap. For DQN.
"""

import sys
import tempfile
import time
from collections import Counter
from functools import wraps

import psutil

spent = Counter()
stack, since = ["start-up"], psutil.Process().create_time()


def charge() -> None:
    global since
    spent[stack[-1]] += (now := time.time()) - since
    since = now


def timed(part: str, function):
    @wraps(function)
    def call(*arguments, **keywords):
        charge()
        # What evaluation and start-up do in the games is theirs. Compiling is always its own.
        is_own = stack[-1] not in ("evaluation", "start-up") or part in ("compiling", "the rest")
        stack.append(part if is_own else stack[-1])
        try:
            return function(*arguments, **keywords)
        finally:
            charge()
            stack.pop()

    return call


def matrix_rate(jax) -> float:
    matrix, multiply = jax.numpy.ones((1024, 1024)), jax.jit(lambda x: x @ x)

    def once() -> float:
        start = time.perf_counter()
        multiply(matrix).block_until_ready()
        return time.perf_counter() - start

    return 2 * 1024**3 / min(once() for _ in range(10))


def main() -> None:
    import jax
    from jax._src import compiler, pjit
    from numba.core.dispatcher import Dispatcher

    import sparring
    from sparring.games.protocol import Games
    from sparring.learning.experience.replay_experience import ReplayExperience
    from sparring.methods.dqn import engines
    from sparring.methods.dqn import learner as dqn
    from sparring.play.matches.seating import Seating
    from sparring.training.listeners.best_policy import BestPolicy
    from sparring.training.listeners.reporter import Reporter
    from sparring.training.loop import Loop
    from sparring.training.trainer import Trainer

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    parts = {
        "compiling": [
            (compiler, "compile_or_get_cached"),
            (pjit, "_infer_params"),
            (Dispatcher, "compile"),
        ],
        "the rest": [(Trainer, "run")],
        "game": [(Games, "step"), (Loop, "_begin_episodes")],
        "acting": [(Seating, "choose")],
        "replay": [(dqn.DQN, "learn"), (ReplayExperience, "record")],
        "update": [(engines.NumbaEngine, "start_round"), (engines.XlaEngine, "start_round")],
        "evaluation": [(BestPolicy, "evaluate")],
        "saving": [(Trainer, "_save"), (Reporter, "_draw")],
    }
    for part, places in parts.items():
        for owner, name in places:
            setattr(owner, name, timed(part, getattr(owner, name)))

    lines = []
    with tempfile.TemporaryDirectory() as folder:
        run = sparring.train(sys.argv[1], folder, threads=1, quiet=True, callback=lines.append)
        charge()
        shares, weights = dict(spent), run.policy().parameters
    total, agent = sum(shares.values()), run.settings["agent"]
    print(
        f"{sys.argv[1]}: {total:.1f} s",
        *(f"{k} {x / total:.0%}" for k, x in shares.items()),
        sep=", ",
    )
    if not agent["network"]["convolutions"]:
        # Two operations a weight in each pass: forward, twice backward, and the targets'.
        operations = 2 * weights * (4 + agent["double"]) * agent["batch_size"]
        rate = operations * lines[-1].metrics["agent/updates"] / shares["update"]
        print(f"  The update: {rate / 1e9:.0f} of {matrix_rate(jax) / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    main()
