"""Testing that a plain game and its copies play alike, and leave each other alone.

A random game is played again and again, each time with one of the things going on that training and
search do to a game. Its players must not be able to tell.
"""

import copy
import random
from collections.abc import Callable
from typing import Any, NamedTuple

from sparring.games.adapters.copying import Copier
from sparring.games.plain.attributes import (
    attributes_of,
    differing,
    digests_of,
    holding_shared_objects,
    quoted,
    tied_to,
)
from sparring.games.plain.copies import constants_of, copier_for
from sparring.games.plain.probing import RandomGame
from sparring.games.plain.rules import moves_by_text, moves_of
from sparring.games.plain.values import exact_text, is_constant, text_of
from sparring.runtime.errors import GameError, brief
from sparring.usercode.code import USER_FAULTS

_MOVES_IN_A_COPY, _MOVES_AT_EACH_END = 3, 4

Disturbance = Callable[[Any], Any]
"""Does something beside a game, and returns the game to go on with."""


class Recording(NamedTuple):
    """A random game, with the steps at which it is disturbed and compared."""

    played: RandomGame
    moves: list[Any]  # each itself if it is constant, and otherwise its `_Text`
    steps: set[int]


class _Text(str):
    pass


def recorded(played: RandomGame, most_moves: int, close_looks: int) -> Recording:
    """Play the game to its end."""
    moves: list[Any] = []
    while len(moves) < most_moves and (legal := played.legal()):
        move = played.pick(legal)
        moves.append(move if is_constant(move) else _Text(exact_text(move)))
        played.play(move)
    every = range(len(moves))
    ends = *every[:_MOVES_AT_EACH_END], *every[-_MOVES_AT_EACH_END:]
    middle = random.Random(played.seed).sample(every, min(close_looks, len(moves)))
    return Recording(played, moves, {*ends, *middle})


def require_same_play(recording: Recording) -> None:
    """Raise if anything that is done beside the game changes how it plays."""
    rules, seed = recording.played.rules, recording.played.seed
    copier_for(bystander := rules.new_game(seed), 0).copy(bystander)  # raises if it cannot
    before, expected = digests_of(bystander), _replay(recording, lambda game: game)

    def is_noticed(disturb: Disturbance) -> bool:
        return _replay(recording, disturb, expected) != expected

    def beside_another(game: Any) -> Any:
        _play_on(rules.new_game(seed + 1))
        return game

    if expected[-1] != shown(recording.played.game) or is_noticed(beside_another):
        if shared := differing(before, digests_of(bystander)):
            raise GameError(
                f"Two games share {quoted(shared)}: a move in one changed the other. Make it anew "
                "in __init__, and not in the class, the module or a default argument."
            )
        raise GameError(
            "The same seed and moves gave another game. Draw all luck from the `rng` that "
            "__init__ is given, and not from the `random` module, the time or a set's order."
        )
    if is_noticed(_asked_everything):
        name, ask = next((x for x in _QUESTIONS.items() if is_noticed(x[1])), ("observe", None))
        changed = _changed_by(ask or _asked_everything, recording)
        effect = (
            "draws luck" if _are_generators(changed, bystander) else f"changes {quoted(changed)}"
        )
        raise GameError(f"The game's {name}() {effect}. Only play() may do that.")
    if is_noticed(_beside_a_copy):
        changed = _changed_by(_beside_a_copy, recording)
        raise GameError(
            f"A move in a copy of the game changed {quoted(changed)} in the game itself. Keep its "
            "state in attributes that __init__ sets."
        )
    if _plays_otherwise(_cloned, recording, expected):
        game = recording.played.game
        names = tied_to(_cloned(game), game) or holding_shared_objects(game, bystander)
        raise GameError(
            f"A copy of the game plays differently, because of {quoted(names)}. Use a method in "
            "place of a stored function, and an enum for objects that are compared by identity."
        )
    if hasattr(bystander, "copy"):
        _require_true_own_copies(recording, expected)


def _require_true_own_copies(recording: Recording, expected: list[str]) -> None:
    start = recording.played.rules.new_game(0)
    if type(own := start.copy()) is not type(start) or own is start:
        raise GameError(f"The game's copy() should return a new game, but gave {brief(own)}.")
    if _replay(recording, _beside_its_own_copy, expected) != expected:
        shared = quoted(_changed_by(_beside_its_own_copy, recording))
        raise GameError(f"The game's copy() shares {shared}: a move in the copy changed it.")
    if _plays_otherwise(_own_clone, recording, expected):
        names = quoted(_changed_by(_own_clone, recording))
        raise GameError(f"The game's copy() gives a game that plays differently: see {names}.")


