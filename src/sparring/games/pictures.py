"""What the games' drawings share."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from sparring.games.protocol import Picture

BACKGROUND, TEXT = "#0b0d1a", "#e8eaf6"
_CAPTION_HEIGHT = 24
_CHARACTER, _MOST_CHARACTERS = (16, 22), 120


def captioned(image: Image.Image, caption: str) -> Picture:
    framed = ImageOps.expand(image, (0, 0, 0, _CAPTION_HEIGHT), BACKGROUND)
    ImageDraw.Draw(framed).text((8, image.height + 3), caption, TEXT, font_size=14)
    return np.asarray(framed)


def text_picture(text: str) -> Picture:
    """Draw each character in a cell of its own, so that a board made of text keeps its shape."""
    rows = [row[:_MOST_CHARACTERS] for row in text.splitlines()[:_MOST_CHARACTERS]] or [""]
    width, height = _CHARACTER
    size = width * (max(map(len, rows)) + 2), height * (len(rows) + 1)
    image = Image.new("RGB", size, BACKGROUND)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(18)
    for y, row in enumerate(rows):
        for x, character in enumerate(row):
            pen.text(((x + 1.5) * width, (y + 1) * height), character, TEXT, font, anchor="mm")
    return np.asarray(image)
