"""Seeded random games of a plain game, and the encoding that they suggest."""

import json
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from sparring.base.code import USER_FAULTS
from sparring.base.errors import GameError, brief, situated
from sparring.base.watchdog import Watchdog
from sparring.games.adapters.copying import Copier
from sparring.games.adapters.plain.encoding import Encoding, encoding_from
from sparring.games.adapters.plain.inference import schema_of
from sparring.games.adapters.plain.moves import table_for
from sparring.games.adapters.plain.rules import Rules, mover_of, moves_of, scores_of
from sparring.games.adapters.plain.values import form_of, text_of
from sparring.games.adapters.sources import game_error

_GAMES, _MOVES, _LONGEST_GAME = 200, 4000, 500
_COUNTED_MOVES, _MOVES_SHOWN = 40, 60

_inferred: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()  # by class and options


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


def encoding_for(rules: Rules, stored: str, timeout: float | None) -> Encoding:
    """Return a policy's `stored` encoding if it fits the game, or without one infer it."""
    if stored:
        encoding, start = encoding_from(stored), RandomGame(rules, 0)
        with start.blamed():
            legal = start.legal().values()
        if encoding.seats != rules.seats or not any(map(encoding.moves.knows, legal)):
            raise GameError(
                f"The policy was made for another game, with {encoding.seats} players and these "
                f"{encoding.in_words()[-1]}."
            )
        return encoding
    known = _inferred.setdefault(rules.make, {})
    if (options := repr(rules.options)) not in known:
        with closing(Watchdog(timeout)) as watchdog:
            known[options] = _infer(rules, watchdog)
    return encoding_from(known[options])


def _infer(rules: Rules, watchdog: Watchdog) -> str:
    seen: list[Any] = []
    met, widest, copier = Counter[str](), 0, Copier(0)
    for seed in range(_GAMES):
        played = RandomGame(rules, seed)
        with played.blamed():
            for _ in range(_LONGEST_GAME):
                with watchdog:
                    if not (legal := played.legal()):
                        break
                    # A copy, as it may well be the game's own list.
                    seen.append(copier.copy(played.game.observe(played.game.player)))
                    met.update(legal.keys())
                    widest = max(widest, len(legal))
                    played.play(played.pick(legal))
            if not played.played:
                raise GameError("The game is over before its first move: scores() is not None.")
        if len(seen) >= _MOVES:
            break
    first = RandomGame(rules, 0)
    with first.blamed():
        moves = table_for(met, widest, getattr(first.game, "all_moves", lambda: None)())
    stored = {"seats": rules.seats, "observation": schema_of(seen)}
    return json.dumps(stored | {"moves": moves.known, "actions": moves.actions})


def lines_per_move(rules: Rules) -> int:
    """Count the lines of Python that a move runs: its cost, and the same on any machine."""
    played = RandomGame(rules, 0)
    lines, game, earlier = 0, played.game, sys.gettrace()

    def count(*_: Any) -> Callable[..., Any]:
        nonlocal lines
        lines += 1
        return count

    while len(played.played) < _COUNTED_MOVES and (legal := played.legal()):
        move = played.pick(legal)
        sys.settrace(count)
        try:
            list(game.legal_moves())
            game.observe(game.player)
            played.play(move)
            game.scores()
        finally:
            sys.settrace(earlier)
    return lines // len(played.played)
