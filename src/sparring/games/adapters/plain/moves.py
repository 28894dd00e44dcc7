"""Giving each legal move of a position an action: a slot, which holds the move's parts."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from sparring.games.adapters.plain.parts import Parts
from sparring.games.adapters.plain.values import checksum, text_of

_NO_SLOT = -1
_MOST_REMEMBERED = 100_000  # some games have no end of different moves

Entry = tuple[int, int, str, bytes]
"""A move's own slot, the length of its text and that text (to sort by), and its parts."""


class TooManyMovesError(Exception):
    """A position has more legal moves than there are slots."""


class LegalMoves(dict[int, Any]):
    """The game's own moves by their actions."""

    parts = b""  # a row for each, in the same order

    def action_of(self, move: Any) -> int | None:
        text = text_of(move)
        likeliest_first = sorted(self, key=lambda action: type(self[action]) is not type(move))
        return next((action for action in likeliest_first if text_of(self[action]) == text), None)


class MoveSlots:
    """The `known` moves always have the same slot. Any other takes the first that is free.

    That depends on the position alone, so workers and resumed runs agree without being told.
    """

    def __init__(self, known: Sequence[str], actions: int, parts: Parts) -> None:
        self.known, self.actions, self.parts = known, actions, parts
        self.dtype = np.min_scalar_type(parts.count)
        self._by_text = {text: action for action, text in enumerate(known)}
        self._entries: dict[Any, Entry] = {}

    def number(self, moves: list[Any]) -> LegalMoves:
        """Return the legal moves by their actions. Their order in the list plays no part."""
        try:
            entries = list(map(self._entries.__getitem__, moves))
        except (KeyError, TypeError):
            entries = list(map(self._entry, moves))
        slots, _, _, rows = zip(*entries, strict=True)
        legal = LegalMoves(zip(slots, moves, strict=True))
        if _NO_SLOT in legal or len(legal) < len(moves):
            return self._in_free_slots(dict(zip(entries, moves, strict=True)))
        legal.parts = b"".join(rows)
        return legal

    def _in_free_slots(self, moves: dict[Entry, Any]) -> LegalMoves:
        if len(moves) > self.actions:
            raise TooManyMovesError(
                f"A position has {len(moves):,} legal moves, far more than random games showed, "
                f"and there is room for {self.actions:,}. Give the game's class `most_moves = N`, "
                "with the most that can be legal at once, and train it anew."
            )
        entries = sorted(moves)
        taken = [slot for slot, *_ in entries if slot != _NO_SLOT] if self.known else []
        idle = sorted(set(range(len(self.known))).difference(taken))
        free = chain(range(len(self.known), self.actions), idle)
        slots = [next(free) if entry[0] == _NO_SLOT else entry[0] for entry in entries]
        legal = LegalMoves(zip(slots, map(moves.__getitem__, entries), strict=True))
        legal.parts = b"".join([entry[-1] for entry in entries])
        return legal

    def _entry(self, move: Any) -> Entry:
        with suppress(KeyError, TypeError):
            return self._entries[move]
        text, row = text_of(move), np.array(self.parts.row(move), self.dtype)
        entry = self._by_text.get(text, _NO_SLOT), len(text), text, row.tobytes()
        if len(self._entries) >= _MOST_REMEMBERED:
            self._entries = {}
        with suppress(TypeError):  # it is a list
            self._entries[move] = entry
        return entry


class MoveTable:
    """For a stored encoding without parts, whose network has an output for each action.

    A move that is not `known` gets a spare action by a hash of its text, while there are any.
    """

    def __init__(self, known: Sequence[str], actions: int) -> None:
        self.known, self.actions = known, actions
        self._by_text = {text: action for action, text in enumerate(known)}
        self._by_move: dict[Any, int] = {}  # the known ones that have come up, to save their texts

    def number(self, moves: list[Any]) -> LegalMoves:
        try:
            return LegalMoves(zip(map(self._by_move.__getitem__, moves), moves, strict=True))
        except (KeyError, TypeError):
            return self._number_by_text(moves)

    def _number_by_text(self, moves: list[Any]) -> LegalMoves:
        numbered, unknown = LegalMoves(), {}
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


def numbering_for(stored: dict[str, Any]) -> MoveSlots | MoveTable:
    """Make what numbers the moves of a stored encoding."""
    if "parts" in stored:
        return MoveSlots(stored["moves"], stored["actions"], Parts(stored["parts"]))
    return MoveTable(stored["moves"], stored["actions"])
