"""A playtest as one page, which has no script and loads nothing."""

from pathlib import Path
from typing import Any

from sparring.experiments.playtest import answers
from sparring.experiments.playtest.comparison import measures_of, name_of
from sparring.experiments.report.templating import environment
from sparring.games.settings import MCTS, simulations_of
from sparring.storage.files import write_text

MOST_MOVES = 200


def write_page(path: Path, game: str, result: dict[str, Any]) -> None:
    variants = result.get("variants", [result])
    templates = environment()
    templates.filters |= {x.__name__: x for x in (answers.percent, answers.number, answers.points)}
    page = templates.get_template("playtest.html").render(
        title=game.rpartition(".py:")[2],
        player=_who(variants[0]["player"]),
        comparison=result.get("comparison", []),
        measures=measures_of(variants),
        lengths=_bars(variants),
        questions=answers.QUESTIONS,
        variants=[
            variant | {"name": name_of(variant), "shown": _shown(variant)} for variant in variants
        ],
    )
    write_text(path, page)


def _who(player: str) -> str:
    if MCTS.fullmatch(player):
        games = simulations_of(player)
        return f"{player}, a tree search that plays {games:,} random games for each move"
    return player


def _bars(variants: list[dict[str, Any]]) -> tuple[int, int, list[list[tuple[float, ...]]]]:
    """Put all the histograms on one scale. A bar has its left, width and height, in percent."""
    histograms = [variant["length"]["histogram"] for variant in variants]
    first = min(x["first"] for x in histograms)
    end = max(x["first"] + x["width"] * len(x["counts"]) for x in histograms)
    unit, highest = 100 / (end - first), max(max(x["counts"]) / x["width"] for x in histograms)

    def bar(own: dict[str, Any], place: int, count: int) -> tuple[float, ...]:
        left, width = own["first"] - first + place * own["width"], own["width"]
        return unit * left, unit * width, 100 * count / width / highest

    return first, end - 1, [[bar(x, *each) for each in enumerate(x["counts"])] for x in histograms]


def _shown(variant: dict[str, Any]) -> list[dict[str, Any]]:
    """Keep the moves with a verdict, and then those that were legal most often."""
    moves = sorted(variant["moves"], key=lambda move: (not move["verdict"], -move["legal"]))
    kept = {id(move) for move in moves[:MOST_MOVES]}
    return [move for move in variant["moves"] if id(move) in kept]
