"""What is certain of a position's moves, in a game that hides nothing and is played to win."""

import numpy as np
from jaxtyping import Float64

from sparring.games.protocol import LONGEST_PLAYOUT, Roots, random_legal

_MOST_MICROSECONDS, _PROBES = 3e6, 32

Returns = Float64[np.ndarray, "*any seats"]


def shares_of(returns: Returns) -> Returns:
    """Return each seat's share of the win."""
    is_best = returns == returns.max(axis=-1, keepdims=True)
    return is_best / is_best.sum(axis=-1, keepdims=True)


def settled_moves(root: Roots, so_far: Returns) -> dict[int, float]:
    """Return the mover's share of the win after each move that ends the game, or lets a rival win.

    A search may overlook one reply among many. `so_far` is what each seat has been paid.
    """
    simulator, mover, legal = root.simulator, root.player[0], np.flatnonzero(root.mask[0])
    slots, settled = 1 + np.arange(len(legal)), {}
    simulator.load(root.positions, np.zeros(1, np.int64), 1 + len(legal) + root.mask.shape[1], 0)
    steps = simulator.step(0 * slots, legal, slots).of(slots - 1)  # a copy
    looks_on = steps.mask.sum() * simulator.microseconds <= _MOST_MICROSECONDS
    for row in np.flatnonzero(~steps.is_chance):
        replies, rival = np.flatnonzero(steps.mask[row]), steps.player[row]
        returns = so_far + steps.reward[row, : len(so_far)]
        if not len(replies):
            settled[int(legal[row])] = float(shares_of(returns)[mover])
        elif rival != mover and looks_on:
            spare = 1 + len(legal) + np.arange(len(replies))
            ends = simulator.step(np.full(len(replies), slots[row]), replies, spare)
            is_sure_end = ~ends.mask.any(axis=-1) & ~ends.is_chance
            if (shares_of(returns + ends.reward[is_sure_end, : len(so_far)])[:, rival] == 1).any():
                settled[int(legal[row])] = 0.0
    simulator.unload()
    return settled


def pays_only_the_win(root: Roots, rng: np.random.Generator) -> bool:
    """Return whether random games from here pay nothing but 1 for a win, and 0 for a draw."""
    simulator, slots = root.simulator, np.arange(_PROBES)
    copies, seats = root.of(0 * slots), simulator.spec.seats
    simulator.load(copies.positions, slots, _PROBES, int(rng.integers(2**63)))
    mask = copies.mask
    for _ in range(LONGEST_PLAYOUT):
        steps = simulator.step(slots, random_legal(rng, mask), slots)
        if not np.allclose(steps.reward, (seats * shares_of(steps.reward) - 1) / (seats - 1)):
            return False
        if steps.reward[is_live := steps.mask.any(axis=-1)].any():
            return False
        if not len(slots := slots[is_live]):
            break
        mask = steps.mask[is_live]
    return True
