"""Giving each legal move of a position an action: a slot, which holds the move's parts."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from sparring.games.plain.parts import Parts
from sparring.games.plain.values import checksum, exact_text, is_constant, text_of
from sparring.runtime.errors import GameError

_NO_SLOT = -1
_MOST_REMEMBERED = 100_000  # some games have no end of different moves

Entry = tuple[int, int, str, bytes]
"""A move's own slot, the length of its text and that text (to sort by), and its parts."""


class LegalMoves(dict[int, Any]):
    """The game's own moves by their actions."""

    parts = b""  # a row for each, in the same order
    are_constant = True  # or else they may hold pieces of this game, and are no moves in a copy

    def action_of(self, move: Any) -> int | None:
        """Find a move, which may be from a copy, or be a plain tuple in place of a named one."""
        is_comparable = self.are_constant and is_constant(move)
        equal = [action for action in self if is_comparable and self[action] == move]
        for write in (exact_text, text_of):
            text = write(move)
            for action in (action for action in equal or self if write(self[action]) == text):
                return action
        return None


class MoveSlots:
    """The `known` moves always have the same slot. Any other takes the first that is free.

    That depends on the position alone, so workers and resumed runs agree without being told.
    """

    def __init__(
        self, known: Sequence[str], actions: int, parts: Parts, has_lookalikes: bool = False
    ) -> None:
        """Lookalikes are different moves that compare as equal, as two named tuples may."""
        self.known, self.actions, self.parts = known, actions, parts
        self.dtype, self._has_lookalikes = np.min_scalar_type(parts.count), has_lookalikes
        self._slot_by_text = {text: action for action, text in enumerate(known)}
        self._by_text: dict[str, Entry] = {}
        self._by_move: dict[Any, Entry] = {}  # of constant moves, to save writing their texts

    def number(self, moves: list[Any]) -> LegalMoves:
        """Return the legal moves by their actions. Their order in the list plays no part."""
        try:
            entries, are_constant = list(map(self._by_move.__getitem__, moves)), True
        except (KeyError, TypeError):
            found = list(map(self._remembered, moves))
            entries, are_constant = [entry for entry, _ in found], all(x for _, x in found)
        slots, _, _, rows = zip(*entries, strict=True)
        legal = LegalMoves(zip(slots, moves, strict=True))
        if _NO_SLOT in legal or len(legal) < len(moves):
            if len(by_entry := dict(zip(entries, moves, strict=True))) < len(moves):
                by_entry = {self._entry(move): move for move in moves}  # they may be lookalikes
            legal = self._in_free_slots(by_entry)
        else:
            legal.parts = b"".join(rows)
        legal.are_constant = are_constant
        return legal

    def knows(self, move: Any) -> bool:
        return self.parts.knows(move)

    def _in_free_slots(self, moves: dict[Entry, Any]) -> LegalMoves:
        if len(moves) > self.actions:
            raise GameError(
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

    def _remembered(self, move: Any) -> tuple[Entry, bool]:
        """Return a move's entry, and whether the move is constant."""
        with suppress(KeyError, TypeError):
            return self._by_move[move], True
        entry, is_fixed = self._entry(move), is_constant(move)
        if is_fixed and not self._has_lookalikes:
            self._by_move[move] = entry
        return entry, is_fixed

    def _entry(self, move: Any) -> Entry:
        if entry := self._by_text.get(text := exact_text(move)):
            return entry
        if len(self._by_text) >= _MOST_REMEMBERED:
            self._by_text, self._by_move = {}, {}
        row = np.array(self.parts.row(move), self.dtype).tobytes()
        entry = self._by_text[text] = self._slot_by_text.get(text, _NO_SLOT), len(text), text, row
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

    def knows(self, move: Any) -> bool:
        return text_of(move) in self._by_text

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
        parts, has_lookalikes = Parts(stored["parts"]), stored.get("has_lookalikes", False)
        return MoveSlots(stored["moves"], stored["actions"], parts, has_lookalikes)
    return MoveTable(stored["moves"], stored["actions"])
