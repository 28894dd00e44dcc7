"""What the benchmarks share: timing a whole process, and scoring a Sparring policy."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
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
        process = subprocess.Popen([str(word) for word in command], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def output_of(command: list) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def evaluate(policy: Path | str, episodes: int, *settings: str) -> dict:
    options = ["--episodes", episodes, "--seed", TEST_SEED, "--json"]
    return json.loads(output_of([*SPARRING, "eval", policy, *settings, *options]))
