"""The README's table of recipes."""

from benchmarks.cells import span, typical
from benchmarks.records import Figures, Table
from benchmarks.strength.by_episode import BDPI
from benchmarks.strength.continual import CRLMAZE, gap_closed
from benchmarks.strength.distillation import ALONE, MAZE, STUDENT
from benchmarks.strength.solo import PACMAN

_DOCKED = 100  # the return of an episode of Table that docks


def headlines() -> Table:
    def row(recipe: str, result: str, runs: list[Figures]) -> list[str]:
        return [f"`{recipe}`", result, typical(runs, "cpu_seconds")]

    pacman = PACMAN.figures("pacman")
    table, lander = BDPI.figures("table/bdpi"), BDPI.figures("lunarlander/bdpi")
    student, alone = ([run[x] for run in MAZE.figures("distill")] for x in (STUDENT, ALONE))
    wins = span((run["win"]["mean"] for run in pacman), ".0%")
    taught, untaught = (span((x["mean"] for x in runs), ".1%") for runs in (student, alone))
    docking = sum(run["last"]["mean"] == _DOCKED for run in table)
    landing = span((run["last"]["mean"] for run in lander), ".0f")
    scenarios = [case for case in CRLMAZE.measured().cases if case.endswith("/rehearsal")]
    closed = span((gap_closed(CRLMAZE, case) for case in scenarios), ".0%")
    return [
        ["Recipe", "Result", "Seconds of one core"],
        row("pacman", f"Wins {wins} of fresh games", pacman),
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
    ]
