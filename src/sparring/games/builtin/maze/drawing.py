"""A picture of one maze, with its fog and the agent's trail."""

import numpy as np
from PIL import Image, ImageDraw

from sparring.games.builtin.maze.rules import TRAIL, UNSEEN, WALL, Rules
from sparring.games.driver import Record
from sparring.games.pictures import captioned
from sparring.games.protocol import Picture

_FLOOR, _WALL, _TRAIL = (236, 232, 220), (84, 96, 128), (255, 128, 32)
_FOG = (11, 13, 26)
_AGENT = "#d81b3c"
_USUAL_SIDE, _LARGEST_CELL = 420, 24


def draw(rules: Rules, game: Record) -> Picture:
    truth, known, visited_at = (board[game["board"]] for board in rules.boards)
    trail = TRAIL[np.minimum(game["clock"] - visited_at, len(TRAIL) - 1)]
    colours = np.where((truth == WALL)[..., None], _WALL, _FLOOR)
    colours = _blended(colours, _TRAIL, trail)
    colours = _blended(colours, _FOG, known == UNSEEN)

    cell = int(np.clip(_USUAL_SIDE // len(truth), 1, _LARGEST_CELL))
    image = Image.fromarray(colours.astype(np.uint8).repeat(cell, axis=0).repeat(cell, axis=1))
    centre = (game["column"] + 0.5) * cell, (game["row"] + 0.5) * cell
    ImageDraw.Draw(image).circle(centre, max(0.7 * cell, 2), _AGENT)
    return captioned(image, f"MOVE {game['clock']}   SEEN {game['revealed'] / truth.size:.0%}")


def _blended(colours: np.ndarray, tint: tuple[int, int, int], share: np.ndarray) -> np.ndarray:
    return colours + share[..., None] * (tint - colours)
