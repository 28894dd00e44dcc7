"""Playing positions to their ends, once for each of several first moves in the same redeal."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int64

from sparring.games.protocol import (
    LONGEST_PLAYOUT,
    Actions,
    Indices,
    Masks,
    Roots,
    Simulator,
    best_legal,
)
from sparring.learning.experience.frames import Stacks, StreamMemory
from sparring.learning.exploration import Logits
from sparring.runtime.memory import collector_paused
from sparring.search.beliefs import drawn_by_weight, log_likelihoods

PLAYOUTS_AT_ONCE = 1024
_MOVES_BEFORE_A_VALUE = 6  # then the searcher's next turn ends a playout, if there are values
_CANDIDATES_A_DEAL = 4

Candidates = Int64[np.ndarray, "roots moves"]


class Playing(NamedTuple):
    """How every seat plays in the playouts."""

    logits: Callable[[Stacks, Masks], Logits]
    mixes: bool  # it draws its moves
    discount: float
    values: Callable[[Stacks, Masks], np.ndarray] | None = None  # the mover's, to end a playout by
    sharpness: float = 1.0  # of its logits, beside those that it was trained with


class Trials(NamedTuple):
    """The first moves to try at some roots."""

    roots: Roots
    stacks: Stacks  # what their movers have seen
    moves: Candidates
    is_tried: Masks  # for each of `moves`


def play_out(
    trials: Trials, deals: int, playing: Playing | str | None, rng: np.random.Generator
) -> Float64[np.ndarray, "roots moves deals seats"]:
    """Return what each move brings each seat. `playing` may name a bot, or be None for random.

    Where playouts end by a value, only the searcher's returns are whole.
    """
    roots, width = trials.moves.shape
    of_root, size = np.arange(roots).repeat(deals), max(PLAYOUTS_AT_ONCE // width, 1)
    groups = (of_root[first : first + size] for first in range(0, len(of_root), size))
    returns = np.vstack([_play_group(trials, group, playing, rng) for group in groups])
    return returns.reshape(roots, deals, width, -1).swapaxes(1, 2)


def _play_group(
    trials: Trials, of_root: Indices, playing: Playing | str | None, rng: np.random.Generator
) -> Float64[np.ndarray, "deals moves seats"]:
    """Redeal each root named, and play out all its moves."""
    simulator, deals = trials.roots.simulator, len(of_root)
    returns = np.zeros((deals, trials.moves.shape[1], simulator.spec.seats))
    deal, column = np.nonzero(trials.is_tried[of_root])  # of each playout
    if not len(deal):
        return returns
    policy = playing if isinstance(playing, Playing) else None
    reads_the_table = policy and simulator.knows_the_past and trials.stacks[0].shape[1] == 1
    of_candidate = of_root.repeat(_CANDIDATES_A_DEAL if reads_the_table else 1)
    dealt = np.arange(len(of_candidate))
    root, slots = of_root[deal], len(dealt) + np.arange(len(deal))
    with collector_paused():  # it would look through every copy of the game, many times over
        positions, seed = trials.roots.of(of_candidate).positions, int(rng.integers(2**63))
        simulator.load(positions, dealt, len(dealt) + len(slots), seed)
        if policy and reads_the_table:
            weights = log_likelihoods(simulator.past(dealt), len(dealt), policy.logits)
            dealt = drawn_by_weight(weights, of_candidate, of_root, rng)
        first_moves = dealt[deal], trials.moves[root, column], slots
        if policy:
            returns[deal, column] = _by_policy(trials, root, deal, *first_moves, policy, rng)
        elif isinstance(playing, str):
            returns[deal, column] = _by_bot(simulator, playing, *first_moves)
        else:
            returns[deal, column] = _at_random(trials.roots, *first_moves, rng)
        simulator.unload()
    return returns


def _at_random(
    roots: Roots, deal: Indices, actions: Actions, slots: Indices, rng: np.random.Generator
) -> Float64[np.ndarray, "playouts seats"]:
    steps = roots.simulator.step(deal, actions, slots)
    returns = steps.reward.copy()
    if (not_done := steps.mask.any(axis=-1)).any():
        live = slots[not_done]
        returns[not_done] += roots.simulator.play_out(live, steps.mask[not_done], live, rng)
    return returns


def _by_bot(
    simulator: Simulator, bot: str, parents: Indices, actions: Actions, slots: Indices
) -> Float64[np.ndarray, "playouts seats"]:
    returns, live = np.zeros((len(slots), simulator.spec.seats)), np.arange(len(slots))
    for _ in range(LONGEST_PLAYOUT):
        steps = simulator.step(parents, actions, slots[live])
        returns[live] += steps.reward
        if not (not_done := steps.mask.any(axis=-1)).any():
            break
        parents = slots[live := live[not_done]]
        actions = simulator.bot_moves(bot, parents, steps.mask[not_done])
    return returns


def _by_policy(
    trials: Trials,
    root: Indices,
    deal: Indices,
    parents: Indices,
    actions: Actions,
    slots: Indices,
    playing: Playing,
    rng: np.random.Generator,
) -> Float64[np.ndarray, "playouts seats"]:
    (simulator, _, players, _), stacks = trials.roots, trials.stacks
    seats, live = simulator.spec.seats, np.arange(len(deal))
    returns = np.zeros((len(live), seats))
    seen = StreamMemory(simulator.spec, len(live) * seats, stacks[0].shape[1])
    seen.remember(live * seats + players[root], tuple(stack[root] for stack in stacks))
    for move in range(LONGEST_PLAYOUT):
        steps = simulator.step(parents, actions, slots[live])
        returns[live] += playing.discount**move * steps.reward
        if not (not_done := steps.mask.any(axis=-1)).any():
            break
        live, mask, movers = live[not_done], steps.mask[not_done], steps.player[not_done]
        stacks = seen.push(live * seats + movers, tuple(x[not_done] for x in steps.observation))
        ends = (movers == players[root[live]]) & (move + 1 >= _MOVES_BEFORE_A_VALUE)
        if playing.values and simulator.pays_as_in_training and ends.any():
            values = playing.values(tuple(stack[ends] for stack in stacks), mask[ends])
            returns[live[ends], movers[ends]] += playing.discount ** (move + 1) * values
            live, mask, stacks = live[~ends], mask[~ends], tuple(x[~ends] for x in stacks)
            if not len(live):
                break
        logits = playing.logits(stacks, mask)
        if playing.mixes:  # one draw for all the playouts of a redeal
            logits = logits + rng.gumbel(size=(deal[-1] + 1, mask.shape[1]))[deal[live]]
        parents, actions = slots[live], best_legal(logits, mask)
    return returns
