"""What every compiled update works with. Rates and stats cross as single arrays, to be quick."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Generic, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float32

from sparring.base.code import blamed_on
from sparring.base.errors import SparringError
from sparring.learning.optimiser import Weights
from sparring.methods.explorer import S
from sparring.methods.terms.protocol import Kept, LossInputs, Terms
from sparring.models.encoders import Scaling
from sparring.models.networks import Architecture

Stats = dict[str, Array]
Vector = Float32[Array, " values"]


class Context(NamedTuple, Generic[S]):
    """All that a loss needs besides the weights and the batch."""

    settings: S
    network: Architecture
    terms: Terms
    scaling: Scaling
    rates: dict[str, Array]
    kept: Kept

    def forward(self, weights: Weights, stacks: Any) -> Float32[Array, "batch actions"]:
        return self.network(weights, self.scaling, stacks)

    def with_terms(
        self, loss: Array, weights: Weights, outputs: Array, batch: Any, update: Array
    ) -> tuple[Array, Stats]:
        """Add the terms for a batch's `moves` and `labels`, and return each one's mean too."""
        (seen, mask, action), stats = batch.moves, {}
        network = partial(self.forward, weights), self.network.named(weights)
        inputs = LossInputs(outputs, mask, action, seen, *network, batch.labels, self.kept, update)
        for name, term in self.terms:
            with blamed_on(f"The {name} loss"):
                losses = jnp.asarray(term(inputs), jnp.float32)
            if losses.shape not in ((), action.shape):
                raise SparringError(
                    f"The {name} loss has shape {losses.shape}. It should be one number, or one "
                    f"for each sample: shape {action.shape}."
                )
            stats[f"{name}_loss"] = losses.mean()
            loss += self.rates[name] * stats[f"{name}_loss"]
        return loss, stats


def named_rates(names: Sequence[str], terms: Terms, vector: Vector) -> dict[str, Array]:
    """Name the values that `Learner.rates` gave."""
    return dict(zip(("learning_rate", *names, *dict(terms)), vector, strict=True))


def stat_vector(names: Sequence[str], terms: Terms, stats: Stats) -> Vector:
    """Put stats in the order in which `RoundStats` takes them."""
    return jnp.stack([stats[name] for name in (*names, *(f"{name}_loss" for name, _ in terms))])


def unless_diverged(stats: Vector, *weights: Weights) -> Vector:
    """Return NaN in place of the stats if any of the new weights is not finite."""
    is_sound = jnp.stack([jnp.isfinite(each).all() for each in weights]).all()
    return jnp.where(is_sound, stats, jnp.nan)
