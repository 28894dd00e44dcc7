"""Seeded random games of a plain game."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sparring.base.code import USER_FAULTS
from sparring.base.errors import GameError, brief, situated
from sparring.games.adapters.plain.rules import Rules, mover_of, moves_of, scores_of
from sparring.games.adapters.plain.values import form_of, text_of
from sparring.games.adapters.sources import game_error

_MOVES_SHOWN = 60


@dataclass
class RandomGame:
    """One game that can say how to repeat it. The order of `legal_moves` plays no part."""

    rules: Rules
    seed: int
    played: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rng = random.Random(f"moves {self.seed}")
        with self.blamed():
            self.game = self.rules.new_game(self.seed)

    def legal(self) -> dict[str, Any]:
        """Return the legal moves by their texts, or none if the game is over."""
        if scores_of(self.game, self.rules.seats) is not None:
            return {}
        mover_of(self.game, self.rules.seats)
        moves = moves_of(self.game)
        for move in (move for move in moves if form_of(move) is None):
            raise GameError(
                f"The move {brief(move)} is not plain data. Use numbers, strings, tuples, enums "
                "or frozen dataclasses."
            )
        return dict(zip(map(text_of, moves), moves, strict=True))

    def pick(self, legal: dict[str, Any]) -> Any:
        return legal[self._rng.choice(sorted(legal))]

    def play(self, move: Any) -> None:
        self.played.append(move)
        self.game.play(move)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        with situated(self._how_to_repeat):
            try:
                yield
            except USER_FAULTS as error:
                raise game_error(error, "in random play") from error

    def _how_to_repeat(self) -> str:
        start = f"To repeat it, make the game with random.Random({self.seed})"
        if len(self.played) > _MOVES_SHOWN:
            return f"{start}. It took {len(self.played):,} moves, ending {self.played[-8:]!r}."
        return f"{start}, and play {self.played!r}." if self.played else f"{start}."
