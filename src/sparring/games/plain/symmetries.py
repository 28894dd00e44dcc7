"""Finding the ways to turn or mirror a plain game's board that leave its rules as they are.

The parts of a move say what it becomes. So random games are played beside turned twins, and every
position, list of legal moves and result of a twin has to be the turned one of its game.
"""

import numpy as np

from sparring.games.plain.encoding import encoding_from
from sparring.games.plain.layout import TURNINGS
from sparring.games.protocol import Games, Roots, random_legal
from sparring.games.spaces import Observations
from sparring.games.symmetries import Symmetry
from sparring.runtime.seeds import episode_seeds, stream

_PAIRS, _LONGEST_GAME = 16, 100


def symmetries_by_parts(games: Games) -> list[Symmetry]:
    """Return all but the identity. It resets the games. A game with luck has none."""
    encoding, actions = encoding_from(games.spec.encoding), games.spec.actions
    if not (encoding.grid and encoding.parts):
        return []
    games.reset(games.everyone, episode_seeds(stream(0, "symmetries"), games.count))
    tables = np.arange(_PAIRS) % games.count
    (starts,), seen = games.roots(tables), tuple(x[tables] for x in games.turn.observation)
    firsts = [leaf.min() for leaf in encoding.split(np.arange(encoding.size)[None])]
    found = []
    for turning in (each for each in TURNINGS[1:] if each.fits(encoding.grid, encoding.parts)):
        sources = encoding.split(turning.inputs(encoding.grid, encoding.size)[None])
        # Only boards change, and their inputs lie side by side.
        places = [
            own.ravel() - first if own.ndim > 2 else np.arange(own.size)
            for own, first in zip(sources, firsts, strict=True)
        ]
        unmoved = np.arange(actions), np.ones(actions, bool)
        symmetry = Symmetry((*places, np.arange(1)), *unmoved, turning.parts(encoding.parts))
        found += [symmetry] if _holds(symmetry, starts, seen) else []
        starts.simulator.unload()
    return found


def _holds(symmetry: Symmetry, starts: Roots, seen: Observations) -> bool:
    simulator, rng, mask = starts.simulator, stream(0, "symmetries"), starts.mask
    simulator.load([*starts.positions] * 2, np.arange(2 * _PAIRS), 2 * _PAIRS, 0)
    live, twin_seen = np.arange(_PAIRS), seen  # a start is its own twin
    for _ in range(_LONGEST_GAME):
        *wanted, wanted_slots = symmetry.seen(seen)
        if not all(map(np.array_equal, wanted, twin_seen)):
            return False
        actions, answers = random_legal(rng, mask), []
        for action, ours, theirs in zip(actions, wanted_slots, twin_seen[-1], strict=True):
            own, twins = _moves_in(ours), _moves_in(theirs)
            if sorted(own.values()) != sorted(twins.values()):
                return False
            answers.append(next(slot for slot, move in twins.items() if move == own[action]))
        steps = simulator.step(live, actions, live)
        twin = simulator.step(live + _PAIRS, np.array(answers), live + _PAIRS)
        not_done = steps.mask.any(axis=-1)
        ends_alike = np.array_equal(not_done, twin.mask.any(axis=-1))
        if steps.is_chance.any() or not (ends_alike and np.array_equal(steps.reward, twin.reward)):
            return False
        if not len(live := live[not_done]):
            break
        seen, twin_seen = (tuple(x[not_done] for x in own.observation) for own in (steps, twin))
        mask = steps.mask[not_done]
    return True


def _moves_in(slots: np.ndarray) -> dict[int, bytes]:
    """Return the parts in each slot that is taken, in an order that a turning cannot change."""
    taken = np.flatnonzero(slots[:, 0])
    return dict(zip(taken.tolist(), map(bytes, np.sort(slots[taken])), strict=True))
