"""What a plain game's moves cost, counted in lines of Python, which is alike on any machine."""

import random
import sys
from collections.abc import Callable, Sequence
from typing import Any

from sparring.games.adapters.copying import Copier
from sparring.games.adapters.plain.encoding import Encoding
from sparring.games.adapters.plain.probing import RandomGame
from sparring.games.adapters.plain.rules import Rules, moves_of
from sparring.games.adapters.plain.sheet import Sheet
from sparring.games.adapters.plain.values import text_of

# On a 2.5 GHz core.
_MICROSECONDS_A_LINE, _MICROSECONDS_BESIDE = 0.08, 15
_MICROSECONDS_A_LEGAL_MOVE, _MICROSECONDS_A_LISTED_MOVE, _SLOT_BYTES_A_MICROSECOND = 0.6, 3, 1500
_FEW_MOVES, _QUICK_MOVE = 10, 50
_COUNTED_POSITIONS, _OPENING_MOVES = 48, 40


def microseconds_of(work: Callable[[], object]) -> float:
    lines, earlier = 0, sys.gettrace()

    def count(*_: Any) -> Callable[..., Any]:
        nonlocal lines
        lines += 1
        return count

    sys.settrace(count)
    try:
        work()
    finally:
        sys.settrace(earlier)
    return _MICROSECONDS_A_LINE * lines


def opening_positions(rules: Rules) -> list[Any]:
    """Return the first positions of a random game."""
    played, positions = RandomGame(rules, 0), list[Any]()
    while len(positions) < _OPENING_MOVES and (legal := played.legal()):
        positions.append(Copier(0).copy(played.game))
        played.play(played.pick(legal))
    return positions


def rules_microseconds(positions: Sequence[Any]) -> float:
    """Return what the game's own code takes for a move from positions like these."""
    total, chooser = 0.0, random.Random(0)
    for position in positions:
        game = Copier(0).copy(position)
        move = chooser.choice(sorted(moves_of(game), key=text_of))

        def play(game: Any = game, move: Any = move) -> None:
            list(game.legal_moves())
            game.observe(game.player)
            game.play(move)
            game.scores()

        total += microseconds_of(play)
    return total / len(positions)


def copy_microseconds(position: Any) -> float:
    (copier := Copier(0)).copy(position)  # the first copy also learns the types
    return microseconds_of(lambda: copier.copy(position))


def move_microseconds(positions: Sequence[Any], encoding: Encoding) -> float:
    """Return what a move takes with its encoding."""
    positions = positions[:: -(-len(positions) // _COUNTED_POSITIONS)]
    seen = [game.observe(game.player) for game in positions]

    def write() -> None:
        for observation in seen:
            encoding.write(observation, Sheet())

    write()  # so that what the writers remember plays no part
    each = _MICROSECONDS_A_LEGAL_MOVE if encoding.moves.known else _MICROSECONDS_A_LISTED_MOVE
    ours = microseconds_of(write) + each * sum(len(moves_of(game)) for game in positions)
    slot_bytes = encoding.moves.actions * (2 * encoding.parts.width if encoding.parts else 1)
    fixed = _MICROSECONDS_BESIDE + slot_bytes / _SLOT_BYTES_A_MICROSECOND + encoding.size / 200
    return fixed + ours / len(positions) + rules_microseconds(positions)


def is_large(rules: Rules, encoding: Encoding) -> bool:
    """Return whether it has too many moves, or too slow ones, to search each move of training."""
    if encoding.stored["widest"] > _FEW_MOVES:
        return True
    with RandomGame(rules, 0).blamed():
        positions = opening_positions(rules)
        return rules_microseconds(positions) + copy_microseconds(positions[-1]) > _QUICK_MOVE
