"""Check that a saved policy, as it plays by default, scores what training's last episodes did.

python -m benchmarks.checks.saved_policies

Only games for one player have such a score: in self-play, what one seat wins another loses.
"""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import sparring
from benchmarks.measure import ROOT

EXAMPLES = ROOT / "examples"
METHODS = {"dqn": 1, "ppo": 1, "a2c": 1, "bdpi": 0.25}  # each one's share of the steps
GAMES = {
    "pacman": ({"id": "pacman"}, 20_000),
    "maze": ({"id": "maze", "size": 16, "time_limit": 200}, 20_000),
    "table": ({"id": "table"}, 12_000),
    "five-rooms": ({"id": "five-rooms"}, 12_000),
    "no-velocities": ({"id": f"{EXAMPLES}/no_velocities.py:cartpole"}, 12_000),
}
TINY_PACMAN = {"id": "pacman", "layout": "tiny", "time_limit": 60}
CASES = [
    *(
        (game, kind, int(share * steps))
        for game, steps in GAMES.values()
        for kind, share in METHODS.items()
    ),
    ({"id": "maze"}, "dqn", 40_000),
    (TINY_PACMAN, "mmd", 20_000),
    (TINY_PACMAN, "alphazero", 4000),
    (TINY_PACMAN, "klent", 12_000),
    ({"id": "crlmaze", "time_limit": 25}, "ppo", 2400),
]


def compare(game: dict, kind: str, steps: int, folder: Path) -> str:
    settings = {"game": game, "agent.kind": kind, "log.curve": False, "steps": steps, "seed": 3}
    settings["parallel_games"] = 1 if kind == "bdpi" else 8  # so that many episodes end
    (blank := folder / "blank.toml").touch()
    run = sparring.train(blank, folder / "run", quiet=True, **settings)
    with (run.folder / "episodes.csv").open() as file:
        returns = [float(row["return"]) for row in csv.DictReader(file)]
    last = np.array(returns[-min(max(len(returns) // 10, 5), 200) :])
    trained, margin = last.mean(), 2 * last.std() / len(last) ** 0.5
    saved = sparring.evaluate(run, episodes=64)["return"]
    verdict = "holds" if saved["high"] >= trained - margin else "FAILS"
    return (
        f"{verdict}: {trained:.1f} ± {margin:.1f} in training, and "
        f"{saved['mean']:.1f} ({saved['low']:.1f} to {saved['high']:.1f}) saved"
    )


if __name__ == "__main__":
    for game, kind, steps in CASES:
        with TemporaryDirectory() as folder:
            print(game["id"], kind, compare(game, kind, steps, Path(folder)), flush=True)
