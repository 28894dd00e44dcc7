"""A whole game in sequence form (von Stengel 1996), which is all that a solver needs of it.

A decision is all that one seat has seen at its turns and done so far. A sequence is a decision
with one of its actions. The first sequences are empty, one for each seat.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float64, Int32

from sparring.games.protocol import Masks
from sparring.games.spaces import Observations
from sparring.games.tree_size import MAX_POSITIONS, luck_for
from sparring.games.walker import LONGEST_WALK, START, Look, Walker
from sparring.runtime.errors import SparringError

_MOST_POSITIONS, _MOST_VIEW_BYTES = 4 * MAX_POSITIONS, 1_000_000_000


class GameTree(NamedTuple):
    """Decisions are in order of seat and then of depth, and sequences in that of decisions."""

    observations: Observations  # of each view: what a mover is shown
    masks: Masks
    view: Int32[np.ndarray, " decisions"]
    seat: Int32[np.ndarray, " decisions"]
    depth: Int32[np.ndarray, " decisions"]  # the seat's earlier moves
    parent: Int32[np.ndarray, " decisions"]  # the sequence that led to it
    decision: Int32[np.ndarray, " sequences"]  # -1 for the empty ones
    action: Int32[np.ndarray, " sequences"]
    ends: Int32[np.ndarray, "ends seats"]  # each seat's last sequence
    chance: Float64[np.ndarray, " ends"]  # that luck allows it
    returns: Float64[np.ndarray, "ends seats"]  # times that chance


def unfold(walker: Walker, seeds: Iterable[int] = (), by_views: bool = True) -> GameTree:
    """Write out a game with all its luck, or with the deals of some `seeds`.

    `by_views` lets a seat know only what a policy is shown, and not all that the game tells it.
    """
    unfolding, seeds = _Unfolding(walker, by_views), list(seeds)
    empty = tuple(range(walker.spec.seats))
    for seed in seeds:
        unfolding.visit(walker.sample(*START, seed)[1], 1 / len(seeds), empty, seed, 0)
    for chance, position in () if seeds else walker.outcomes(*START):
        unfolding.visit(position, chance, empty, None, 0)
    return unfolding.tree()


class _Unfolding:
    def __init__(self, walker: Walker, by_views: bool) -> None:
        self._walker, self._by_views, self._seats = walker, by_views, walker.spec.seats
        self._views: dict[bytes, int] = {}  # by their arrays
        self._shown: list[tuple[np.ndarray, ...]] = []
        self._view_by_known: dict[Hashable, int] = {}
        self._firsts: dict[Hashable, int] = {}  # each decision's first sequence
        self._decisions: list[tuple[int, int, int, int]] = []  # view, seat, depth and parent
        self._sequences = [(-1, -1)] * self._seats  # decision and action
        self._ends: dict[tuple[int, ...], list[float]] = {}  # the chance, and then the returns
        self._positions = 0

    def visit(
        self, position: Any, chance: float, past: tuple[int, ...], seed: int | None, moves: int
    ) -> None:
        self._positions += 1
        if self._positions > _MOST_POSITIONS or moves > LONGEST_WALK:
            raise _too_large()
        if not (look := self._walker.look(position)).actions:
            sums = self._ends.setdefault(past, [0.0] * (1 + self._seats))
            for column, number in enumerate((1, *look.returns)):
                sums[column] += chance * number
            return
        before, after = past[: look.player], past[look.player + 1 :]
        first = self._first_sequence(position, look, past[look.player])
        for sequence, action in enumerate(look.actions, first):
            for prob, child in self._outcomes(position, action, seed, moves):
                self.visit(child, chance * prob, (*before, sequence, *after), seed, moves + 1)

    def _outcomes(
        self, position: Any, action: int, seed: int | None, moves: int
    ) -> Iterator[tuple[float, Any]] | list[tuple[float, Any]]:
        if seed is None:
            return self._walker.outcomes(position, action)
        return [(1.0, self._walker.sample(position, action, luck_for(seed, moves))[1])]

    def _first_sequence(self, position: Any, look: Look, parent: int) -> int:
        if (view := self._view_by_known.get(known := (look.player, look.known))) is None:
            view = self._view_by_known[known] = self._view_of(position)
        key = parent, view if self._by_views else known
        if (first := self._firsts.get(key)) is None:
            first = self._firsts[key] = len(self._sequences)
            earlier = self._sequences[parent][0]
            depth = 0 if earlier < 0 else self._decisions[earlier][2] + 1
            self._sequences += [(len(self._decisions), action) for action in look.actions]
            self._decisions.append((view, look.player, depth, parent))
        return first

    def _view_of(self, position: Any) -> int:
        seen, mask = self._walker.view(position)
        leaves = zip(self._walker.spec.leaves, seen, strict=True)
        # Adding 0 makes -0.0 the same as 0.0, as it is to whoever compares them.
        key = b"".join(
            [*((x + 0).tobytes() for leaf, x in leaves if not leaf.is_slots), bytes(mask)]
        )
        if (view := self._views.setdefault(key, len(self._views))) == len(self._shown):
            self._shown.append((*seen, mask[None]))
            if view * sum(array.nbytes for array in self._shown[0]) > _MOST_VIEW_BYTES:
                raise _too_large()
        return view

    def tree(self) -> GameTree:
        *observations, masks = map(np.concatenate, zip(*self._shown, strict=True))
        decisions, sequences = (np.array(x, np.int32) for x in (self._decisions, self._sequences))
        order = np.lexsort((decisions[:, 2], decisions[:, 1]))
        owners = np.append(np.argsort(order), -1)[sequences[:, 0]].astype(np.int32)
        in_order = np.argsort(owners, kind="stable")
        renamed = np.argsort(in_order).astype(np.int32)
        view, seat, depth, parent = decisions[order].T.copy()
        sums = np.array(list(self._ends.values()))
        by_sequence = owners[in_order], sequences[in_order, 1]
        by_end = renamed[np.array(list(self._ends))], sums[:, 0].copy(), sums[:, 1:].copy()
        by_decision = view, seat, depth, renamed[parent]
        return GameTree(tuple(observations), masks, *by_decision, *by_sequence, *by_end)


def _too_large() -> SparringError:
    return SparringError(
        f"The game does not fit in a table: the limits are {_MOST_POSITIONS:,} positions, "
        f"{LONGEST_WALK} moves in a game and 1 GB of observations. To train it, add agent.kind=mmd."
    )