def shown(game: Any) -> str:
    """Return all that its players can tell of a position."""
    if (scores := game.scores()) is not None:
        return text_of(scores)
    views = [game.observe(seat) for seat in range(game.players)]
    return text_of([game.player, views, sorted(moves_by_text(game))])


def _replay(
    recording: Recording, disturb: Disturbance, expected: list[str] | None = None
) -> list[str]:
    """Return what it shows after each disturbed step, and at the end. It stops at a surprise."""
    game, seen = recording.played.rules.new_game(recording.played.seed), []
    try:
        for step, move in enumerate(recording.moves):
            if step in recording.steps:
                game = disturb(game)
            moves_of(game)  # as it is always asked before it is told
            game.play(moves_by_text(game)[move] if type(move) is _Text else move)
            if step in recording.steps:
                seen.append(shown(game))
                if expected and seen[-1:] != expected[len(seen) - 1 : len(seen)]:
                    break
    except USER_FAULTS as error:  # the same moves raised nothing the first time
        seen.append(repr(error))
    return seen


def _plays_otherwise(clone: Disturbance, recording: Recording, expected: list[str]) -> bool:
    """Go on in a copy at each step. Its sets may be in another order, and luck pick otherwise."""
    if _replay(recording, clone, expected) == expected:
        return False
    reordered = []

    def noting_order(game: Any) -> Any:
        reordered.extend(differing(digests_of(game), digests_of(_cloned(game))))
        return game

    _replay(recording, noting_order)
    return not (reordered and _draws_luck_in_play(recording))


def _draws_luck_in_play(recording: Recording) -> bool:
    played = recording.played
    start = played.rules.new_game(played.seed)
    changed = differing(digests_of(start, with_luck=True), digests_of(played.game, with_luck=True))
    return any(_are_generators([name], start) for name in changed)


def _changed_by(disturb: Disturbance, recording: Recording) -> list[str]:
    names: list[str] = []

    def watched(game: Any) -> Any:
        before = digests_of(game, with_luck=True)
        game = disturb(game)
        names.extend(() if names else differing(before, digests_of(game, with_luck=True)))
        return game

    _replay(recording, watched)
    return names


def _are_generators(names: list[str], game: Any) -> bool:
    return bool(names) and isinstance(getattr(game, names[0], None), random.Random)


def _asking(question: Callable[[Any], object]) -> Disturbance:
    def ask(game: Any) -> Any:
        question(game)
        return game

    return ask


_QUESTIONS = {
    "legal_moves": _asking(moves_of),
    "scores": _asking(lambda game: game.scores()),
    "observe": _asking(lambda game: [game.observe(seat) for seat in range(game.players)]),
}
_asked_everything = _asking(lambda game: [ask(game) for ask in _QUESTIONS.values()])
_beside_a_copy = _asking(lambda game: _play_on(copier_for(game, 0).copy(game)))
_beside_its_own_copy = _asking(lambda game: _play_on(_own_copy(game, lambda _: random.Random(0))))


def _play_on(game: Any) -> None:
    chooser = random.Random(0)
    for _ in range(_MOVES_IN_A_COPY):
        if game.scores() is None:
            chooser.seed(text_of(game.observe(game.player)))
            moves = moves_by_text(game)
            game.play(moves[chooser.choice(sorted(moves))])


class _Cloner(Copier):
    """Gives a copy the luck that its original would have had."""

    def _generator_for(self, real: Any) -> Any:
        return copy.deepcopy(real)


def _cloned(game: Any) -> Any:
    kind: Any = type(game)
    return _Cloner(0, constants_of(kind)).copy(game)


def _own_copy(game: Any, luck_for: Callable[[random.Random], random.Random]) -> Any:
    """Copy it as a search does: by its own method, and then with other generators."""
    own = game.copy()
    for name, item in attributes_of(game).items():
        if isinstance(item, random.Random):
            setattr(own, name, luck_for(item))
    return own


def _own_clone(game: Any) -> Any:
    return _own_copy(game, lambda real: real)
