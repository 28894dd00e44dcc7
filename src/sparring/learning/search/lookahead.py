"""Search where something is hidden: try each likely move in many redeals, and play each one out.

A tree would let every seat plan with all the cards of a redeal. Here each plays by the policy, from
its own observation. All the moves are tried in the same redeals, and the worse half is dropped
after each phase (Karnin, Koren and Somekh 2013).
"""

import time
from collections.abc import Callable
from math import ceil, inf, log2
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float64, Int64

from sparring.base.memory import collector_paused
from sparring.games.protocol import LONGEST_PLAYOUT, Actions, Indices, Masks, Roots, best_legal
from sparring.learning.experience.frames import FrameMemory, Stacks
from sparring.learning.exploration import Logits

MOST_MOVES = 8
_FEWEST_DEALS = 4  # in a phase, which limits the moves that a short search tries
_PLAYOUTS_AT_ONCE, _TIMED_PLAYOUTS_AT_ONCE = 1024, 32
# The policy's error in judging a move, as a share of the spread of playouts. It sets how many
# playouts outweigh the policy's own opinion.
_DOUBT = 0.15

Candidates = Int64[np.ndarray, "roots moves"]
Returns = Float64[np.ndarray, "roots moves deals"]


class Playing(NamedTuple):
    """How every seat plays in the playouts."""

    logits: Callable[[Stacks, Masks], Logits]
    mixes: bool  # it draws its moves
    discount: float


class Lookahead:
    def __init__(self, playing: Playing, rng: np.random.Generator) -> None:
        self._playing, self._rng = playing, rng
        self._batch_seconds = 0.0  # what the last batch of timed playouts took

    def choose(
        self, roots: Roots, stacks: Stacks, is_noisy: bool, playouts: int, seconds: float | None
    ) -> Actions:
        """Return a move for each root, after this many `seconds`, or else `playouts` of each."""
        start, prior = time.monotonic(), self._playing.logits(stacks, roots.mask).astype(float)
        prior += self._rng.gumbel(size=prior.shape) if is_noisy else 0
        prior = np.where(roots.mask, prior, -inf)
        width = _width(roots.mask, inf if seconds else playouts)
        moves = np.argsort(-prior, axis=-1, kind="stable")[:, :width]
        returns, phases = np.zeros((*moves.shape, 0)), ceil(log2(width))
        for phase in range(1, phases + 1):
            is_tried = np.take_along_axis(roots.mask, moves, 1)
            is_tried &= is_tried[:, 1:2]  # a forced move costs nothing
            tried = roots, stacks, moves, is_tried
            if seconds:
                more = self._timed(*tried, start + seconds * phase / phases, start + seconds)
            else:
                more = self._counted(*tried, max(playouts // phases // moves.shape[1], 1))
            returns = np.concatenate([returns, more], axis=-1)
            scores = np.take_along_axis(prior, moves, 1) + _evidence(returns, is_tried)
            kept = np.argsort(-scores, axis=-1, kind="stable")[:, : ceil(moves.shape[1] / 2)]
            moves = np.take_along_axis(moves, kept, 1)
            returns = np.take_along_axis(returns, kept[..., None], 1)
        return moves[:, 0]

    def _counted(
        self, roots: Roots, stacks: Stacks, moves: Candidates, is_tried: Masks, deals: int
    ) -> Returns:
        of_root, size = np.arange(len(moves)).repeat(deals), _PLAYOUTS_AT_ONCE // moves.shape[1]
        groups = (of_root[first : first + size] for first in range(0, len(of_root), size))
        returns = np.vstack([self._play_out(roots, stacks, moves, is_tried, x) for x in groups])
        return returns.reshape(len(moves), deals, -1).swapaxes(1, 2)

    def _timed(
        self,
        roots: Roots,
        stacks: Stacks,
        moves: Candidates,
        is_tried: Masks,
        aim: float,
        end: float,
    ) -> Returns:
        """Play batches until the time that this phase aims at. The first may take until the end."""
        found, deadline = [np.zeros((*moves.shape, 0))], end
        while (now := time.monotonic()) + self._batch_seconds < deadline:
            deals = _TIMED_PLAYOUTS_AT_ONCE // moves.shape[1]
            found.append(self._counted(roots, stacks, moves, is_tried, deals))
            self._batch_seconds, deadline = time.monotonic() - now, aim
        return np.concatenate(found, axis=-1)

    def _play_out(
        self, roots: Roots, stacks: Stacks, moves: Candidates, is_tried: Masks, of_root: Indices
    ) -> Float64[np.ndarray, "deals moves"]:
        """Redeal each root named, and return what each of its moves then brings its mover."""
        simulator, returns = roots.simulator, np.zeros((len(of_root), moves.shape[1]))
        deal, column = np.nonzero(is_tried[of_root])  # of each playout
        if not len(deal):
            return returns
        deals, seats, root = len(of_root), simulator.spec.seats, of_root[deal]
        live, parents, actions = np.arange(len(deal)), deal, moves[root, column]
        seen = FrameMemory(simulator.spec, len(live) * seats, stacks[0].shape[1])
        seen.remember(live * seats + roots.player[root], tuple(stack[root] for stack in stacks))
        with collector_paused():  # it would look through every copy of the game, many times over
            positions, seed = roots.of(of_root).positions, int(self._rng.integers(2**63))
            simulator.load(positions, np.arange(deals), deals + len(live), seed)
            for move in range(LONGEST_PLAYOUT):
                steps = simulator.step(parents, actions, deals + live)
                own = steps.reward[np.arange(len(live)), roots.player[root[live]]]
                returns[deal[live], column[live]] += self._playing.discount**move * own
                if not (goes_on := steps.mask.any(axis=-1)).any():
                    break
                live, mask = live[goes_on], steps.mask[goes_on]
                observation = tuple(leaf[goes_on] for leaf in steps.observation)
                movers = live * seats + steps.player[goes_on]
                logits = self._playing.logits(seen.push(movers, observation), mask)
                if self._playing.mixes:  # one draw for all the playouts of a redeal
                    logits = logits + self._rng.gumbel(size=(deals, mask.shape[1]))[deal[live]]
                parents, actions = deals + live, best_legal(logits, mask)
            simulator.unload()
        return returns


def _width(mask: Masks, playouts: float) -> int:
    """Return how many moves to try."""
    width = min(int(mask.sum(axis=-1).max()), MOST_MOVES)
    while width > 2 and playouts < _FEWEST_DEALS * width * ceil(log2(width)):
        width -= 1
    return width


def _evidence(
    returns: Returns, is_tried: Bool[np.ndarray, "roots moves"]
) -> Float64[np.ndarray, "roots moves"]:
    """Return what the playouts add to each move's logit, whatever the units of the reward."""
    tried, weights = is_tried.sum(axis=-1)[:, None, None], is_tried[..., None]
    leads = (returns - (returns * weights).sum(axis=1, keepdims=True) / tried.clip(1)) * weights
    variances = (np.square(leads) / (tried - 1).clip(1)).sum(axis=1)
    spread = np.sqrt(variances.sum(axis=-1) / max(returns.shape[-1], 1))
    return _DOUBT * leads.sum(axis=-1) / spread.clip(1e-12)[:, None]
