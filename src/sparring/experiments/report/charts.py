"""The geometry of the page's charts. The template draws them as SVG."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from matplotlib.ticker import EngFormatter, MaxNLocator

from sparring.experiments.records import Record
from sparring.experiments.report.run_groups import Group
from sparring.experiments.statistics import interquartile_mean, interval

WIDTH, HEIGHT = 760, 340
COLOURED_GROUPS, DRAWN_GROUPS = 8, 100
_POINTS, _POINTS_WHEN_GREY = 100, 25

Series = Float[np.ndarray, " points"]


@dataclass(frozen=True)
class Scale:
    ticks: Series
    length: float
    is_share: bool = False

    @classmethod
    def covering(
        cls, values: Series, length: float, ticks: int = 6, is_share: bool = False
    ) -> "Scale":
        low, high = values.min(), values.max()
        margin = (high == low) * (abs(high) / 10 or 0.5)
        locator = MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10])
        if is_share and 0 <= low <= high <= 1:
            places = locator.tick_values(max(low - margin, 0), min(high + margin, 1))
            return cls(np.unique(np.round(places, 10).clip(0, 1)), length, is_share)
        return cls(np.asarray(locator.tick_values(low - margin, high + margin)), length)

    def __call__(self, value: Series | float) -> Series:
        """Place values on the scale. What lies beyond it, as an interval may, ends at its edge."""
        first, last = self.ticks[[0, -1]]
        return (np.clip(value, first, last) - first) / (last - first) * self.length

    def labels(self) -> list[tuple[float, str]]:
        """Return each tick's place in percent, and its text."""
        short = EngFormatter(sep="") if abs(self.ticks).max() >= 10_000 else "{:g}".format
        texts = (
            f"{100 * x:.4g}%" if self.is_share else short(round(x, 10) + 0) for x in self.ticks
        )
        places = (self(self.ticks) / self.length * 100).round(1).tolist()
        return list(zip(places, texts, strict=True))


class Curve(NamedTuple):
    across: Series
    middle: Series
    band: Float[np.ndarray, "2 points"] | None
    shown: Series  # the heights that the chart must hold


class Line(NamedTuple):
    number: int  # of its group
    points: str
    band: str


class Chart(NamedTuple):
    across: Scale
    up: Scale
    lines: list[Line]
    has_curves: bool  # and not only a point or two


def chart_of(groups: list[Group], axis: str, key: str) -> Chart | None:
    found = {
        number: curve_of(group.finished or group.records, axis, key, number < COLOURED_GROUPS)
        for number, group in enumerate(groups[:DRAWN_GROUPS])
    }
    if not (curves := {number: curve for number, curve in found.items() if curve}):
        return None
    across = Scale.covering(np.array([0, *(c.across[-1] for c in curves.values())]), WIDTH, 10)
    up = Scale.covering(
        np.concatenate([c.shown for c in curves.values()]), HEIGHT, 6, key.endswith("/win")
    )

    def points(x: Series, y: Series) -> str:
        return " ".join(map("{:.0f},{:.1f}".format, across(x), HEIGHT - up(y)))

    lines = []
    for number, (x, y, band, _) in reversed(curves.items()):  # so that the best is drawn on top
        outline = "" if band is None else points(np.r_[x, x[::-1]], np.r_[band[0], band[1][::-1]])
        lines.append(Line(number, points(np.r_[x[0], x], np.r_[y[0], y]), outline))
    return Chart(across, up, lines, any(len(curve.across) > 2 for curve in curves.values()))


def curve_of(records: list[Record], axis: str, key: str, in_detail: bool = True) -> Curve | None:
    """Join runs only where every one has been, so that the curve is always of the same seeds."""
    pairs = ([(line[axis], line[key]) for line in r.lines if key in line] for r in records)
    if not (runs := [np.array(own).T for own in pairs if own]):
        return None
    start, end = max(x[0] for x, _ in runs), min(x[-1] for x, _ in runs)
    across = np.unique(np.concatenate([x for x, _ in runs]).clip(min(start, end), end))
    if len(across) > (most := _POINTS if in_detail else _POINTS_WHEN_GREY):
        across = np.linspace(across[0], across[-1], most)
    heights = np.stack([np.interp(across, x, y) for x, y in runs])
    middle = interquartile_mean(heights)
    if not in_detail or len(runs) == 1:
        return Curve(across, middle, None, middle)
    band = interval(heights, key.partition("/")[2])
    # Only as far as a run went: the band of two seeds would flatten every curve.
    return Curve(across, middle, band, band.clip(heights.min(), heights.max()).ravel())
