"""The 7 Wonders leagues against the rule-based bot, and where each player's points come from."""

from pathlib import Path
from statistics import fmean

from benchmarks.cells import command, costs, margin
from benchmarks.measure import TEST_SEED
from benchmarks.records import Benchmark, Figures, Table
from benchmarks.strength import matches
from benchmarks.strength.matches import Match, case, results_of, wins
from sparring.games.catalog import game_settings
from sparring.play.matches.evaluation import moves_of_episodes
from sparring.play.matches.lookup import entrant_for
from sparring.play.matches.seating import one_against_the_rest
from sparring.runtime.seeds import episode_seeds, stream

BOT, STYLE_GAMES, STYLES = "rules", 1000, ("science", "civic")


def points_of(player: str) -> dict[str, float]:
    """Return its mean of each reward component, against three bots."""
    game, rng = game_settings({"id": "wonders", "players": 4}), stream(TEST_SEED, "test")
    with game.open(128) as games:
        entrants = [entrant_for(name, game, None) for name in (player, BOT)]
        table, total = one_against_the_rest(entrants, games, rng), 0
        for playing, _ in moves_of_episodes(table, episode_seeds(rng, STYLE_GAMES)):
            total += table.first_players_mean(playing, games.turn.reward).sum(axis=0)
    return dict(zip(games.spec.reward_components, total / STYLE_GAMES, strict=True))


def measure(seed: int, folder: Path, **settings) -> Figures:
    figures = matches.measure(seed, folder, **settings)
    for match, result in zip(settings["matches"], figures["matches"], strict=True):
        if (match["seats"], match["option"]) == (4, "sims=0"):
            result["points"] = points_of(f"{folder / match['file']}@sims=0")
    return figures


def table(benchmark: Benchmark) -> Table:
    head = ["Trained", "Player", "Seats", "Games", "Wins, by seed", "Interval"]
    rows = [[*head, *(f"Points for {x}" for x in STYLES), "Steps", "Seconds", "Tuned"]]
    for name, own in benchmark.cases.items():
        trained, spent = command(own.settings), [*costs(benchmark.figures(name)), own.tuned]
        for match, results in results_of(benchmark, name).items():
            player = f"`{Path(match.file).stem}`" if match.file else "Its policy"
            player += "" if match.option == "sims=0" else f", with `@{match.option}`"
            played = str(match.seats), f"{results[0]['games']:,}", wins(results), margin(results)
            points = (
                f"{fmean(x['points'][style] for x in results):.0f}"
                if "points" in results[0]
                else ""
                for style in STYLES
            )
            rows.append([trained, player, *played, *points, *spent])
            trained, spent = "", [""] * len(spent)
    return rows


def _without_search(seats: int = 4, file: str = "") -> Match:
    return Match(BOT, 4000, "sims=0", seats, file=file)


_TUNED = f"The recipe, against `{BOT}`"
WONDERS = Benchmark(
    "wonders",
    measure,
    {
        "league": case(
            "wonders-league",
            _TUNED,
            _without_search(),
            Match(BOT, 240, "sims=32", seats=4),
            *map(_without_search, (3, 7)),
            *(_without_search(file=f"learners/{style}.safetensors") for style in STYLES),
        ),
        "small": case("wonders-league-small", _TUNED, _without_search()),
    },
    table,
)
