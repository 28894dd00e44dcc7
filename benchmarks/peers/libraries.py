"""The libraries that race, each in an environment of its own, which its first run installs."""

import json
import os
import subprocess
import sys
import tempfile
import time
from math import inf
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import ROOT

HERE = Path(__file__).resolve().parent
KEPT = HERE / ".peers"
OUR_GAMES = "numba pydantic pillow platformdirs jaxtyping tomli-w filelock safetensors minatar"
OUR_GAMES += " psutil loky rich"
BASELINES = f"torch==2.13.0 stable-baselines3==2.9.2 gymnasium[box2d] {OUR_GAMES}"
JAX = "jax==0.10.2 ml_dtypes!=0.7.0"  # as ours: that release would slow the peers' start
PACKAGES = {
    "sb3": f"{BASELINES} sb3-contrib==2.9.2",
    "sbx": f"{BASELINES} sbx-rl==0.28.0 {JAX}",
    "rejax": f"rejax==0.1.3 gymnax==0.0.9 gymnasium {JAX}",
}


class Library(NamedTuple):
    script: str
    environment: str = ""
    module: str = ""


LIBRARIES = {
    "Sparring": Library("ours.py"),
    "Floor": Library("floor.py"),  # whose `bound` is a number of moves
    "SB3": Library("baselines.py", "sb3", "stable_baselines3"),
    "SBX": Library("baselines.py", "sbx", "sbx"),
    "Rejax": Library("compiled.py", "rejax"),
}
COLD = "PPO, first run"  # Sparring's, with no cache of compiled code


def python_of(library: Library) -> Path:
    if not library.environment:
        return Path(sys.executable)
    folder = KEPT / library.environment
    python, installed = folder / "bin/python", folder / "installed"
    wanted = PACKAGES[library.environment]
    if not installed.exists() or installed.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *wanted.split()], check=True)
        installed.write_text(wanted)
    return python


def entered(
    name: str, method: str, game: str, seed: int, bound: float = inf, width: int = 0
) -> dict:
    """Return the referee's verdict on one run. With a `width`, it only measures its speed."""
    library = LIBRARIES[name]
    command = [python_of(library), HERE / "entrants" / library.script]
    order = {"module": library.module, "method": method, "game": game, "seed": seed}
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TMPDIR": folder}
        if library.environment:  # for Pacman and MinAtar
            environment["PYTHONPATH"] = str(ROOT / "src")
        if method == COLD:
            environment["SPARRING_CACHE"] = folder
        command.append(json.dumps(order | {"bound": bound, "width": width, "started": time.time()}))
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode or not done.stdout:
        raise RuntimeError(f"{name} {method} failed on {game}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])
