"""The maths of elastic weight consolidation (Kirkpatrick et al. 2017)."""

from collections.abc import Callable
from math import gcd
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32

from sparring.learning.optimiser import Weights

_SAMPLES_AT_ONCE = 16  # each needs a gradient of its own in memory


class Anchor(NamedTuple):
    """Any number of penalties sum F (w - w*)^2, as the one penalty that is their sum."""

    fisher: Weights
    weights: Weights
    least: Float32[np.ndarray, ""]  # what the sum comes to even at those weights


def diagonal_fisher(
    log_prob: Callable[[Weights, Any], Float32[Array, ""]], weights: Weights, samples: Any
) -> Weights:
    """Return the mean of each sample's squared gradient, not the square of their mean."""
    count = len(jax.tree.leaves(samples)[0])
    size = gcd(count, _SAMPLES_AT_ONCE)
    gradients = jax.vmap(jax.grad(log_prob), (None, 0))

    def add(total: Array, some: Any) -> tuple[Array, None]:
        return total + jnp.square(gradients(weights, some)).sum(axis=0), None

    groups = jax.tree.map(lambda x: x.reshape(count // size, size, *x.shape[1:]), samples)
    return jax.lax.scan(add, jnp.zeros_like(weights), groups)[0] / count


def consolidated(earlier: Anchor | None, fisher: Weights, weights: Weights, decay: float) -> Anchor:
    """Add a penalty. A `decay` below 1 fades the earlier ones (Schwarz et al. 2018)."""
    if earlier is None:
        return Anchor(fisher, weights, np.zeros(fisher.shape[:-1], np.float32))
    old = decay * np.asarray(earlier.fisher, float)
    total, apart = old + fisher, earlier.weights - weights
    old_share = np.divide(old, total, out=np.zeros_like(total), where=total > 0)
    least = decay * earlier.least + (old_share * fisher * apart**2).sum(axis=-1)
    return Anchor(*(np.asarray(x, np.float32) for x in (total, weights + old_share * apart, least)))


def penalty(anchor: Anchor, weights: Weights) -> Float32[Array, ""]:
    """Return what EWC adds to a loss, before it is multiplied by lambda."""
    return ((anchor.fisher * jnp.square(weights - anchor.weights)).sum() + anchor.least) / 2


def normalised(fisher: Weights) -> Weights:
    """Bring it to a mean of 1, as its size varies with entropy, rewards and the network."""
    return fisher / (fisher.mean() or 1)


def pulled(anchor: Anchor, weights: Weights, size: Array) -> Weights:
    """Take an implicit step down the penalty. However long, it never passes the anchor."""
    pull = size * anchor.fisher
    return weights - (weights - anchor.weights) * pull / (1 + pull)
