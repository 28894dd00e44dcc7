"""How the figures of several seeds are written in a table's cell."""

from collections.abc import Iterable
from statistics import fmean, median

from benchmarks.records import Figures


def each(values: Iterable[float], form: str) -> str:
    """List them in the order of their seeds."""
    texts = [format(value, form) for value in values]
    return f"{texts[0]} on each" if len(texts) > 1 and len(set(texts)) == 1 else "; ".join(texts)


def span(values: Iterable[float], form: str) -> str:
    low, *_, high = (format(value, form) for value in sorted([*values] * 2))
    return low if low == high else f"{low} to {high}"


def mean_and_span(values: Iterable[float], form: str = ",.0f") -> str:
    values = list(values)
    mean = format(fmean(values), form)
    return f"{mean} ({span(values, form)})" if len(values) > 1 else mean


def typical(runs: list[Figures], key: str) -> str:
    """Return the median of a count or a time."""
    return f"{median(run[key] for run in runs):,.0f}"


def margin(results: Iterable[Figures], form: str = ".0%") -> str:
    """Return half the width of the widest of some 95% intervals."""
    return "±" + format(max(x["high"] - x["low"] for x in results) / 2, form)


def costs(runs: list[Figures]) -> list[str]:
    """Return the columns "Steps" and "Seconds"."""
    return [typical(runs, key) for key in ("steps", "cpu_seconds")]


def command(settings: dict) -> str:
    """Return what follows `sparring train`."""
    return f"`{' '.join([settings['what'], *settings.get('settings', ())])}`"
