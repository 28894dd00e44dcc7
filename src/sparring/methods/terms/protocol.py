"""What a term that is added to a learner's loss is given, and must give."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from jaxtyping import Array, Bool, Float32, Int32

from sparring.learning.experience.frames import Stacks
from sparring.learning.optimiser import Weights

Kept = dict[str, Any]
"""Arrays that terms keep apart from any move, by term. Each member of an ensemble has a row."""


class Shared(NamedTuple):
    """Kept arrays that are the same for all the members."""

    arrays: Any


@dataclass(frozen=True)
class LossInputs:
    """What a loss term is given, inside the compiled update."""

    ratings: Float32[Array, "batch actions"]
    """The network's output: logits, or for DQN the Q-values times `agent.reward_scale`."""
    mask: Bool[Array, "batch actions"]
    action: Int32[Array, " batch"]
    """The move played, counting from 0."""
    observation: Stacks
    """A tuple with a [batch, frames, ...] array for each part of the observation, as stored. With memory, the arrays that the network recalls follow."""  # noqa: E501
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


class ProximalLoss(ABC):
    """A loss on the weights alone, which takes a step of its own after the optimiser's.

    So neither gradient clipping nor Adam's scaling weakens it, or lets it crowd out the rest.
    """

    @abstractmethod
    def __call__(self, batch: LossInputs) -> Array:
        """Return its value for the log, with no gradient."""

    @abstractmethod
    def step(self, weights: Weights, kept: Kept, size: Array) -> Weights: ...


Terms = tuple[tuple[str, Loss], ...]
"""What a compiled update needs of the terms: each one's name and loss."""


class Weight(Protocol):
    """A `Schedule`, or something that follows one."""

    def at(self, step: float, horizon: float) -> float: ...

    def is_always(self, value: float) -> bool: ...


@dataclass(frozen=True)
class LossTerm:
    name: str
    loss: Loss
    weight: Weight
    kept: Callable[[], Any] | None = None  # gives the arrays that `loss` needs, which may change
