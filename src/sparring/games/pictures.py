"""What the built-in games' drawings share."""

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from sparring.games.protocol import Picture

_BACKGROUND, _TEXT = "#0b0d1a", "#e8eaf6"
_CAPTION_HEIGHT = 24


def captioned(image: Image.Image, caption: str) -> Picture:
    framed = ImageOps.expand(image, (0, 0, 0, _CAPTION_HEIGHT), _BACKGROUND)
    ImageDraw.Draw(framed).text((8, image.height + 3), caption, _TEXT, font_size=14)
    return np.asarray(framed)
