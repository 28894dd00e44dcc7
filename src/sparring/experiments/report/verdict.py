"""Which setting of a study is ahead, and how sure that is, in a sentence."""

from typing import NamedTuple

from sparring.experiments.report.run_groups import Group
from sparring.experiments.statistics import probability_of_beating

_FEWEST_SEEDS = 3  # two runs may agree by chance, and then have an interval of no width
_SEEDS = {1: "One seed", 2: "Two seeds"}


class Verdict(NamedTuple):
    sentence: str
    is_sure: bool = False


def figure(value: float, metric: str = "") -> str:
    if metric == "win":
        return f"{value:.1%}"
    return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 3}f}"


def verdict_on(scored: list[Group], metric: str) -> Verdict:
    """`scored` are the groups that have finished runs, from the best."""
    if not scored:
        return Verdict("No run has finished yet, so no setting is ahead.")
    first, *others = scored
    assert first.estimate
    best = figure(first.estimate.value, metric)
    if not others:
        return Verdict(f"{first.name} ends at {best}, and there is no other setting to compare.")
    if not (close := [other for other in others if not _is_behind(other, first)]):
        return Verdict(f"{first.name} is ahead with {best}, and the seeds make that clear.", True)
    assert close[0].estimate
    seeds = min(len(first.finished), len(close[0].finished))
    count, theirs = _SEEDS.get(seeds, f"{seeds} seeds"), figure(close[0].estimate.value, metric)
    more = f" Nor do they part it from {len(close) - 1} more." if len(close) > 1 else ""
    return Verdict(
        f"{count} cannot tell these apart: {first.name} has {best}, and {close[0].name} has "
        f"{theirs}.{more} More seeds may."
    )


def _is_behind(other: Group, first: Group) -> bool:
    """It is if the first is likelier to beat it than not, or their intervals lie apart."""
    assert first.estimate and other.estimate
    if min(len(first.finished), len(other.finished)) < _FEWEST_SEEDS:
        return False
    chance, low, high = (
        probability_of_beating(first.scores, other.scores),
        first.estimate.low,
        other.estimate.high,
    )
    assert chance.low is not None and low is not None and high is not None
    return chance.low > 0.5 or low > high
