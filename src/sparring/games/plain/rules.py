"""The author's class, with everything that it declares and returns checked."""

import inspect
import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from math import isfinite
from typing import Any, TypeGuard
from weakref import WeakKeyDictionary

from sparring.games.adapters.sources import game_error
from sparring.games.plain.copies import constants_of
from sparring.games.plain.values import as_list, exact_text, is_number
from sparring.games.protocol import MAX_SEATS
from sparring.runtime.errors import GameError, brief, did_you_mean
from sparring.schema.literals import from_literals
from sparring.usercode.code import USER_FAULTS
from sparring.usercode.watchdog import watched

_MEMBERS = {
    "players": "the number of players",
    "hidden_information": "True if a player may not know everything, such as a deck's order",
    "player": "whose turn it is, counting from 0",
    "legal_moves": "a method that lists the moves",
    "play": "a method that makes a move",
    "scores": "a method that gives None, or at the end a number for each player",
    "observe": "a method that gives what a player may know",
}

_findings: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()  # by class and options


def is_plain_game(make: Any) -> TypeGuard[Callable[..., Any]]:
    """Return whether a class or function is meant as one, even if some part of it is missing."""
    if not callable(make):
        return False
    own = make.func if isinstance(make, partial) else make
    if isinstance(own, type):
        is_other = hasattr(own, "reset") and hasattr(own, "step")
        return not is_other and any(hasattr(own, x) for x in ("legal_moves", "play", "scores"))
    try:
        first = next(iter(inspect.signature(make).parameters.values()))
    except (StopIteration, ValueError):
        return False
    return first.name == "rng" and first.default is first.empty


class Rules:
    def __init__(
        self, make: Callable[..., Any], options: dict[str, Any], timeout: float | None = None
    ) -> None:
        """`options` are as settings hold them."""
        self.make, self.options, self._timeout = make, options, timeout
        if isinstance(make, type):
            constants_of(make)  # before any game, whose pieces might list themselves in a class
        try:
            with self.watched():
                game = self.new_game(0)
            require_members(game)
        except USER_FAULTS as error:
            raise game_error(error, "while being made as NAME(rng, **options)") from error
        self.seats, self.hides = int(game.players), game.hidden_information
        self.is_cooperative = is_cooperative(game)
        self.plays_for_score = plays_for_score(game)
        self.why_no_search = why_no_search(game)

    def new_game(self, seed: int) -> Any:
        return self.game_with(random.Random(seed))

    def game_with(self, rng: random.Random) -> Any:
        return self.make(rng, **from_literals(self.options))

    def watched(self) -> AbstractContextManager[None]:
        """Go around calls to its games, against one that is stuck."""
        return watched(self._timeout)

    @property
    def findings(self) -> dict[str, Any]:
        """What this process has worked out about the game, so that it does so only once."""
        return _findings.setdefault(self.make, {}).setdefault(repr(self.options), {})


def require_members(game: Any) -> None:
    for name, meaning in _MEMBERS.items():
        if not hasattr(game, name):
            hint = did_you_mean(name, set(dir(game)) - _MEMBERS.keys())
            raise GameError(f"{type(game).__name__} has no `{name}`: {meaning}.{hint}")
        if meaning.startswith("a method") != callable(getattr(game, name)):
            found = brief(getattr(game, name))
            raise GameError(f"The game's `{name}` should be {meaning}, but is {found}.")
    if game.players not in range(1, MAX_SEATS + 1):
        raise GameError(f"The game's `players` is {brief(game.players)}, not 1 to {MAX_SEATS}.")
    if not isinstance(hides := game.hidden_information, bool):
        raise GameError(f"The game's `hidden_information` is {brief(hides)}, not True or False.")


def is_cooperative(game: Any) -> bool:
    return game.players > 1 and bool(getattr(game, "cooperative", False))


def plays_for_score(game: Any) -> bool:
    if (goal := getattr(game, "plays_for", "win")) not in ("win", "score"):
        raise GameError(f'The game\'s `plays_for` is {brief(goal)}, not "win" or "score".')
    return goal == "score"


def why_no_search(game: Any) -> str:
    if game.hidden_information and not hasattr(game, "resample"):
        return "it hides something from its players, and has no resample(player) to deal it afresh"
    return ""


def mover_of(game: Any, seats: int) -> int:
    if (player := game.player) not in range(seats):
        raise GameError(f"The game's `player` is {brief(player)}, not 0 to {seats - 1}.")
    return int(player)


def moves_of(game: Any) -> list[Any]:
    """Return the legal moves of a game that is not over."""
    moves = game.legal_moves()
    if moves is None:
        raise GameError("The game's legal_moves() gave None. It should return a list of moves.")
    if not (moves := list(moves)):
        raise GameError(
            "The game has no legal move, but its scores() is None. End the game there, or offer "
            'a move such as "pass".'
        )
    return moves


def moves_by_text(game: Any) -> dict[str, Any]:
    """Return its legal moves by texts that are the same in a copy, or in another process."""
    return {exact_text(move): move for move in moves_of(game)}


def scores_of(game: Any, seats: int) -> Sequence[float] | None:
    if (given := game.scores()) is None:
        return None
    scores = [given] if seats == 1 and is_number(given) else as_list(given)
    if isinstance(given, Mapping) and given.keys() == set(range(seats)):
        scores = [given[seat] for seat in range(seats)]
    if len(scores) != seats or not all(is_number(x) and isfinite(x) for x in scores):
        raise GameError(
            f"The game's scores() gave {brief(given)}. It should give None while the game is "
            f"live, and then a number for each of its {seats} players."
        )
    return scores


def rewards_for(scores: Sequence[float], pays_the_win: bool) -> Sequence[float]:
    """Pay the scores, or each one's share of the win: 1 for all of it, and 0 for an even share."""
    if not pays_the_win:
        return scores
    best, seats = max(scores), len(scores)
    winners = sum(score == best for score in scores)
    return [(seats * (score == best) / winners - 1) / (seats - 1) for score in scores]
