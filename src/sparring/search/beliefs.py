"""Reading the table: a redeal is as likely as the others' moves were with those cards."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float64

from sparring.games.protocol import Indices, Masks, Past
from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import Logits, legal_softmax

_ODD_PLAY = 0.05  # the share of moves that are taken to be random, as a person's may seem

LogWeights = Float64[np.ndarray, " redeals"]


def log_likelihoods(
    past: Past | None, redeals: int, logits_of: Callable[[Stacks, Masks], Logits]
) -> LogWeights:
    if past is None:
        return np.zeros(redeals)
    logits = logits_of(tuple(leaf[:, None] for leaf in past.observation), past.mask)
    own = legal_softmax(logits.astype(float), past.mask)[np.arange(len(logits)), past.action]
    likelihoods = (1 - _ODD_PLAY) * own + _ODD_PLAY / past.mask.sum(axis=-1)
    return np.bincount(past.redeal, np.log(likelihoods), redeals)


def drawn_by_weight(
    weights: LogWeights, of_redeal: Indices, roots: Indices, rng: np.random.Generator
) -> Indices:
    """Draw one of its own redeals for each of `roots`. `of_redeal` has each redeal's root."""
    noisy = weights + rng.gumbel(size=(len(roots), len(weights)))
    return np.where(of_redeal == roots[:, None], noisy, -np.inf).argmax(axis=-1)
