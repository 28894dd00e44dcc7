"""What the benchmarks share: timing a whole process, and scoring a Sparring policy."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SPARRING = [sys.executable, "-m", "sparring"]
TEST_SEED = 1_000_000  # no run trains on these episodes or picks its best policy by them


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def timed(command: list) -> Cost:
    """Run a command to its end, start-up included."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=ROOT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read()}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def output_of(command: list) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done.stdout


def train(what: str, seed: int, run: Path, settings: Sequence[str] = ()) -> dict:
    """Train with one thread, unless the settings say otherwise, and return what that took."""
    threads = [] if any(word.startswith("threads=") for word in settings) else ["threads=1"]
    cost = timed([*SPARRING, "train", what, *threads, *settings, f"seed={seed}", "--out", run])
    return {"steps": metrics_of(run)[-1]["step"], **asdict(cost)}


def metrics_of(run: Path) -> list[dict]:
    """Return the whole lines that a run has logged so far."""
    log = run / "metrics.jsonl"
    return list(map(json.loads, log.read_text().split("\n")[:-1])) if log.exists() else []


def arena(game: str, *words: object, games: int) -> dict:
    """Return the first player's results."""
    options = ["--games", games, "--seed", TEST_SEED, "--json"]
    return json.loads(output_of([*SPARRING, "arena", game, *words, *options]))["players"][0]


def evaluate(policy: Path | str, episodes: int, *settings: str) -> dict:
    options = ["--episodes", episodes, "--seed", TEST_SEED, "--json"]
    return json.loads(output_of([*SPARRING, "eval", policy, *settings, *options]))
