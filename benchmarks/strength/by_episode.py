"""BDPI's recipes beside DQN with its defaults, at the same budget of episodes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.cells import command, costs, each
from benchmarks.measure import evaluate, train
from benchmarks.records import Benchmark, Case, Figures, Table

GAMES = {"table": 150, "frozenlake": 300, "five-rooms": 100, "lunarlander": 380}  # their episodes
STRETCHES, LAST_EPISODES = 10, 20
_SEEDS = {"table": range(100, 110), "lunarlander": range(3, 6)}  # the usual ones tuned these two
PLAIN_DQN = ["agent.kind=dqn", "agent.random_hold=1", "agent.acts_behind=false"]


def measure(
    seed: int, folder: Path, what: str, episodes: int, settings: Sequence[str] = ()
) -> Figures:
    """The curve has the mean training return in each tenth of the episodes."""
    cost = train(what, seed, folder, [*settings, f"episodes={episodes}", "eval.episodes=1"])
    returns = np.loadtxt(folder / "episodes.csv", delimiter=",", skiprows=1, usecols=2)
    curve = returns[:episodes].reshape(STRETCHES, -1).mean(axis=1)
    last = evaluate(folder / "last.safetensors", LAST_EPISODES)["return"]
    return cost | {"curve": curve, "last": last}


def table(benchmark: Benchmark) -> Table:
    head = ["Trained", "Episodes", "Training return halfway, by seed", "At the end"]
    rows = [[*head, "The last policy", "Steps", "Seconds", "Tuned"]]
    for name, case in benchmark.cases.items():
        runs = benchmark.figures(name)
        is_dqn = case.settings["settings"] == PLAIN_DQN
        rows.append(
            [
                f"DQN on {name.removesuffix('/dqn')}" if is_dqn else command(case.settings),
                str(case.settings["episodes"]),
                *(each((x["curve"][n] for x in runs), ".3g") for n in (STRETCHES // 2 - 1, -1)),
                each((run["last"]["mean"] for run in runs), ".3g"),
                *costs(runs),
                case.tuned,
            ]
        )
    return rows


def _cases() -> dict[str, Case]:
    cases = {}
    for game, episodes in GAMES.items():
        run = {"what": f"{game}-bdpi", "episodes": episodes}
        seeds = _SEEDS.get(game, range(3))
        cases[f"{game}/bdpi"] = Case(run | {"settings": []}, "The recipe", seeds)
        cases[f"{game}/dqn"] = Case(run | {"settings": PLAIN_DQN}, seeds=seeds[:3])
    return cases


BDPI = Benchmark("bdpi", measure, _cases(), table)
