"""The kinds of policy. A model is a policy without its arrays: pure functions, and hashable.

Each has `logits`, whose legal argmax is its move and whose softmax is its distribution. Its
`values` for each action and its `state_values` are in the game's reward units.
"""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, fields
from statistics import fmean
from typing import Any, ClassVar, NamedTuple, TypeGuard

import jax.numpy as jnp
from jaxtyping import Array, Float

from sparring.games.protocol import GameSpec
from sparring.learning.distributions import combined_logits, pruned
from sparring.learning.experience.frames import Stacks
from sparring.learning.optimiser import Weights
from sparring.learning.q_learning import PerSample, Values
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import Scaling
from sparring.networks.recurrent import States
from sparring.networks.settings import TYPICAL_VALUE, Combine
from sparring.networks.tables import StrategyTable
from sparring.runtime.errors import SparringError
from sparring.storage.archive import State
from sparring.usercode.code import CALLABLE, Code


class NetworkArrays(NamedTuple):
    weights: Weights
    scaling: Scaling


@dataclass(frozen=True)
class NetworkModel(ABC):
    """What the kinds that are one network share."""

    kind: ClassVar[str]
    plays_by_value: ClassVar[bool] = False  # its move is the one with the highest of its `values`

    architecture: Architecture
    reward_scale: float  # multiplied the game's rewards in training. 0 if it has no values.
    _: KW_ONLY
    stochastic: bool = False  # it draws its move from its distribution
    epsilon: float = 0.0  # the probability that it plays a random legal move in place of its own
    play_simulations: int = 0

    @property
    def spec(self) -> GameSpec:
        return self.architecture.spec

    @property
    def frames(self) -> int:
        return self.architecture.frames

    @property
    def memory_units(self) -> int:
        return self.architecture.memory_units

    @property
    def size(self) -> int:
        return self.architecture.size

    @property
    def large_return(self) -> float:
        """The size of the returns that it was trained for, in the game's reward units."""
        return TYPICAL_VALUE / (self.reward_scale or TYPICAL_VALUE)

    @property
    def simulations(self) -> int:
        """How many it searches with when nothing else is asked."""
        return self.play_simulations

    @property
    def logits_are_outputs(self) -> bool:
        """Whether its logits are the network's first head, unchanged."""
        return True

    def logits(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> Values:
        return self.architecture(*arrays, stacks)

    @abstractmethod
    def values(self, arrays: NetworkArrays, stacks: Stacks) -> Values: ...

    @abstractmethod
    def state_values(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> PerSample: ...

    def next_state(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> States:
        """Return the recurrent state for each seat's next move."""
        encoded = self.architecture.encode(arrays.scaling, stacks)
        return self.architecture.next_state(arrays.weights, encoded)

    def to_state(self, arrays: NetworkArrays) -> State:
        network = self.architecture.settings.to_dict()
        if code := network.pop("code"):
            network["code"] = CALLABLE + Code.of(code).name  # never a path: nothing to import
        return {
            "kind": self.kind,
            "spec": self.spec.to_state(),
            "network": network,
            "frames": self.frames,
            "extra_heads": list(self.architecture.extra_heads),
            "scaling": [leaf._asdict() for leaf in arrays.scaling],
            "weights": self.architecture.split(arrays.weights),
            **{name: getattr(self, name) for name in self.constants()},
        }

    @classmethod
    def constants(cls) -> list[str]:
        """Name the fields that follow the architecture. Its file holds each."""
        return [field.name for field in fields(cls)[1:]]


@dataclass(frozen=True)
class QNetwork(NetworkModel):
    """Its outputs are values times `reward_scale`."""

    kind: ClassVar[str] = "q-network"
    plays_by_value: ClassVar[bool] = True

    def values(self, arrays: NetworkArrays, stacks: Stacks) -> Values:
        return self.architecture(*arrays, stacks) / self.reward_scale

    def state_values(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> PerSample:
        return jnp.where(mask, self.values(arrays, stacks), -jnp.inf).max(axis=-1)


@dataclass(frozen=True)
class Actor(NetworkModel):
    """Its outputs are logits. Its critic, if any, gives the state's value times `reward_scale`."""

    kind: ClassVar[str] = "actor"

    def values(self, arrays: NetworkArrays, stacks: Stacks) -> Values:
        raise SparringError(
            "An actor has no values for its actions. Ask for its probabilities instead."
        )

    def state_values(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> PerSample:
        if not self.reward_scale:
            raise SparringError("This policy is an actor that was saved without a critic.")
        encoded = self.architecture.encode(arrays.scaling, stacks)
        return self.architecture.heads(arrays.weights, encoded)[1] / self.reward_scale


@dataclass(frozen=True)
class PolicyValueNetwork(NetworkModel):
    """Its heads are logits, the state's value for one or all seats, and each action's advantage.

    Any further head is only for training. Its `reward_scale` makes a large return 1.
    """

    kind: ClassVar[str] = "policy-value"

    _: KW_ONLY
    discount: float | None = None  # for a search, if not the usual one
    sharpness: float = 1.0  # multiplies the logits, so that a search can overrule them
    prunes: bool = False  # it leaves out the poor moves that training made only to keep exploring

    @property
    def large_return(self) -> float:
        return 1 / self.reward_scale

    @property
    def logits_are_outputs(self) -> bool:
        return self.sharpness == 1 and not self.prunes

    def logits(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> Values:
        if self.prunes:
            logits, _, advantages, *_ = self.architecture.all_heads(*arrays, stacks)
            return pruned(self.sharpness * logits, advantages, mask)
        return self.sharpness * self.architecture(*arrays, stacks)

    def values(self, arrays: NetworkArrays, stacks: Stacks) -> Values:
        _, seats, advantages, *_ = self.architecture.all_heads(*arrays, stacks)
        return (seats[:, :1] + advantages) / self.reward_scale

    def state_values(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> PerSample:
        return self.seat_values(arrays, stacks)[:, 0]

    def seat_values(self, arrays: NetworkArrays, stacks: Stacks) -> Float[Array, "batch seats"]:
        """Return the value for each seat that it knows, from the mover's on."""
        return self.architecture.all_heads(*arrays, stacks)[1] / self.reward_scale


NETWORKS: dict[str, Any] = {each.kind: each for each in (QNetwork, Actor, PolicyValueNetwork)}


def is_solved(model: "Model") -> bool:
    """Return whether it plays an equilibrium, which a search could only make easier to read."""
    return isinstance(model, StrategyTable)


def has_own_network(model: "Model") -> bool:
    """Return whether any network in it is the user's code."""
    if isinstance(model, Ensemble):
        return any(map(has_own_network, model.members))
    return isinstance(model, NetworkModel) and bool(model.architecture.settings.code)


def sharpening_of(model: "Model") -> float:
    """Return how many times further apart its logits are than training left them, if they are."""
    return max(model.sharpness, 1) if isinstance(model, PolicyValueNetwork) else 1


def values_every_seat(model: "Model") -> TypeGuard[PolicyValueNetwork]:
    """Return whether it has `seat_values` for all the seats, as a tree search wants."""
    if not isinstance(model, PolicyValueNetwork):
        return False
    return model.architecture.extra_heads[0] == model.spec.seats


@dataclass(frozen=True)
class Ensemble:
    """Its arrays are a tuple of its members' arrays."""

    kind: ClassVar[str] = "ensemble"

    members: tuple["Model", ...]
    combine: Combine
    epsilon: float = 0.0

    def __post_init__(self) -> None:
        if self.combine == "mean-q" and not all(map(_reward_scales, self.members)):
            raise SparringError("mean-q needs values from every member, and an actor has none.")

    @property
    def spec(self) -> GameSpec:
        return self.members[0].spec

    @property
    def frames(self) -> int:
        return max(member.frames for member in self.members)

    @property
    def memory_units(self) -> int:
        return sum(member.memory_units for member in self.members)

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members)

    @property
    def plays_by_value(self) -> bool:
        return self.combine == "mean-q"

    @property
    def large_return(self) -> float:
        return fmean(member.large_return for member in self.members)

    @property
    def simulations(self) -> int:
        return min(member.simulations for member in self.members)

    @property
    def stochastic(self) -> bool:
        return self.combine == "mean" and all(x.stochastic for x in self.members)

    def logits(self, arrays: tuple[Any, ...], stacks: Stacks, mask: Array) -> Values:
        if self.combine == "mean-q":  # in the game's units, as members' own scales may differ
            return self.values(arrays, stacks) * fmean(_reward_scales(self))
        each = [m.logits(own, seen, mask) for m, own, seen in self._seen(arrays, stacks)]
        return combined_logits(jnp.stack(each), mask, self.combine)

    def values(self, arrays: tuple[Any, ...], stacks: Stacks) -> Values:
        each = [m.values(own, seen) for m, own, seen in self._seen(arrays, stacks)]
        return jnp.stack(each).mean(axis=0)

    def state_values(self, arrays: tuple[Any, ...], stacks: Stacks, mask: Array) -> PerSample:
        each = [m.state_values(own, seen, mask) for m, own, seen in self._seen(arrays, stacks)]
        return jnp.stack(each).mean(axis=0)

    def next_state(self, arrays: tuple[Any, ...], stacks: Stacks, mask: Array) -> States:
        each = self._seen(arrays, stacks)
        return jnp.hstack(
            [m.next_state(own, seen, mask) for m, own, seen in each if m.memory_units]
        )

    def to_state(self, arrays: tuple[Any, ...]) -> State:
        members = [m.to_state(own) for m, own in zip(self.members, arrays, strict=True)]
        own = {"combine": self.combine, "epsilon": self.epsilon}
        return {"kind": self.kind, "members": members, **own}

    def _seen(self, arrays: tuple[Any, ...], stacks: Stacks) -> list[tuple["Model", Any, Stacks]]:
        """Pair each member with its arrays, the frames that it looks at, and its own state."""
        leaves, recalled = stacks[: len(self.spec.leaves)], stacks[len(self.spec.leaves) :]
        paired, first = [], 0
        for member, own in zip(self.members, arrays, strict=True):
            seen = tuple(stack[:, self.frames - member.frames :] for stack in leaves)
            if units := member.memory_units:
                last_move, states = recalled
                seen, first = (*seen, last_move, states[:, first : first + units]), first + units
            paired.append((member, own, seen))
        return paired


Model = NetworkModel | StrategyTable | Ensemble


def _reward_scales(model: Model) -> list[float]:
    """List the scales of all the networks in a model, or none if any of them has no values."""
    if isinstance(model, Ensemble):
        each = list(map(_reward_scales, model.members))
        return [scale for scales in each for scale in scales] if all(each) else []
    return [model.reward_scale] if isinstance(model, QNetwork | PolicyValueNetwork) else []
