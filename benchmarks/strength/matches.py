"""Games for several players: train, and then play the saved policy in the arena."""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.cells import command, costs, each, margin
from benchmarks.measure import arena, train
from benchmarks.records import Benchmark, Case, Figures, Table

ITSELF = "itself"


@dataclass(frozen=True)
class Match:
    against: str  # a bot, or `ITSELF` with any options. It has all the other seats.
    games: int
    option: str = ""  # how the policy plays, as in "sims=32"
    seats: int = 2
    opening: int = 0
    file: str = ""  # of the run folder, in place of its best policy

    def play(self, run: Path) -> Figures:
        game = tomllib.loads((run / "config.toml").read_text())["game"]["id"]
        own = "@".join(filter(None, [str(run / self.file), self.option]))
        others = [self.against.replace(ITSELF, str(run))] * (self.seats - 1)
        result = arena(game, own, *others, "--opening", self.opening, games=self.games)
        return {key: x for key, x in result.items() if key != "name"}

    @property
    def opponent(self) -> str:
        name = self.against.rpartition(":")[2]
        return f"`{name}`" if self.seats == 2 else f"{self.seats - 1} of `{name}`"


def case(line: str, tuned: str, *matches: Match) -> Case:
    return Case.training(line, tuned, matches=[asdict(match) for match in matches])


def measure(
    seed: int, folder: Path, what: str, settings: Sequence[str], matches: list[dict]
) -> Figures:
    cost = train(what, seed, folder, settings)
    return cost | {"matches": [Match(**match).play(folder) for match in matches]}


def results_of(benchmark: Benchmark, case: str) -> dict[Match, list[Figures]]:
    """Return each match's results, by seed."""
    matches = (Match(**match) for match in benchmark.cases[case].settings["matches"])
    by_match = zip(*(run["matches"] for run in benchmark.figures(case)), strict=True)
    return dict(zip(matches, map(list, by_match), strict=True))


def wins(results: list[Figures]) -> str:
    return each((result["win_share"] for result in results), ".0%")


def table(benchmark: Benchmark) -> Table:
    head = ["Trained", "Plays with", "Against", "Games", "Wins, by seed", "Interval"]
    rows = [[*head, "Steps", "Seconds", "Tuned"]]
    for name, case in benchmark.cases.items():
        trained, spent = command(case.settings), [*costs(benchmark.figures(name)), case.tuned]
        for match, results in results_of(benchmark, name).items():
            option = f"`@{match.option}`" if match.option else "Its default"
            games = f"{results[0]['games']:,}"
            games += f", from {match.opening} random moves" if match.opening else ""
            rows.append(
                [trained, option, match.opponent, games, wins(results), margin(results), *spent]
            )
            trained, spent = "", [""] * len(spent)  # a run's further matches
    return rows
