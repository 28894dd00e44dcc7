"""A playtest as one page, which has no script and loads nothing."""

from pathlib import Path
from typing import Any

from sparring.experiments.playtest import answers
from sparring.experiments.report.templating import environment
from sparring.storage.files import write_text

MOST_MOVES = 200


def write_page(path: Path, game: str, result: dict[str, Any]) -> None:
    variants = result.get("variants", [result])
    templates = environment()
    templates.filters |= {x.__name__: x for x in (answers.percent, answers.number, answers.points)}
    page = templates.get_template("playtest.html").render(
        title=game.rpartition(".py:")[2],
        questions=answers.QUESTIONS,
        variants=[
            variant | {"name": name_of(variant), "shown": _shown(variant)} for variant in variants
        ],
    )
    write_text(path, page)


def name_of(variant: dict[str, Any]) -> str:
    settings = variant.get("settings", {}).items()
    return ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in settings)


def _shown(variant: dict[str, Any]) -> list[dict[str, Any]]:
    """Keep the moves with a verdict, and then those that were legal most often."""
    moves = sorted(variant["moves"], key=lambda move: (not move["verdict"], -move["legal"]))
    kept = {id(move) for move in moves[:MOST_MOVES]}
    return [move for move in variant["moves"] if id(move) in kept]
