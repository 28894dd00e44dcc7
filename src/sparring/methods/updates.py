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


def stat_vector(names: Sequence[str], terms: Terms, stats: Stats) -> Float32[Array, " stats"]:
    """Put stats in the order in which `RoundStats` takes them."""
    return jnp.stack([stats[name] for name in (*names, *(f"{name}_loss" for name, _ in terms))])


def unless_diverged(stats: Float32[Array, " stats"], *weights: Weights) -> Float32[Array, " stats"]:
    """Return NaN in place of the stats if any of the new weights is not finite."""
    return jnp.where(
        jnp.stack([jnp.isfinite(each).all() for each in weights]).all(), stats, jnp.nan
    )
