"""What the simulators of outside games share: each slot holds a Python object."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np

from sparring.games.adapters.sources import game_error
from sparring.games.protocol import Actions, Indices, Masks, Simulator, Steps
from sparring.usercode.code import USER_FAULTS


class ObjectSimulator(Simulator):
    def load(self, positions: Sequence[Any], slots: Indices, capacity: int, seed: int) -> None:
        self._slots: list[Any] = [None] * capacity
        copies = self._safely(self._copies_of, positions, seed)
        for slot, position in zip(slots.tolist(), copies, strict=True):
            self._slots[slot] = position

    def unload(self) -> None:
        self._slots = []

    def step(self, parents: Indices, actions: Actions, children: Indices) -> Steps:
        positions = [self._slots[parent] for parent in parents.tolist()]
        in_place = np.array_equal(parents, children)  # as in a playout
        reached, steps = self._safely(self._after, positions, actions.tolist(), in_place)
        for child, position in zip(children.tolist(), reached, strict=True):
            self._slots[child] = position
        return steps

    @abstractmethod
    def _copies_of(self, positions: Sequence[Any], seed: int) -> list[Any]:
        """Return what the slots are to hold. From here on, all luck comes from the seed."""

    @abstractmethod
    def _after(
        self, positions: list[Any], actions: list[int], in_place: bool
    ) -> tuple[list[Any], Steps]:
        """Play a move in a copy of each position, which `in_place` may be the position itself."""

    def _safely(self, work: Any, *arguments: Any) -> Any:
        with self.guard:
            try:
                return work(*arguments)
            except USER_FAULTS as error:
                raise game_error(error, "in a search") from error


def mask_of(legal: Sequence[Collection[int]], actions: int) -> Masks:
    mask, counts = np.zeros((len(legal), actions), bool), list(map(len, legal))
    columns = np.fromiter(chain.from_iterable(legal), np.int64, sum(counts))
    mask[np.arange(len(legal)).repeat(counts), columns] = True
    return mask
