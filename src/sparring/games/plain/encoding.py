"""How a plain game's observations and moves become numbers. A policy keeps it as JSON text."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import chain
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.plain.grids import with_grids
from sparring.games.plain.inference import in_words, listed
from sparring.games.plain.layout import Box, Grid
from sparring.games.plain.moves import LegalMoves, MoveSlots, numbering_for
from sparring.games.plain.parts import Parts, size_of
from sparring.games.plain.sheet import Sheet
from sparring.games.plain.writers import Board, Inputs, writer_for
from sparring.games.protocol import Masks
from sparring.games.spaces import MoveParts, Observations

NO_MOVES = LegalMoves()
CARDS = "cards"  # the leaf


class Encoding:
    """Its leaves are each board, any `cards`, other `flags` and `numbers`, the `seat` and `slots`.

    After the boards of the observation come those that mark the cells which legal moves name.
    """

    def __init__(self, text: str) -> None:
        self.text, self.stored = text, json.loads(text)
        self.seats, self.moves = self.stored["seats"], numbering_for(self.stored)
        self._write = writer_for(self.stored["observation"], inputs := Inputs())
        self.parts = self.moves.parts if isinstance(self.moves, MoveSlots) else None
        self.grid = Grid.among(inputs.boards) if self.stored.get("has_grid") else None
        self._marked_by = self._add_legal_boards(self.parts, inputs) if self.parts else None
        self.size = inputs.size
        leaves: dict[str, tuple[Any, tuple[int, ...], Any]] = {}  # each's inputs, shape and type
        for number, (first, shape, has_numbers, _) in enumerate(inputs.boards, 1):
            name = f"board{number}" if len(inputs.boards) > 1 else "board"
            leaves[name] = slice(first, first + prod(shape)), shape, "f" if has_numbers else "B"
        self.cards = inputs.cards
        vectors = ("flags", inputs.flags, "B"), ("numbers", inputs.numbers, "f")
        for name, own, kind in (*vectors, (CARDS, inputs.cards, "f")):
            if own:
                leaves[name] = np.array(own), (len(own),), kind
        self._leaves = dict(sorted(leaves.items()))  # as those of a space are
        boxes: Any = {
            name: spaces.Box(
                0 if kind == "B" else -np.inf, 255 if kind == "B" else np.inf, shape, kind
            )
            for name, (_, shape, kind) in self._leaves.items()
        }
        if isinstance(self.moves, MoveSlots):
            slots = self.moves.actions, self.moves.parts.width
            boxes["slots"] = MoveParts(0, self.moves.parts.count - 1, slots, self.moves.dtype.type)
        self.space = spaces.Dict(boxes | {"seat": spaces.Discrete(self.seats)})

    def _add_legal_boards(self, parts: Parts, inputs: Inputs) -> np.ndarray:
        """Return the input that each part marks, or 0. They show a network what it may do."""
        marked = np.zeros(parts.count, np.int64)
        for role, first in zip(parts.roles, parts.firsts, strict=True):
            if role["type"] == "cell" and self.grid:
                box = Box(*role["box"])
                board = Board(inputs.take(size_of(role)), (*box[2:], 1), False, box[:2])
                inputs.boards.append(board)
                self.grid.boards.append(board)
                marked[first : first + size_of(role)] = board.places.ravel()
        return marked

    def __reduce__(self) -> tuple[Any, ...]:
        return encoding_from, (self.text,)

    def write(self, observation: Any, sheet: Sheet) -> None:
        self._write(observation, sheet)
        sheet.end_row()

    def batch(
        self,
        sheet: Sheet,
        seats: Sequence[int],
        legal: Sequence[LegalMoves],
        room: int | None = None,
    ) -> tuple[Observations, Masks]:
        """With `room`, the masks and slots have only that many actions."""
        inputs = sheet.rows(self.size)
        mask = np.zeros((len(legal), room or self.moves.actions), bool)
        rows = np.arange(len(legal)).repeat(list(map(len, legal)))
        slots = np.fromiter(chain.from_iterable(legal), np.int64, len(rows))
        mask[rows, slots] = True
        last = [np.array(seats, np.uint8)]
        if isinstance(self.moves, MoveSlots) and self._marked_by is not None:
            parts = np.frombuffer(b"".join([moves.parts for moves in legal]), self.moves.dtype)
            parts = parts.reshape(-1, self.moves.parts.width)
            last.append(np.zeros((*mask.shape, parts.shape[1]), parts.dtype))
            last[-1][rows, slots] = parts
            if self.grid:
                moves, places = (marked := self._marked_by[parts]).nonzero()
                inputs[rows[moves], marked[moves, places]] = 1
        leaves = zip(self.split(inputs), self._leaves.values(), strict=True)
        return (*(leaf.astype(kind) for leaf, (*_, kind) in leaves), *last), mask

    def split(self, rows: Any) -> list[Any]:
        """Cut rows of inputs into all the leaves but the seat and the slots."""
        return [
            rows[:, at].reshape(rows.shape[0], *shape) for at, shape, _ in self._leaves.values()
        ]

    def alone(self, observation: Any, seat: int, legal: LegalMoves) -> tuple[Observations, Masks]:
        """Return a batch of one."""
        self.write(observation, sheet := Sheet())
        return self.batch(sheet, [seat], [legal])

    def one(self, observation: Any, seat: int, legal: LegalMoves = NO_MOVES) -> dict[str, Any]:
        """Return an observation as its space has it."""
        leaves, _ = self.alone(observation, seat, legal)
        return {name: leaf[0] for name, leaf in zip(sorted(self.space), leaves, strict=True)}

    def with_grids(self, observation: Any) -> tuple[Any, bool]:
        """Return an observation with a `Grid` for each board, and whether it has any."""
        return with_grids(observation, self.stored["observation"], len(self.moves.known))

    def in_words(self) -> list[str]:
        lines = in_words(self.stored["observation"])
        if not self.parts:
            return [*lines, f"moves: {listed(self.moves.known)}"]
        if deck := self.parts.deck:
            lines.append(
                f"a deck: suits {listed([*deck.suits])}, and ranks {listed([*deck.ranks])}"
            )
        roles = self.parts.roles
        named = ["cells of the board"] if any(role["type"] == "cell" for role in roles) else []
        named += ["lines of the board"] if any(role["type"] == "line" for role in roles) else []
        named += ["parts of the observation"] if any("reads" in role for role in roles) else []
        named += ["cards"] if deck else []
        naming = f", which name {' and '.join(named)}" if named else ""
        room = f"with room for {self.moves.actions:,} in a position"
        return [*lines, f"moves: {listed(self.stored['examples'])}{naming}, {room}"]


@cache
def encoding_from(text: str) -> Encoding:
    return Encoding(text)
