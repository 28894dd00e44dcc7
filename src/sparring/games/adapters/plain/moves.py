"""Numbering a plain game's moves, also those that nobody has met yet."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from sparring.games.adapters.plain.values import checksum, text_of

MAX_KNOWN_MOVES = 8192
_FEWEST_SPARE = 4


class MoveTable:
    """Each known move has an action of its own. Any other gets a spare one, by a hash of its text.

    That depends on the position alone, so workers and resumed runs agree without being told.
    """

    def __init__(self, known: Sequence[str], actions: int) -> None:
        self.known, self.actions = known, actions
        self._by_text = {text: action for action, text in enumerate(known)}
        self._by_move: dict[Any, int] = {}  # the known ones that have come up, to save their texts

    def number(self, moves: list[Any]) -> dict[int, Any]:
        """Return the legal moves by their actions. Their order in the list plays no part."""
        try:
            return dict(zip(map(self._by_move.__getitem__, moves), moves, strict=True))
        except (KeyError, TypeError):
            return self._number_by_text(moves)

    def knows(self, move: Any) -> bool:
        return text_of(move) in self._by_text

    def _number_by_text(self, moves: list[Any]) -> dict[int, Any]:
        numbered, unknown = {}, {}
        for move in moves:
            if (action := self._by_text.get(text := text_of(move))) is None:
                unknown[text] = move
                continue
            numbered[action] = move
            with suppress(TypeError):  # it is a list
                self._by_move[move] = action
        first = len(self.known) % self.actions
        for text in sorted(unknown, key=checksum)[: self.actions - len(numbered)]:
            action = first + checksum(text) % (self.actions - first)
            while action in numbered:  # past the spare ones, it borrows that of an illegal move
                action = (action + 1) % self.actions
            numbered[action] = unknown[text]
        return numbered


def table_for(met: Counter[str], widest: int, declared: Iterable[Any] | None) -> MoveTable:
    """Make a table from how often each move was legal, and the most that were legal at once."""
    if declared is not None:
        known = dict.fromkeys([*sorted(map(text_of, declared), key=_in_order), *sorted(met)])
        return MoveTable(list(known), len(known))
    common = sorted(met, key=lambda text: (-met[text], text))[:MAX_KNOWN_MOVES]
    # The moves that were seldom met tell how many never were (Good 1953).
    rare = sum(count <= 2 for count in met.values())
    spare = max(_FEWEST_SPARE, len(common) // 8, min(2 * rare, MAX_KNOWN_MOVES // 2))
    return MoveTable(sorted(common, key=_in_order), max(len(common) + spare, widest * 3 // 2))


def _in_order(text: str) -> tuple[int, str]:
    return len(text), text
