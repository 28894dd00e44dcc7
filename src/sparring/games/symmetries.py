"""Finding the ways to turn or mirror a game's boards that leave its rules as they are.

Random games are played in pairs. For each move in one, the twin needs a move that leads to the
turned position, with the same reward. That finds how the actions are renumbered, and tests it too.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Int64

from sparring.games.protocol import Games, GameSpec, Indices, Masks, Roots, Steps, random_legal
from sparring.games.spaces import Observations
from sparring.runtime.seeds import episode_seeds, stream

_PAIRS, _LONGEST_GAME, _MOST_TRIALS = 64, 128, 200_000
_UNKNOWN = -1

Places = tuple[Int64[np.ndarray, " elements"], ...]
"""For each element of each turned leaf, flattened, where it comes from."""


class Symmetry(NamedTuple):
    places: Places
    actions: Int64[np.ndarray, " actions"]  # what each becomes. No two become the same.
    is_known: Bool[np.ndarray, " actions"]  # the others were seldom legal, and are only guessed
    # Where there are slots, the last leaf has no `places`. Its moves stay, and their parts change.
    parts: Int64[np.ndarray, " parts"] | None = None

    def seen(self, leaves: Observations) -> Observations:
        """Turn observations, which may have any axes in front."""
        if self.parts is None:
            return turned(leaves, self.places)
        return *turned(leaves[:-1], self.places), self.parts.astype(leaves[-1].dtype)[leaves[-1]]

    def then(self, other: Self) -> "Symmetry":
        places = tuple(ours[theirs] for ours, theirs in zip(self.places, other.places, strict=True))
        is_known = self.is_known & other.is_known[self.actions]
        return Symmetry(places, other.actions[self.actions], is_known)


def turned(leaves: Observations, places: Places) -> Observations:
    """Turn observations, which may have any axes in front."""
    pairs = zip(leaves, places, strict=True)
    return tuple(x.reshape(-1, len(own)).take(own, axis=1).reshape(x.shape) for x, own in pairs)


def find_symmetries(games: Games, boards: Mapping[int, tuple[int, int]]) -> list[Symmetry]:
    """Return all but the identity. It resets the games. A game with luck has none.

    `boards` has the axes of the rows and columns of some leaves, by their numbers.
    """
    games.reset(games.everyone, episode_seeds(stream(0, "symmetries"), games.count))
    starts, *others = games.roots(np.arange(_PAIRS) % games.count)
    seen, (identity, *candidates) = games.turn.observation, _turns_and_mirrors(games.spec, boards)
    found: dict[bytes, Symmetry] = {}
    for places in () if others else candidates:
        if _key(places) in found or not all(map(np.array_equal, turned(seen, places), seen)):
            continue
        symmetry = _Pairs(starts, places).symmetry()
        starts.simulator.unload()
        # Whatever follows from those that are found needs no test.
        waiting = [symmetry] if symmetry else []
        while waiting:
            if (key := _key((new := waiting.pop(0)).places)) not in (*found, _key(identity)):
                found[key] = new
                waiting += [new.then(each) for each in found.values()]
                waiting += [each.then(new) for each in found.values()]
    return list(found.values())


def compass_symmetries(spec: GameSpec, compass: Sequence[tuple[int, int]]) -> list[Symmetry]:
    """Return all but the identity, for a view centred on a player whose actions are these steps."""
    (view,) = spec.leaves
    cells = np.arange(prod(view.shape)).reshape(view.shape)[..., 0]
    reached = [cells[len(cells) // 2 + down, len(cells) // 2 + across] for down, across in compass]
    found = []
    for places in list(_turns_and_mirrors(spec, {0: (0, 1)}))[1:]:
        sources = [reached.index(cell) for cell in places[0][reached]]
        found.append(Symmetry(places, np.argsort(sources), np.ones(len(compass), bool)))
    return found


def _key(places: Places) -> bytes:
    return np.concatenate(places).tobytes()


def _turns_and_mirrors(spec: GameSpec, boards: Mapping[int, tuple[int, int]]) -> Iterator[Places]:
    """Yield the identity first."""
    shapes = [leaf.shape for leaf in spec.leaves]
    are_square = all(shapes[n][rows] == shapes[n][columns] for n, (rows, columns) in boards.items())
    for is_transposed, flipped in product(range(1 + are_square), ([], [1], [0], [0, 1])):
        places = [np.arange(prod(shape)).reshape(shape) for shape in shapes]
        for number, axes in boards.items():
            own = places[number].swapaxes(*axes) if is_transposed else places[number]
            places[number] = np.flip(own, tuple(axes[n] for n in flipped))
        yield tuple(own.ravel() for own in places)


class _Pairs:
    """The games have the first slots, their twins the next, and moves are tried in the last."""

    def __init__(self, starts: Roots, places: Places) -> None:
        self._simulator, self._places, self._first_mask = starts.simulator, places, starts.mask
        self._simulator.load(starts.positions, np.arange(_PAIRS), 3 * _PAIRS, 0)
        self._actions, self._trials = np.full(starts.mask.shape[1], _UNKNOWN), 0

    def symmetry(self) -> Symmetry | None:
        rng, masks = stream(0, "symmetries"), [(self._first_mask, self._first_mask)]
        slots = twins = np.arange(_PAIRS)  # a start is its own twin
        for _ in range(_LONGEST_GAME):
            mask, twin_mask = masks[-1]
            actions = random_legal(rng, mask)
            # Not in place, as at the start the twins are still to be copied from these slots.
            steps = self._simulator.step(slots, actions, slots + 2 * _PAIRS)
            if steps.is_chance.any():
                return None
            wanted = _outcomes(steps._replace(observation=turned(steps.observation, self._places)))
            not_done = np.any(steps.mask, axis=-1)
            jobs = zip(twins.tolist(), twin_mask, actions, wanted, not_done, strict=True)
            answers = np.array([self._answer(*job) for job in jobs])
            if _UNKNOWN in answers:
                return None
            steps = self._simulator.step(twins, answers, slots + _PAIRS)
            if _outcomes(steps) != wanted:
                return None
            twin_mask = steps.mask[not_done]
            masks.append((self._simulator.step(slots, actions, slots).mask[not_done], twin_mask))
            if not len(slots := slots[not_done]):
                break
            twins = slots + _PAIRS
        return self._completed(*map(np.concatenate, zip(*masks, strict=True)))

    def _answer(
        self, twin: int, legal: np.ndarray, action: int, wanted: bytes, not_done: bool
    ) -> int:
        """Return the twin's move for an action, and remember it if no other would do."""
        if (known := self._actions[action]) != _UNKNOWN:
            return known if legal[known] else _UNKNOWN
        free = np.setdiff1d(np.flatnonzero(legal), self._actions)
        self._trials += len(free)
        fitting: list[int] = []
        for first in range(0, len(free) * (self._trials < _MOST_TRIALS), _PAIRS):
            tried = free[first : first + _PAIRS]
            spare: Indices = 2 * _PAIRS + np.arange(len(tried))
            outcomes = _outcomes(self._simulator.step(np.full_like(tried, twin), tried, spare))
            fitting += [x for x, outcome in zip(tried, outcomes, strict=True) if outcome == wanted]
        if len(fitting) == 1 and not_done:  # an ending shows no board to tell moves apart by
            self._actions[action] = fitting[0]
        return fitting[0] if fitting else _UNKNOWN

    def _completed(self, mask: Masks, twin_mask: Masks) -> Symmetry | None:
        """Pair the actions that were not played by where they were legal, and test all that way."""
        ours, theirs = ([*map(bytes, np.packbits(x, axis=0).T)] for x in (mask, twin_mask))
        actions, taken = self._actions, set(self._actions.tolist())
        free: dict[bytes, list[int]] = {}
        for action in set(range(len(actions))) - taken:
            free.setdefault(theirs[action], []).append(action)
        is_known = actions != _UNKNOWN
        unpaired = np.flatnonzero(~is_known).tolist()
        is_known[unpaired] = [len(free.get(ours[action], ())) == 1 for action in unpaired]
        is_known &= mask.any(axis=0)
        for action in unpaired:
            if not (alike := free.get(ours[action])):
                return None
            actions[action] = alike.pop()
        is_sound = np.array_equal(mask, twin_mask[:, actions])
        return Symmetry(self._places, actions, is_known) if is_sound else None


def _outcomes(steps: Steps) -> list[bytes]:
    """Return all that shows of each step but its mask. Of an ending, that is only the reward."""
    shown, not_done = (steps.player, *steps.observation), np.any(steps.mask, axis=-1)
    return [
        b"".join((x[row] + 0).tobytes() for x in (steps.reward, *shown * int(is_live)))
        for row, is_live in enumerate(not_done)
    ]
