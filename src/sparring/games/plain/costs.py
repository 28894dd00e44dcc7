"""What a plain game's moves cost, counted in steps of Python, which is alike on any machine."""

import random
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from cProfile import Profile
from functools import partial
from types import FrameType
from typing import Any

from sparring.games.plain.copies import copier_for
from sparring.games.plain.encoding import Encoding
from sparring.games.plain.probing import RandomGame
from sparring.games.plain.rules import Rules, moves_by_text, moves_of
from sparring.games.plain.sheet import Sheet
from sparring.games.plain.values import exact_text, is_constant, text_of
from sparring.games.plain.writers import Inputs, writer_for
from sparring.runtime.memory import collector_paused

# On a 2.5 GHz core. On the example games, the estimates are within a factor of two.
_MICROSECONDS_AN_EVENT = {"opcode": 0.008, "call": 0.07, "c_call": 0.45}
_MICROSECONDS_BESIDE = 15
_MICROSECONDS_A_LEGAL_MOVE, _MICROSECONDS_A_LISTED_MOVE, _SLOT_BYTES_A_MICROSECOND = 0.6, 5, 1500
_FEW_MOVES, _QUICK_MOVE = 10, 50
_COUNTED_POSITIONS, _OPENING_MOVES = 24, 40
_MOST_COUNTED_INPUTS = 150_000  # counting is slow, so a huge game gets fewer positions


def microseconds_of(work: Callable[[], object]) -> float:
    events = Counter[str]()

    def trace(frame: FrameType, event: str, _: Any) -> Callable[..., Any]:
        frame.f_trace_opcodes, frame.f_trace_lines = True, False
        events[event] += 1
        return trace

    def profile(_: FrameType, event: str, __: Any) -> None:
        events["c_call"] += event == "c_call"

    earlier = sys.gettrace(), sys.getprofile()
    sys._getframe().f_trace_opcodes = True  # from Python 3.12, some frame must ask beforehand
    with collector_paused():  # what a collection calls would be counted too
        sys.settrace(trace)
        sys.setprofile(profile)
        try:
            work()
        finally:
            sys.settrace(earlier[0])
            sys.setprofile(earlier[1] if callable(earlier[1]) else None)
            if isinstance(earlier[1], Profile):  # it is no function, and hooks itself in
                earlier[1].enable()
    return sum(each * events[event] for event, each in _MICROSECONDS_AN_EVENT.items())


def opening_positions(rules: Rules) -> list[Any]:
    """Return the first positions of a random game."""
    played, positions = RandomGame(rules, 0), list[Any]()
    while len(positions) < _OPENING_MOVES and (legal := played.legal()):
        positions.append(copier_for(played.game, 0).copy(played.game))
        played.play(played.pick(legal))
    return positions


def rules_microseconds(positions: Sequence[Any]) -> float:
    """Return what the game's own code takes for a move from positions like these."""
    total, chooser, positions = 0.0, random.Random(0), _some_of(positions)
    for position in positions:
        first, second = (copier_for(position, 0).copy(position) for _ in range(2))
        move = chooser.choice(sorted(moves_of(first), key=text_of))
        same = move if is_constant(move) else moves_by_text(second)[exact_text(move)]
        _play(first, move)  # fills any cache of the game's, which a resumed run would lack
        total += microseconds_of(partial(_play, second, same))
    return total / len(positions)


def _play(game: Any, move: Any) -> None:
    list(game.legal_moves())
    game.observe(game.player)
    game.play(move)
    game.scores()


def _some_of(positions: Sequence[Any], most: int = _COUNTED_POSITIONS) -> Sequence[Any]:
    return positions[:: -(-len(positions) // most)]


def copy_microseconds(position: Any) -> float:
    (copier := copier_for(position, 0)).copy(position)  # the first copy also learns the types
    return microseconds_of(lambda: copier.copy(position))


def move_microseconds(positions: Sequence[Any], encoding: Encoding) -> float:
    """Return what a move takes with its encoding."""
    most = min(max(_MOST_COUNTED_INPUTS // (encoding.size + 1), 1), _COUNTED_POSITIONS)
    positions = _some_of(positions, most)
    seen = [game.observe(game.player) for game in positions]

    # Afresh, or what the writers remember from earlier calls would change the count.
    write = writer_for(encoding.stored["observation"], Inputs())

    def write_all() -> None:
        for observation in seen:
            write(observation, Sheet())

    write_all()
    each = _MICROSECONDS_A_LEGAL_MOVE if encoding.moves.known else _MICROSECONDS_A_LISTED_MOVE
    ours = microseconds_of(write_all) + each * sum(len(moves_of(game)) for game in positions)
    slot_bytes = encoding.moves.actions * (2 * encoding.parts.width if encoding.parts else 1)
    fixed = _MICROSECONDS_BESIDE + slot_bytes / _SLOT_BYTES_A_MICROSECOND + encoding.size / 200
    return fixed + ours / len(positions) + rules_microseconds(positions)


def is_large(rules: Rules, encoding: Encoding) -> bool:
    """Return whether it has too many moves, or too slow ones, to search each move of training."""
    if encoding.stored["widest"] > _FEW_MOVES:
        return True
    with rules.watched(), RandomGame(rules, 0).blamed():
        positions = opening_positions(rules)
        return rules_microseconds(positions) + copy_microseconds(positions[-1]) > _QUICK_MOVE
