"""A picture of one game."""

from functools import cached_property

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sparring.games.builtin.pacman.rules import CAPSULE, DOT, DX, DY, WALL, Rules
from sparring.games.driver import Record
from sparring.games.protocol import Picture

_BACKGROUND, _WALL_EDGE, _WALL_FILL = "#0b0d1a", "#4666ff", "#161c45"
_FOOD, _PACMAN, _TEXT, _SCARED = "#ffd9b8", "#ffe135", "#e8eaf6", "#3448d8"
_GHOSTS = ("#ff4d4d", "#4de1ff", "#ff9de2", "#ffb347")
_MOUTH_ANGLE = (270, 90, 0, 180)  # by heading, clockwise from east
_FLASHING_MOVES = 8
_OVERSAMPLING = 3  # Pillow does not smooth edges, so draw large and shrink
_LONGEST_SIDE = 1024
_CAPTION_HEIGHT = 24

_Box = tuple[float, float, float, float]


class Artist:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._width, self._height = rules.cells.shape
        self._cell = _OVERSAMPLING * min(28, _LONGEST_SIDE // max(self._width, self._height))

    def draw(self, game: Record) -> Picture:
        image = self._maze.copy()
        pen = ImageDraw.Draw(image)
        for kind, radius in ((DOT, 0.1), (CAPSULE, 0.26)):
            for x, y in np.argwhere(game["cells"] == kind):
                pen.ellipse(self._around(x, y, radius), _FOOD)
        mouth = _MOUTH_ANGLE[game["heading"]]
        gape = 38 if game["moves"] % 2 == 0 else 14
        pen.pieslice(self._around(game["x"], game["y"], 0.45), mouth + gape, mouth - gape, _PACMAN)
        for ghost in range(len(self._rules.ghost_starts)):
            self._draw_ghost(pen, game, ghost)
        ending = "   WIN" if game["dots"] == 0 else "   CAUGHT" if game["caught"] else ""
        place = (self._cell // 3, self._height * self._cell)
        pen.text(place, f"SCORE {game['score']}{ending}", _TEXT, self._font)
        return np.asarray(image.reduce(_OVERSAMPLING))

    @cached_property
    def _font(self) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
        return ImageFont.load_default(15 * _OVERSAMPLING)

    @cached_property
    def _maze(self) -> Image.Image:
        height = self._height * self._cell + _CAPTION_HEIGHT * _OVERSAMPLING
        image = Image.new("RGB", (self._width * self._cell, height), _BACKGROUND)
        pen = ImageDraw.Draw(image)
        walls = self._rules.cells == WALL
        # Join neighbouring walls with thick strokes, then with thinner ones, leaving an outline.
        for radius, colour in ((0.3, _WALL_EDGE), (0.23, _WALL_FILL)):
            for x, y in np.argwhere(walls):
                for across, up in ((0, 0), (1, 0), (0, 1), (1, 1)):
                    block = walls[x : x + across + 1, y : y + up + 1]
                    if block.shape == (across + 1, up + 1) and block.all():
                        left, _, _, bottom = self._around(x, y, radius)
                        _, top, right, _ = self._around(x + across, y + up, radius)
                        corner = int(radius * self._cell) - 1
                        pen.rounded_rectangle((left, top, right, bottom), corner, colour)
        return image

    def _draw_ghost(self, pen: ImageDraw.ImageDraw, game: Record, ghost: int) -> None:
        x, y = game["ghost_x2"][ghost] / 2, game["ghost_y2"][ghost] / 2
        heading, scared = game["ghost_heading"][ghost], game["scared"][ghost]
        colour = _GHOSTS[ghost % len(_GHOSTS)]
        if scared:
            colour = _TEXT if scared <= _FLASHING_MOVES and scared % 2 else _SCARED
        pen.pieslice(self._around(x, y, 0.42), 180, 360, colour)
        hem = [(x - 0.42 + 0.14 * i, y - (0.28 if i % 2 else 0.44)) for i in range(7)]
        body = [(x + 0.42, y), (x - 0.42, y), *hem]
        pen.polygon([self._pixel(*point) for point in body], colour)
        for eye_x in (x - 0.17, x + 0.17):
            if scared:
                pen.ellipse(self._around(eye_x, y + 0.08, 0.07), _FOOD)
            else:
                pen.ellipse(self._around(eye_x, y + 0.08, 0.14), "white")
                pupil = (eye_x + 0.06 * DX[heading], y + 0.08 + 0.06 * DY[heading])
                pen.ellipse(self._around(*pupil, 0.07), _WALL_FILL)

    def _pixel(self, x: float, y: float) -> tuple[float, float]:
        return (x + 0.5) * self._cell, (self._height - y - 0.5) * self._cell

    def _around(self, x: float, y: float, radius: float) -> _Box:
        return *self._pixel(x - radius, y + radius), *self._pixel(x + radius, y - radius)
