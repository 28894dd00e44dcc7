"""Search where something is hidden: try each likely move in many redeals, and play each one out.

A tree would let every seat plan with all the cards of a redeal. Here each plays by the policy, from
its own observation. All the moves are tried in the same redeals, and the worse half is dropped
after each phase (Karnin, Koren and Somekh 2013).

The move is one step of training's own update (Sokota et al., arXiv 2304.13138): it is drawn in
proportion to its probability times exp(value / temperature), which falls with more playouts.
"""

import time
from math import ceil, inf, log2

import numpy as np
from jaxtyping import Bool, Float64

from sparring.games.protocol import Actions, Masks, Roots
from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import noise_on_logits
from sparring.search.forest import SearchRule
from sparring.search.playouts import Playing, Trials, play_out

_FEWEST_DEALS = 4  # in a phase, which limits the moves that a short search tries
_TIMED_PLAYOUTS_AT_ONCE, _PLAYOUTS_A_SECOND, _FEWEST_TIMED_PLAYOUTS = 32, 200, 96
# The policy's error in judging a move, as a share of the spread of playouts. It sets how many
# playouts outweigh the policy's own opinion.
DOUBT = 0.15

Returns = Float64[np.ndarray, "roots moves deals"]


class Lookahead:
    def __init__(self, playing: Playing, rng: np.random.Generator) -> None:
        self._playing, self._rng = playing, rng
        self._batch_seconds = 0.0  # what the last batch of timed playouts took

    def choose(
        self, roots: Roots, stacks: Stacks, rule: SearchRule, playouts: int, seconds: float | None
    ) -> Actions:
        """Return a move for each root, after this many `seconds`, or else `playouts` of each."""
        start, prior = time.monotonic(), self._playing.logits(stacks, roots.mask).astype(float)
        prior += noise_on_logits(self._rng, prior.shape, rule.is_noisy, rule.blur)
        prior = np.where(roots.mask, prior, -inf)
        if seconds:
            playouts = max(int(seconds * _PLAYOUTS_A_SECOND), _FEWEST_TIMED_PLAYOUTS)
        width = _width(roots.mask, playouts)
        moves = np.argsort(-prior, axis=-1, kind="stable")[:, :width]
        returns, phases = np.zeros((*moves.shape, 0)), ceil(log2(width))
        for phase in range(1, phases + 1):
            is_tried = np.take_along_axis(roots.mask, moves, 1)
            is_tried &= is_tried[:, 1:2]  # a forced move costs nothing
            trials = Trials(roots, stacks, moves, is_tried)
            if seconds:
                more = self._timed(trials, start + seconds * phase / phases, start + seconds)
            else:
                more = self._counted(trials, max(playouts // phases // moves.shape[1], 1))
            returns = np.concatenate([returns, more], axis=-1)
            step = self._playing.sharpness * _evidence(returns, is_tried)
            scores = np.take_along_axis(prior, moves, 1) + step
            kept = np.argsort(-scores, axis=-1, kind="stable")[:, : ceil(moves.shape[1] / 2)]
            moves = np.take_along_axis(moves, kept, 1)
            returns = np.take_along_axis(returns, kept[..., None], 1)
        return moves[:, 0]

    def _counted(self, trials: Trials, deals: int) -> Returns:
        returns = play_out(trials, deals, self._playing, self._rng)
        return returns[np.arange(len(returns)), :, :, trials.roots.player]

    def _timed(self, trials: Trials, aim: float, end: float) -> Returns:
        """Play batches until the time that this phase aims at. The first may take until the end."""
        found, deadline = [np.zeros((*trials.moves.shape, 0))], end
        while (now := time.monotonic()) + self._batch_seconds < deadline:
            deals = max(_TIMED_PLAYOUTS_AT_ONCE // trials.moves.shape[1], 1)
            found.append(self._counted(trials, deals))
            self._batch_seconds, deadline = time.monotonic() - now, aim
        return np.concatenate(found, axis=-1)


def _width(mask: Masks, playouts: int) -> int:
    """Return how many moves to try."""
    width = int(mask.sum(axis=-1).max())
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
    return DOUBT * leads.sum(axis=-1) / spread.clip(1e-12)[:, None]
