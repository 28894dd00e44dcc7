"""The learning curve that a run keeps in its folder.

Pillow draws it. Matplotlib would add a second and 40 MB to every run.
"""

from math import ceil, floor, log10
from pathlib import Path

import numpy as np
from jaxtyping import Float64
from PIL import Image, ImageDraw, ImageFont

from sparring.storage.files import replacing
from sparring.training.runs.log_files import Lines, logged

_OVERSAMPLING = 2  # Pillow does not smooth lines, so all below is twice its final size
_SIZE = 1280, 720
_LEFT, _TOP, _RIGHT, _BOTTOM = 130, 80, 1220, 610
_SERIES = {"train": ("training, while exploring", "#7f7f7f"), "eval": ("evaluation", "#1f77b4")}

Points = Float64[np.ndarray, "points 2"]


def draw_curve(log: Path, axis: str, metric: str, out: Path) -> None:
    lines = logged(log)
    series = {source: _points(lines, axis, f"{source}/{metric}") for source in _SERIES}
    every = np.concatenate(list(series.values()))
    across = round_ticks(0, every[:, 0].max(initial=1))
    up = round_ticks(every[:, 1].min(), every[:, 1].max()) if len(every) else round_ticks(0, 1)

    def placed(x: float, y: float) -> tuple[float, float]:
        left = np.interp(x, across[[0, -1]], (_LEFT, _RIGHT))
        return float(left), float(np.interp(y, up[[0, -1]], (_BOTTOM, _TOP)))

    picture = Image.new("RGB", _SIZE, "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(26)
    for x in across:
        left, _ = placed(x, up[0])
        pen.line([(left, _TOP), (left, _BOTTOM)], "#e8e8e8", 2)
        pen.text((left, _BOTTOM + 14), _short(x), "black", font, "mt")
    for y in up:
        _, top = placed(0, y)
        pen.line([(_LEFT, top), (_RIGHT, top)], "#e8e8e8", 2)
        pen.text((_LEFT - 14, top), _short(y), "black", font, "rm")
    pen.text(((_LEFT + _RIGHT) / 2, _BOTTOM + 58), axis, "black", font, "mt")
    pen.text((_LEFT, _TOP - 24), metric, "black", font, "ls")

    legend = float(_RIGHT)
    for source, (label, colour) in _SERIES.items():
        path, is_marked = [placed(*point) for point in series[source]], source == "eval"
        pen.line(path, colour, 4 if is_marked else 3, "curve")
        for point in path if is_marked else ():
            pen.circle(point, 8, colour)
        pen.text((legend, _TOP - 24), label, colour, font, "rs")
        legend -= pen.textlength(label, font) + 40
    with replacing(out) as draft:
        picture.reduce(_OVERSAMPLING).save(draft, "png")


def round_ticks(low: float, high: float) -> Float64[np.ndarray, " ticks"]:
    """Return at most ten even steps of a round size that cover the range."""
    if high - low <= 1e-5 * max(abs(low), abs(high), 1e-9):
        margin = abs(high) / 10 or 0.5
        low, high = low - margin, high + margin
    least = (high - low) / 8
    power = 10.0 ** floor(log10(least))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= least)
    return step * np.arange(floor(low / step), ceil(high / step) + 1)


def _points(lines: Lines, across: str, up: str) -> Points:
    known = [(line[across], line[up]) for line in lines if up in line]
    points = np.array(known, float).reshape(-1, 2)
    return points[np.isfinite(points).all(axis=1)]


def _short(number: float) -> str:
    size, unit = next((x for x in ((1e6, "M"), (1e3, "k")) if abs(number) >= x[0]), (1, ""))
    return f"{number / size:g}{unit}"
