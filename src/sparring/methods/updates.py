"""What every compiled update works with. Rates and stats cross as single arrays, to be quick."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Generic, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float32

from sparring.learning.optimiser import Weights
from sparring.methods.explorer import S
from sparring.methods.terms.protocol import Kept, LossInputs, ProximalLoss, Terms
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import Scaling
from sparring.runtime.errors import SparringError
from sparring.storage.archive import State
from sparring.usercode.code import blamed_on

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

    def after_step(self, weights: Weights, learning_rate: Array) -> Weights:
        """Take the step of each proximal term."""
        for name, term in self.terms:
            if isinstance(term, ProximalLoss):
                weights = term.step(weights, self.kept, learning_rate * self.rates[name])
        return weights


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


class RoundStats:
    """Averages what a learner's compiled rounds report."""

    def __init__(self, names: Sequence[str], reward_scale: float) -> None:
        self._names, self._reward_scale = names, reward_scale
        self._latest: Any = None  # perhaps still being computed
        self._sum, self._summed = np.zeros(len(names)), 0

    def started(self, stats: Any) -> None:
        self._latest = stats

    def finish(self) -> None:
        """Wait for the round in flight. Nothing may be saved before it is known to be sound."""
        if self._latest is None:
            return
        stats = np.asarray(self._latest)
        if not np.isfinite(stats).all():
            raise SparringError(
                "The loss or its gradient became NaN or infinite. Try a lower "
                "agent.learning_rate or agent.reward_scale."
            )
        self._latest = None
        self._sum += stats
        self._summed += 1

    def take_means(self) -> dict[str, float]:
        """Return the means since the last call. `value` comes in the game's reward units."""
        self.finish()
        if not self._summed:
            return {}
        means = dict(zip(self._names, (self._sum / self._summed).tolist(), strict=True))
        self._sum[:], self._summed = 0, 0
        return means | {"value": means["value"] / self._reward_scale}

    def state(self) -> State:
        self.finish()
        return {"statistics_sum": self._sum, "rounds_summed": self._summed}

    def restore(self, state: State) -> None:
        self._sum[:], self._summed = state["statistics_sum"], state["rounds_summed"]
