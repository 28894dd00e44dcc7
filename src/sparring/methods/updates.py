"""The way into and out of a compiled update, which takes and gives few arrays to be quick."""

from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array, Float32

from sparring.learning.optimiser import Weights
from sparring.methods.terms.protocol import Terms

Rates = dict[str, Array]
Stats = dict[str, Array]


def named_rates(names: Sequence[str], terms: Terms, vector: Float32[Array, " rates"]) -> Rates:
    """Name the values that `Learner.rates` gave."""
    return dict(zip(("learning_rate", *names, *dict(terms)), vector, strict=True))


def mean_stats(
    names: Sequence[str], terms: Terms, stats: Stats, weights: Sequence[Weights]
) -> Float32[Array, " stats"]:
    """Return the means that `RoundStats` takes, or NaN if any of the new weights is not finite."""
    means = [stats[name].mean() for name in (*names, *(f"{name}_loss" for name, _ in terms))]
    is_sound = jnp.stack([jnp.isfinite(each).all() for each in weights]).all()
    return jnp.where(is_sound, jnp.stack(means), jnp.nan)
