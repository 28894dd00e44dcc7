"""Games for one player: train, and score the saved policy on fresh episodes."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.cells import command, costs, each, margin, span
from benchmarks.measure import evaluate, metrics_of, train
from benchmarks.records import Benchmark, Case, Figures, Table

SEARCHED_EPISODES = 200


def measure(
    seed: int,
    folder: Path,
    what: str,
    episodes: int,
    settings: Sequence[str] = (),
    sims: int = 0,
) -> Figures:
    figures = train(what, seed, folder, settings)
    scores = evaluate(folder, episodes)
    figures |= {key: scores[key] for key in ("return", "win") if key in scores}
    if sims:
        figures["searching"] = evaluate(f"{folder}@sims={sims}", SEARCHED_EPISODES)["win"]
    lines = (line for line in metrics_of(folder) if "eval/win" in line)
    return figures | {"curve": [[line["seconds"], line["eval/win"]] for line in lines]}


def table_of_wins(benchmark: Benchmark) -> Table:
    rows = [["Trained", "Wins, by seed", "Interval", "With search", "Steps", "Seconds", "Tuned"]]
    for name, case in benchmark.cases.items():
        runs = benchmark.figures(name)
        bare, searching = (
            each((run[key]["mean"] for run in runs), ".1%") if key in runs[0] else ""
            for key in ("win", "searching")
        )
        wins = bare, margin((run["win"] for run in runs), ".1%"), searching
        rows.append([command(case.settings), *wins, *costs(runs), case.tuned])
    return rows


def table_of_returns(benchmark: Benchmark) -> Table:
    head = ["Trained", "Mean return, by seed", "Its standard deviation", "Episodes"]
    rows = [[*head, "Steps", "Seconds", "Tuned"]]
    for name, case in benchmark.cases.items():
        runs = benchmark.figures(name)
        means, spreads = ([run["return"][key] for run in runs] for key in ("mean", "std"))
        scores = each(means, ".3g"), span(spreads, ".3g"), f"{case.settings['episodes']:,}"
        rows.append([command(case.settings), *scores, *costs(runs), case.tuned])
    return rows


def _case(line: str, episodes: int, tuned: str = "The recipe", **more: int) -> Case:
    return Case.training(line, tuned, episodes=episodes, **more)


PACMAN = Benchmark(
    "pacman",
    measure,
    {
        "pacman": _case("pacman", 500, sims=32),
        "careful": _case("pacman-careful game.ghosts=directional", 500, sims=32),
        "quick": _case("pacman-quick", 500),
        "ppo": _case("pacman-ppo", 500),
        "conv": _case("pacman-conv", 500),
    },
    table_of_wins,
)
GYMNASIUM = Benchmark(
    "gymnasium",
    measure,
    {
        "cartpole": _case("cartpole", 100),
        "cartpole-ppo": _case("cartpole-ppo", 100),
        "cartpole-a2c": _case("gym:CartPole-v1 agent.kind=a2c steps=150000", 100, "The defaults"),
        "lunarlander": _case("lunarlander", 100),
        "lunarlander-ppo": _case("lunarlander-ppo", 100),
        "taxi": _case("gym:Taxi-v4", 500, "Nothing"),
        "frozenlake": _case("gym:FrozenLake-v1", 500, "Nothing"),
    },
    table_of_returns,
)
MINATAR = Benchmark(
    "minatar",
    measure,
    {"breakout": _case("minatar-breakout", 100), "quick": _case("minatar-quick", 100)},
    table_of_returns,
)
_NEED_MEMORY = {
    "repeat": "gym:popgym:popgym-RepeatPreviousEasy-v0 steps=300000",
    "cartpole": "examples/no_velocities.py:cartpole steps=300000",
}
MEMORY = Benchmark(
    "memory",
    measure,
    {
        f"{name}/{kind}": _case(f"{line} {setting}", 200, tuned)
        for name, line in _NEED_MEMORY.items()
        for kind, setting, tuned in (
            ("gru", "agent.network.memory=gru", "The defaults"),
            ("none", "", "Nothing"),
        )
    },
    table_of_returns,
)
