"""Seeded random games of a plain game."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sparring.games.adapters.sources import game_error
from sparring.games.plain.copies import copier_for
from sparring.games.plain.rules import Rules, mover_of, moves_by_text, scores_of
from sparring.games.plain.values import exact_text, is_constant, why_unreadable
from sparring.runtime.errors import GameError, error_context
from sparring.usercode.code import USER_FAULTS

_MOVES_SHOWN, _TRIES_TO_PROLONG = 60, 8
_READABLE = (
    "Use numbers, strings, enums and None, in lists, tuples, sets, dicts, dataclasses or objects "
    "that hold only such data."
)


@dataclass
class RandomGame:
    """One game that can say how to repeat it. The order of `legal_moves` plays no part."""

    rules: Rules
    seed: int
    prolongs: bool = False  # it avoids moves that end it, and so reaches what chance seldom does
    played: list[str] = field(default_factory=list)  # each move as its author would write it

    def __post_init__(self) -> None:
        self._rng = random.Random(f"moves {self.seed}")
        with self.blamed():
            self.game = self.rules.new_game(self.seed)

    def legal(self) -> dict[str, Any]:
        """Return the legal moves by their texts, or none if the game is over."""
        if scores_of(self.game, self.rules.seats) is not None:
            return {}
        mover_of(self.game, self.rules.seats)
        try:
            return moves_by_text(self.game)
        except RecursionError:
            for move in self.game.legal_moves():
                require_readable(move, "move")
            raise

    def pick(self, legal: dict[str, Any]) -> Any:
        texts = sorted(legal)
        text = self._rng.choice(texts)
        for _ in range(_TRIES_TO_PROLONG if self.prolongs and len(texts) > 1 else 0):
            copy = copier_for(self.game, self.seed).copy(self.game)
            play_in_copy(copy, legal[text])
            if copy.scores() is None:
                break
            text = self._rng.choice(texts)
        return legal[text]

    def play(self, move: Any) -> None:
        self.played.append(repr(move) if is_constant(move) else exact_text(move))
        self.game.play(move)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        with error_context(self._how_to_repeat):
            try:
                yield
            except USER_FAULTS as error:
                raise game_error(error, "in random play") from error

    def _how_to_repeat(self) -> str:
        start = f"To repeat it, make the game with random.Random({self.seed})"
        if len(self.played) > _MOVES_SHOWN:
            last = ", ".join(self.played[-8:])
            return f"{start}. It took {len(self.played):,} moves, ending [{last}]."
        return f"{start}, and play [{', '.join(self.played)}]." if self.played else f"{start}."


def play_in_copy(copy: Any, move: Any) -> None:
    """Play a move that was listed by another game in the same position."""
    copy.play(move if is_constant(move) else moves_by_text(copy)[exact_text(move)])


def require_readable(value: Any, name: str) -> None:
    if reason := why_unreadable(value, name):
        raise GameError(f"The game's {reason}. {_READABLE}")
