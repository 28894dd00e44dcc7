"""The README's tables, which repeat a few figures of the results and speed pages."""

from benchmarks.cells import span, typical
from benchmarks.peers.race import RACE, TITLES, middle, runs_by_entrant, seconds_of
from benchmarks.records import Benchmark, Figures, Table
from benchmarks.strength.by_episode import BDPI
from benchmarks.strength.continual import CRLMAZE, gap_closed
from benchmarks.strength.distillation import ALONE, MAZE, STUDENT
from benchmarks.strength.matches import results_of, wins
from benchmarks.strength.rivals import BOARD_GAMES, CARD_GAMES, SMALL_GAMES
from benchmarks.strength.solo import PACMAN
from benchmarks.strength.wonders import WONDERS

_REAL_GAMES = [  # each one's title, benchmark and case, and the opponent in each of its matches
    ("Azul", BOARD_GAMES, "azul", ["A one-move bot"]),
    ("Backgammon", BOARD_GAMES, "backgammon", ["A one-move bot"]),
    ("Othello", BOARD_GAMES, "othello", ["The engine GRhino, at its lowest level"]),
    (
        "Quoridor",
        BOARD_GAMES,
        "quoridor",
        ["A bot that never builds a wall", "A bot that builds walls well"],
    ),
    ("Stone Age", BOARD_GAMES, "stone-age", ["A one-move bot"]),
    ("Can't Stop", BOARD_GAMES, "cant-stop", ["Two one-move bots. An equal player wins a third"]),
    ("Briscola", CARD_GAMES, "briscola", ["A rule-based bot"]),
    ("Spades", CARD_GAMES, "spades", ["Two rule-based bots"]),
    ("Lost Cities", CARD_GAMES, "lost-cities", ["A rule-based bot"]),
]
_DOCKED = 100  # the return of an episode of Table that docks


def real_games() -> Table:
    rows = [["Game", "Opponent", "Wins, for each training run"]]
    for title, benchmark, case, opponents in _REAL_GAMES:
        matches = zip(opponents, results_of(benchmark, case).values(), strict=True)
        rows += [[title, opponent, wins(results)] for opponent, results in matches]
    return rows


def race() -> Table:
    rows = [["Game and target", "Sparring", "Stable-Baselines3", "SBX"]]
    for game, title in TITLES.items():
        entrants = runs_by_entrant(RACE, game)
        # A library's first entrant is its usual one. The others may have had a compiled game.
        firsts = (
            next(runs for label, runs in entrants.items() if label.startswith(library))
            for library in ("Sparring", "SB3", "SBX")
        )
        rows.append([title, *(seconds_of(middle(runs)) for runs in firsts)])
    return rows


def _spans_of_wins(benchmark: Benchmark, case: str) -> list[str]:
    matches = results_of(benchmark, case).values()
    return [span((result["win_share"] for result in results), ".0%") for results in matches]


def recipes() -> Table:
    def row(recipe: str, result: str, runs: list[Figures]) -> list[str]:
        return [f"`{recipe}`", result, typical(runs, "cpu_seconds")]

    pacman = PACMAN.figures("pacman")
    table, lander = BDPI.figures("table/bdpi"), BDPI.figures("lunarlander/bdpi")
    student, alone = ([run[x] for run in MAZE.figures("distill")] for x in (STUDENT, ALONE))
    won = span((run["win"]["mean"] for run in pacman), ".0%")
    taught, untaught = (span((x["mean"] for x in runs), ".1%") for runs in (student, alone))
    docking = sum(run["last"]["mean"] == _DOCKED for run in table)
    landing = span((run["last"]["mean"] for run in lander), ".0f")
    scenarios = [case for case in CRLMAZE.cases if case.endswith("/rehearsal")]
    closed = span((gap_closed(CRLMAZE, case) for case in scenarios), ".0%")
    bare, searching, *_ = _spans_of_wins(WONDERS, "league")
    against_mcts, _ = _spans_of_wins(SMALL_GAMES, "connect-four")
    return [
        ["Recipe", "Result", "Seconds of one core"],
        row("pacman", f"Wins {won} of fresh games", pacman),
        row(
            "maze-distill",
            f"One network reveals {taught} of a fresh maze, against {untaught} with no teacher",
            student,
        ),
        row(
            "table-bdpi",
            f"After 150 episodes it docks every time, on {docking} seeds of {len(table)}",
            table,
        ),
        row("lunarlander-bdpi", f"After 380 episodes it returns {landing}", lander),
        row(
            "continual-crlmaze",
            "Learns three ViZDoom maps in a row, told of no change. It closes "
            f"{closed} of the gap from plain training to training on all three at once, in "
            f"{len(scenarios)} scenarios",
            CRLMAZE.figures("all/rehearsal"),
        ),
        row(
            "wonders-league",
            f"Wins {bare} of four-seat games against three rule-based bots, and {searching} "
            "with a short search",
            WONDERS.figures("league"),
        ),
        row(
            "connect-four",
            f"Scores {against_mcts} against OpenSpiel's search with five times its simulations",
            SMALL_GAMES.figures("connect-four"),
        ),
    ]


HEADLINES = {"readme-games": real_games, "readme-race": race, "readme-recipes": recipes}
