"""The door for anything added to an agent's loss: a teacher, or a researcher's own term."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float32, Int32

from sparring.base.archive import State
from sparring.base.code import blamed_on
from sparring.base.errors import SparringError
from sparring.games.protocol import Indices, Masks
from sparring.games.spaces import Observations
from sparring.learning.schedules import Clock, Schedule
from sparring.models.encoders import Stacks

Kept = dict[str, Any]
"""Arrays that terms keep apart from any move, by term."""


@dataclass(frozen=True)
class LossInputs:
    """What a loss term is given, inside the compiled update."""

    ratings: Float32[Array, "batch actions"]
    """The network's output: logits, or for DQN the Q-values times `agent.reward_scale`."""
    mask: Bool[Array, "batch actions"]
    action: Int32[Array, " batch"]
    """The move played, counting from 0."""
    observation: Stacks
    """A tuple with a [batch, frames, ...] array for each part of the observation, as stored."""
    network: Callable[[Stacks], Float32[Array, "batch actions"]]
    """Rates other observations of the same form."""
    weights: dict[str, Array]
    """The network's arrays, by name."""
    labels: dict[str, Array]
    """What was stored with each move. With a teacher, `teacher` holds its distribution."""
    _kept: Kept
    _update: Int32[Array, ""]  # how many came before this one


Loss = Callable[[LossInputs], Array]
"""Gives one number, or one for each sample."""

Terms = tuple[tuple[str, Loss], ...]
"""What a compiled update needs of the terms: each one's name and loss."""


class Labeller(Protocol):
    """Works something out once for each move, as it is recorded."""

    dtype: np.dtype

    def label(self, streams: Indices, observations: Observations, masks: Masks) -> np.ndarray: ...

    def begin_episodes(self, streams: Indices) -> None: ...

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


@dataclass(frozen=True)
class LossTerm:
    name: str
    loss: Loss
    weight: Schedule
    labeller: Labeller | None = None
    kept: Callable[[], Any] | None = None  # gives the arrays that `loss` needs, which may change


def mean_loss(name: str, loss: Loss, inputs: LossInputs) -> Float32[Array, ""]:
    with blamed_on(f"The {name} loss"):
        losses = jnp.asarray(loss(inputs), jnp.float32)
    if losses.shape not in ((), inputs.action.shape):
        raise SparringError(
            f"The {name} loss has shape {losses.shape}. It should be one number, or one for each "
            f"sample: shape {inputs.action.shape}."
        )
    return losses.mean()


class LossTerms:
    """An agent's terms, and the labels that they give its moves."""

    def __init__(self, terms: Sequence[LossTerm]) -> None:
        # Left out, not weighted by 0, so that the agent computes exactly what it does without them.
        self._terms = [term for term in terms if not term.weight.is_always(0)]
        self._labellers = {term.name: term.labeller for term in self._terms if term.labeller}
        self.losses = tuple((term.name, term.loss) for term in self._terms)
        self.columns = {name: labeller.dtype for name, labeller in self._labellers.items()}

    def weights_at(self, now: Clock) -> dict[str, float]:
        return {term.name: term.weight.at(*now) for term in self._terms}

    def kept(self) -> Kept:
        return {term.name: term.kept() for term in self._terms if term.kept}

    def labels(
        self, streams: Indices, observations: Observations, masks: Masks, now: Clock
    ) -> dict[str, np.ndarray]:
        """None are made for a term whose weight has fallen to 0 for good."""
        return {
            term.name: term.labeller.label(streams, observations, masks)
            for term in self._terms
            if term.labeller and not term.weight.at(*now) == term.weight.end == 0
        }

    def begin_episodes(self, streams: Indices) -> None:
        for labeller in self._labellers.values():
            labeller.begin_episodes(streams)

    def state(self) -> State:
        return {name: labeller.state() for name, labeller in self._labellers.items()}

    def restore(self, state: State) -> None:
        for name, labeller in self._labellers.items():
            labeller.restore(state[name])
