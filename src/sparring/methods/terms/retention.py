"""Loss terms that keep what an agent has learnt: EWC, and rehearsal of old states."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sparring.learning.consolidation import (
    Anchor,
    consolidated,
    diagonal_fisher,
    normalised,
    penalty,
    pulled,
)
from sparring.learning.distributions import divergence, legal_softmax
from sparring.learning.experience.streams import Moves
from sparring.learning.exploration import Logits
from sparring.learning.optimiser import Weights
from sparring.learning.policy_gradient import log_prob
from sparring.learning.schedules import Schedule
from sparring.methods.terms.protocol import Kept, LossInputs, LossTerm, ProximalLoss
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import Scaling
from sparring.networks.models import NetworkModel
from sparring.play.policy import Policy
from sparring.storage.archive import State

_EWC, _REHEARSAL = "ewc", "rehearsal"


class Retention(ABC):
    """With an ensemble, every array that it keeps has the members as its first axis."""

    terms: list[LossTerm]

    @abstractmethod
    def estimate(self, policy: Policy, moves: Moves, logits: Logits) -> State:
        """Find what would have to be kept of one network, from its own moves. Nothing changes."""

    @abstractmethod
    def consolidate(self, estimate: State, rng: np.random.Generator) -> None:
        """Hold on to that from now on, as well as to all that was consolidated before."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...


class Together(Retention):
    """Several kinds at once, from the same moves."""

    def __init__(self, parts: list[Retention]) -> None:
        self._parts = parts
        self.terms = [term for part in parts for term in part.terms]

    def estimate(self, policy: Policy, moves: Moves, logits: Logits) -> State:
        return {"parts": [part.estimate(policy, moves, logits) for part in self._parts]}

    def consolidate(self, estimate: State, rng: np.random.Generator) -> None:
        for part, found in zip(self._parts, estimate["parts"], strict=True):
            part.consolidate(found, rng)

    def state(self) -> State:
        return {"parts": [part.state() for part in self._parts]}

    def restore(self, state: State) -> None:
        for part, saved in zip(self._parts, state["parts"], strict=True):
            part.restore(saved)


class EWC(Retention):
    """As its paper has it: the raw Fisher, in a term of the loss."""

    def __init__(self, strength: Schedule, decay: float, clip: float) -> None:
        self._decay, self._clip = decay, clip or np.inf
        self._anchor: Anchor | None = None
        self.terms = [LossTerm(_EWC, _ewc_loss, strength, kept=lambda: self._anchor)]

    def estimate(self, policy: Policy, moves: Moves, logits: Logits) -> State:
        assert isinstance(policy.model, NetworkModel)
        fisher = _compiled_fisher(policy.model.architecture)(*policy.arrays, moves)
        return {"fisher": np.asarray(fisher).clip(max=self._clip), "weights": policy.arrays.weights}

    def consolidate(self, estimate: State, rng: np.random.Generator) -> None:
        earlier = jax.device_get(self._anchor)
        anchor = consolidated(earlier, estimate["fisher"], estimate["weights"], self._decay)
        self._anchor = jax.device_put(anchor)

    def state(self) -> State:
        return {"anchor": jax.device_get(self._anchor)}

    def restore(self, state: State) -> None:
        self._anchor = state["anchor"] and jax.device_put(Anchor(*state["anchor"]))


def _ewc_loss(batch: LossInputs) -> Array:
    if (anchor := batch._kept[_EWC]) is None:
        return jnp.zeros(())
    return penalty(anchor, jnp.concatenate([array.ravel() for array in batch.weights.values()]))


class ProximalEWC(EWC):
    """With a normalised Fisher and a step of its own, so that one weight suits every game."""

    def __init__(self, stiffness: Schedule, decay: float, clip: float) -> None:
        super().__init__(stiffness, decay, clip)
        self.terms = [replace(term, loss=_Pull()) for term in self.terms]

    def estimate(self, policy: Policy, moves: Moves, logits: Logits) -> State:
        found = super().estimate(policy, moves, logits)
        return found | {"fisher": normalised(found["fisher"])}


@dataclass(frozen=True)
class _Pull(ProximalLoss):
    def __call__(self, batch: LossInputs) -> Array:
        return jax.lax.stop_gradient(_ewc_loss(batch))

    def step(self, weights: Weights, kept: Kept, size: Array) -> Weights:
        return weights if kept[_EWC] is None else pulled(kept[_EWC], weights, size)


@cache
def _compiled_fisher(network: Architecture) -> Callable[..., Weights]:
    def fisher(weights: Weights, scaling: Scaling, moves: Moves) -> Weights:
        def of_one(weights: Weights, move: Moves) -> Array:
            observation, mask, action = jax.tree.map(lambda x: x[None], move)
            return log_prob(network(weights, scaling, observation), mask, action)[0]

        return diagonal_fisher(of_one, weights, moves)

    return jax.jit(fisher)


class Rehearsal(Retention):
    """A fixed number of old states, shared evenly among consolidations, with their old outputs."""

    def __init__(self, strength: Schedule, batch_size: int, are_values: bool) -> None:
        self._states: State | None = None
        self._consolidations = 0
        loss = _RehearsalLoss(batch_size, are_values)
        self.terms = [LossTerm(_REHEARSAL, loss, strength, kept=lambda: self._states)]

    def estimate(self, policy: Policy, moves: Moves, logits: Logits) -> State:
        return {"observation": list(moves.observation), "mask": moves.mask, "ratings": logits}

    def consolidate(self, estimate: State, rng: np.random.Generator) -> None:
        self._consolidations += 1
        axis, older = estimate["mask"].ndim - 2, jax.device_get(self._states) or estimate
        count = estimate["mask"].shape[axis]
        new_rows = count + rng.permutation(count)[: count // self._consolidations]
        rows = rng.permutation(np.concatenate([new_rows, np.arange(count - len(new_rows))]))
        states = jax.tree.map(lambda *x: np.concatenate(x, axis).take(rows, axis), older, estimate)
        self._states = jax.device_put(states)

    def state(self) -> State:
        return {"states": jax.device_get(self._states), "consolidations": self._consolidations}

    def restore(self, state: State) -> None:
        self._states = jax.device_put(state["states"])
        self._consolidations = state["consolidations"]


@dataclass(frozen=True)
class _RehearsalLoss:
    batch_size: int
    are_values: bool  # of a Q-learner, and not the logits of an actor

    def __call__(self, batch: LossInputs) -> Array:
        if (states := batch._kept[_REHEARSAL]) is None:
            return jnp.zeros(())
        # They are in random order, so each update takes the next few.
        count = len(states["mask"])
        first = batch._update % max(count // self.batch_size, 1) * self.batch_size
        rows = (first + jnp.arange(self.batch_size)) % count
        old: Any = jax.tree.map(lambda x: x[rows], states)
        outputs, mask = batch.network(tuple(old["observation"])), old["mask"]
        if self.are_values:
            return jnp.square(outputs - old["ratings"]).mean(where=mask) / 2
        return divergence(legal_softmax(old["ratings"], mask), outputs, mask).mean()
