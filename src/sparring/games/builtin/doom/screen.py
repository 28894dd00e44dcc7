"""Shrinking the engine's picture. Through Pillow, that took a third as long as drawing it."""

import numpy as np
from jaxtyping import UInt8

from sparring.games.protocol import Picture
from sparring.runtime.kernels import kernel

_FRACTION_BITS = 24


def shrunk(picture: Picture, side: int) -> Picture:
    """Average each square into a pixel, with the same rounding as Pillow's `Image.reduce`."""
    rows, columns, _ = picture.shape
    small = np.empty((-(-rows // side), -(-columns // side), 3), np.uint8)
    _average_squares(picture, side, small)
    return small


@kernel
def _average_squares(
    picture: Picture, side: int, small: UInt8[np.ndarray, "fewer_rows fewer_columns 3"]
) -> None:
    rows, columns, _ = picture.shape
    for top in range(0, rows, side):
        for left in range(0, columns, side):
            red = green = blue = pixels = 0
            for row in range(top, min(top + side, rows)):
                for column in range(left, min(left + side, columns)):
                    red += picture[row, column, 0]
                    green += picture[row, column, 1]
                    blue += picture[row, column, 2]
                    pixels += 1
            share, pixel = (1 << _FRACTION_BITS) // pixels, small[top // side, left // side]
            for channel, total in enumerate((red, green, blue)):
                pixel[channel] = (total + pixels // 2) * share >> _FRACTION_BITS
