"""Check every method on a GPU: it learns, it resumes exactly, and its export matches.

    pip install ".[cuda,export]"
    python -m benchmarks.checks.gpu [--methods dqn ...] [--device cpu]

Each line also has the steps a second on that device, and on the CPU. The exit status is 1 if any
check fails. `--device cpu` tries the script itself on a machine without a GPU.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import sparring
from benchmarks.measure import ROOT

EXAMPLES = ROOT / "examples"
POLE, NOUGHTS = "gym:CartPole-v1", f"{EXAMPLES}/tictactoe.py:TicTacToe"
EPISODES = 400
RUNS = {  # the game, and its settings
    "dqn": ("cartpole", {}),
    "ensemble": ("cartpole", {"agent.members": 2, "steps": 20_000}),
    "bdpi": (POLE, {"agent.kind": "bdpi", "steps": 4000}),
    "a2c": (POLE, {"agent.kind": "a2c", "steps": 40_000}),
    "ppo": ("cartpole-ppo", {"steps": 20_000}),
    "memory": (POLE, {"agent.network.memory": "gru", "steps": 30_000}),
    "convolutions": ("pacman-conv", {"steps": 64_000}),
    "ewc": ("continual-quick", {"steps": 192_000, "continual.episodes": 20}),
    "mmd": (NOUGHTS, {"agent.kind": "mmd", "steps": 60_000}),
    "alphazero": (NOUGHTS, {"steps": 8000}),
}


def learning(run: sparring.Run) -> str:
    """It has learnt if its interval lies wholly above that of random play."""
    policy = run.policy()
    game = {"game": policy.game} | ({"against": ["random"]} if policy.spec.seats > 1 else {})
    own, random = (
        sparring.evaluate(x, episodes=EPISODES, **game)["return"] for x in (policy, "random")
    )
    scores = f"{own['mean']:.3g} against {random['mean']:.3g} at random"
    return f"learns ({scores})" if own["low"] > random["high"] else f"FAILS to learn ({scores})"


def pace(run: sparring.Run) -> str:
    """Measure it over the later half, when all is compiled."""
    steps, seconds = run.curve("seconds")
    half = len(steps) // 2
    return f"{(steps[-2] - steps[half]) / (seconds[-2] - seconds[half]):,.0f}"


def check(method: str, device: str, folder: Path) -> str:
    what, settings = RUNS[method]
    settings = settings | {"eval.episodes": 10, "log.curve": False, "quiet": True}

    def train(name: str, device: str, **more) -> sparring.Run:
        return sparring.train(what, folder / name, device=device, **settings, **more)

    whole = train("whole", device)
    train("broken", device, callback=lambda p: p.step >= p.steps // 2 and p.stop())
    files = (run.folder / "last.safetensors" for run in (whole, train("broken", device)))
    resuming = "resumes" if len({file.read_bytes() for file in files}) == 1 else "FAILS to resume"
    sparring.export(whole.folder, folder / "policy.onnx")  # which raises unless it matches
    on_cpu = whole if device == "cpu" else train("cpu", "cpu")
    speeds = f"{pace(whole)} steps/s, and {pace(on_cpu)} on the CPU"
    return f"{learning(whole)}, {resuming}, exports; {speeds}"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--methods", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    asked = parser.parse_args()
    if len(asked.methods) > 1:  # each in a process of its own, so that a crash stops no other
        command = [sys.executable, "-m", __spec__.name, "--device", asked.device, "--methods"]
        sys.exit(any([subprocess.run([*command, x]).returncode for x in asked.methods]))
    with tempfile.TemporaryDirectory() as folder:
        try:
            result = check(asked.methods[0], asked.device, Path(folder))
        except sparring.SparringError as error:
            result = f"FAILS: {error}"
    print(f"{asked.methods[0]}: {result}", flush=True)
    sys.exit("FAILS" in result)


if __name__ == "__main__":
    main()
