"""Whether runs stay sound when they are large, long, or killed.

    python -m benchmarks.checks.endurance growth | long [MINUTES] | kills [KIND ...]

growth  ten times the steps, replay, games and maze area
long    memory and compiling in one long run
kills   a hundred kills at random moments
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.measure import SPARRING, metrics_of, timed

USUAL = ["maze", "steps=128000", "agent.replay_size=50000", "parallel_games=128", "game.size=40"]
LARGER = {
    "usual": [],
    "steps": ["steps=1280000"],
    # With the steps to fill it.
    "replay": ["steps=640000", "agent.replay_size=500000"],
    "games": ["parallel_games=1280"],
    "maze area": ["game.size=126"],
}
KINDS = {
    "dqn": ["pacman-quick", "steps=192000"],
    "bdpi": ["table-bdpi", "episodes=12"],
    "small-dqn": ["cartpole", "steps=100000", "agent.random_hold=10"],
    "teacher": ["cartpole", "steps=60000", "teacher.run.agent.members=2", "teacher.budget=0.1"],
    "a2c": ["gym:CartPole-v1", "agent.kind=a2c", "steps=100000"],
    "memory": ["cartpole-ppo", "steps=80000", "agent.network.memory=gru"],
    "mmd": ["openspiel:kuhn_poker", "steps=200000", "eval.episodes=40"],
    "alphazero": ["openspiel:tic_tac_toe", "steps=16000", "eval.episodes=16"],
    "ewc": ["continual-quick", "steps=192000", "continual.episodes=20"],
    "league": ["openspiel:tic_tac_toe", "agent.kind=dqn", "steps=64000", "eval.episodes=40"],
}
KILLS_EACH = 10


def growth(scratch: Path) -> None:
    for name, changes in LARGER.items():
        alone = ["threads=1", "eval.episodes=1", "eval.every=100000000", "log.curve=false"]
        cost = timed([*SPARRING, "train", *USUAL, *alone, *changes, "--out", scratch / name])
        lines = metrics_of(scratch / name)
        first, last = lines[len(lines) // 4], lines[-2]
        pace = 1e6 * (last["seconds"] - first["seconds"]) / (last["step"] - first["step"])
        print(f"{name}: {pace:.0f} us a step, {cost.peak_megabytes:.0f} MB", flush=True)


def long(scratch: Path, minutes: str = "30") -> None:
    import jax

    import sparring

    start, compiled, sizes = time.monotonic(), [], {}

    def note_compiling(event: str, _seconds: float, **_: object) -> None:
        if "/compile/" in event:
            compiled.append(time.monotonic() - start)

    def follow(progress: sparring.Progress) -> None:
        minute = int((time.monotonic() - start) / 60)
        sizes[minute] = max(sizes.get(minute, 0), round(psutil.Process().memory_info().rss / 1e6))
        if minute >= int(minutes):
            progress.stop()

    jax.monitoring.register_event_duration_secs_listener(note_compiling)
    often = {"log": {"every": 50_000}, "eval": {"every": 500_000}}
    run = sparring.train(
        "pacman", scratch, steps=10**9, threads=1, callback=follow, quiet=True, **often
    )
    print(f"{run.step:,} steps. The last compilation was at {compiled[-1]:.0f} s. MB by minute:")
    print(*sizes.values())


def kills(scratch: Path, *kinds: str) -> None:
    for kind in kinds or KINDS:
        rng, words = random.Random(kind), KINDS[kind]
        whole, broken = scratch / kind / "whole", scratch / kind / "broken"
        command = [*SPARRING, "train", *words, "checkpoint.seconds=0.2"]
        command += ["log.curve=false", "--out"]
        timed([*command, whole])
        landed, lines = 0, len(metrics_of(whole))
        for line in sorted(rng.sample(range(1, lines * 4 // 5), KILLS_EACH)):
            process = subprocess.Popen([*command, broken], stderr=subprocess.PIPE, text=True)
            any(said.startswith(("Training on", "Resuming")) for said in process.stderr)
            while len(metrics_of(broken)) < line and process.poll() is None:
                time.sleep(0.005)
            time.sleep(rng.random() / 5)
            process.kill()
            landed += process.wait() < 0
        timed([*command, broken])
        files = ("last.safetensors", "best.safetensors", "episodes.csv")
        is_same = all((whole / name).read_bytes() == (broken / name).read_bytes() for name in files)
        logs = (
            [line | {"seconds": 0} for line in metrics_of(folder)] for folder in (whole, broken)
        )
        is_same &= next(logs) == next(logs)
        print(f"{kind}: {landed} kills, {'the same bits' if is_same else 'DIFFERENT'}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {"growth": growth, "long": long, "kills": kills}[sys.argv[1]](Path(folder), *sys.argv[2:])
