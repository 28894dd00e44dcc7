"""Ways to choose other than the best move. All of them choose a legal one."""

import numpy as np
from jaxtyping import Float, Float32

from sparring.games.protocol import Actions, Masks, best_legal, random_legal

Logits = Float32[np.ndarray, "games actions"]


def legal_softmax(logits: Logits, mask: Masks) -> Logits:
    logits = np.where(mask, logits, -np.inf)
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def sample_softmax(rng: np.random.Generator, logits: Logits, mask: Masks) -> Actions:
    noisy, luck = logits.astype(float), rng.random(logits.shape)[mask]
    noisy[mask] -= np.log(-np.log(1 - luck))  # the Gumbel-max trick, for the legal moves alone
    return best_legal(noisy, mask)


def explore(
    rng: np.random.Generator,
    logits: Logits,
    mask: Masks,
    epsilon: Float[np.ndarray, " games"] | float,
    noise: Float[np.ndarray, " games"] | float,
) -> Actions:
    """Move at random with probability `epsilon`, or else best by the softmax plus `noise`."""
    if np.count_nonzero(noise):
        widths = np.reshape(noise, (-1, 1))
        logits = legal_softmax(logits, mask) + widths * rng.random(logits.shape)
    at_random = rng.random(len(mask)) < epsilon
    return np.where(at_random, random_legal(rng, mask), best_legal(logits, mask))


def weakened(rng: np.random.Generator, actions: Actions, mask: Masks, strength: float) -> Actions:
    """Keep each move with a probability of `strength`, and otherwise play a random legal one."""
    if strength == 1:
        return actions
    return np.where(rng.random(len(mask)) < strength, actions, random_legal(rng, mask))


def noise_on_logits(
    rng: np.random.Generator, shape: int | tuple[int, ...], samples: bool, blur: float
) -> np.ndarray | float:
    """Return what makes the highest logit a draw if it `samples`, and a rough choice by `blur`."""
    noise = rng.gumbel(size=shape) if samples else 0.0
    return noise + blur * rng.random(shape) if blur else noise
