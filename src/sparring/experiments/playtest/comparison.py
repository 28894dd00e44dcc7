"""How the variants of a playtest differ, in a few figures and in sentences."""

from collections.abc import Callable
from typing import NamedTuple

from sparring.experiments.playtest.answers import Result, mean_of, number, percent, points


class Measure(NamedTuple):
    title: str
    figures: list[Result | None]  # of each variant
    write: Callable[[Result | None], str]


def name_of(variant: Result) -> str:
    settings = variant.get("settings", {}).items()
    return ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in settings)


def measures_of(variants: list[Result]) -> list[Measure]:
    is_for_score = all(variant["plays_for"] == "score" for variant in variants)
    outcome, write = ("score", points) if is_for_score else ("share of the wins", percent)

    def of(rows: list[Result]) -> Result | None:
        return next((row["score"] if is_for_score else row for row in rows), None)

    measures = [
        Measure(f"The first seat's {outcome}", [of(x["seats"]) for x in variants], write),
        Measure("Draws", [x["draws"] for x in variants], percent),
        Measure("Moves in a game", [x["length"] for x in variants], number),
        Measure(f"The {outcome} against random play", [of(x["skill"]) for x in variants], write),
        Measure("Real choices in a turn", [x["choices"]["real"] for x in variants], number),
    ]
    return [measure for measure in measures if any(measure.figures)]


def comparison_of(variants: list[Result]) -> list[str]:
    """Two variants are said to differ only where their intervals lie apart."""
    sentences, alike = [], []
    for title, figures, write in measures_of(variants):
        named = zip(figures, map(name_of, variants), strict=True)
        known = [(x, name) for x, name in named if x and x["low"] is not None]
        known.sort(key=lambda pair: mean_of(pair[0]))
        if known and known[0][0]["high"] < known[-1][0]["low"]:
            ends = (f"{write(figure)} with {name}" for figure, name in (known[0], known[-1]))
            sentences.append(f"{title}: from {' to '.join(ends)}.")
        else:
            alike.append(title[0].lower() + title[1:])
    if alike:
        sentences.append(f"These games show no clear difference in: {'; '.join(alike)}.")
    return sentences
