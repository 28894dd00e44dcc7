"""What a fast game of your own is written with. The names in `__all__` are public.

A game's `step` returns `GOES_ON`, `TERMINATED`, `CUT`, or `STUCK` to ask for more exploration.
"""

from sparring.games.driver import CUT, GOES_ON, STUCK, TERMINATED, random_fraction
from sparring.games.fast.compiler import kernel
from sparring.games.fast.game import Game

__all__ = ["CUT", "GOES_ON", "STUCK", "TERMINATED", "Game", "kernel", "random_fraction"]
