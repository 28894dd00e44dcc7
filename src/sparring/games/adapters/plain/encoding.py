"""How a plain game's observations and moves become numbers. A policy keeps it as JSON text."""

import json
from collections.abc import Sequence
from functools import cache
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.games.adapters.plain.grids import with_grids
from sparring.games.adapters.plain.inference import in_words, listed
from sparring.games.adapters.plain.moves import MoveTable
from sparring.games.adapters.plain.sheet import Sheet
from sparring.games.adapters.plain.writers import Inputs, writer_for
from sparring.games.spaces import Observations


class Encoding:
    """Its leaves are each board, the `flags` and `numbers` of all else, and the `seat`."""

    def __init__(self, text: str) -> None:
        self.text, self._stored = text, json.loads(text)
        self.seats = self._stored["seats"]
        self.moves = MoveTable(self._stored["moves"], self._stored["actions"])
        self._write = writer_for(self._stored["observation"], inputs := Inputs())
        self.size = inputs.size
        parts: dict[str, tuple[Any, tuple[int, ...], Any]] = {}  # each one's inputs, shape and type
        for number, (first, shape, has_numbers) in enumerate(inputs.boards, 1):
            name = f"board{number}" if len(inputs.boards) > 1 else "board"
            parts[name] = slice(first, first + prod(shape)), shape, "f" if has_numbers else "B"
        for name, own, kind in (("flags", inputs.flags, "B"), ("numbers", inputs.numbers, "f")):
            if own:
                parts[name] = np.array(own), (len(own),), kind
        self._parts = dict(sorted(parts.items()))  # as the leaves of a space are
        boxes: Any = {
            name: spaces.Box(
                0 if kind == "B" else -np.inf, 255 if kind == "B" else np.inf, shape, kind
            )
            for name, (_, shape, kind) in self._parts.items()
        }
        self.space = spaces.Dict(boxes | {"seat": spaces.Discrete(self.seats)})

    def __reduce__(self) -> tuple[Any, ...]:
        return encoding_from, (self.text,)

    def write(self, observation: Any, sheet: Sheet) -> None:
        self._write(observation, sheet)
        sheet.end_row()

    def batch(self, sheet: Sheet, seats: Sequence[int]) -> Observations:
        parts = zip(self.split(sheet.rows(self.size)), self._parts.values(), strict=True)
        return *(part.astype(kind) for part, (*_, kind) in parts), np.array(seats, np.uint8)

    def split(self, rows: Any) -> list[Any]:
        """Cut rows of inputs into all the leaves but the seat."""
        return [rows[:, at].reshape(rows.shape[0], *shape) for at, shape, _ in self._parts.values()]

    def alone(self, observation: Any, seat: int) -> Observations:
        """Return a batch of one."""
        self.write(observation, sheet := Sheet())
        return self.batch(sheet, [seat])

    def one(self, observation: Any, seat: int) -> dict[str, Any]:
        """Return an observation as its space has it."""
        leaves = self.alone(observation, seat)
        return {name: leaf[0] for name, leaf in zip([*self._parts, "seat"], leaves, strict=True)}

    def with_grids(self, observation: Any) -> tuple[Any, bool]:
        """Return an observation with a `Grid` for each board, and whether it has any."""
        return with_grids(observation, self._stored["observation"], len(self.moves.known))

    def in_words(self) -> list[str]:
        known, spare = self.moves.known, self.moves.actions - len(self.moves.known)
        moves = f"moves: {listed(known)}" + f", and room for {spare:,} others" * bool(spare)
        return [*in_words(self._stored["observation"]), moves]


@cache
def encoding_from(text: str) -> Encoding:
    return Encoding(text)
