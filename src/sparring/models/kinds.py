"""The kinds of policy. A model is a policy without its arrays: pure functions, and hashable."""

from dataclasses import dataclass, fields
from statistics import fmean
from typing import Any, ClassVar, NamedTuple, Protocol

import jax.numpy as jnp
from jaxtyping import Array, Float

from sparring.base.archive import State
from sparring.base.code import CALLABLE, Code
from sparring.base.errors import SparringError
from sparring.games.protocol import GameSpec
from sparring.learning.distributions import combined_logits, pruned
from sparring.learning.experience.frames import Stacks
from sparring.learning.optimiser import Weights
from sparring.learning.q_learning import PerSample, Values
from sparring.models.encoders import Scaling
from sparring.models.networks import EACH_ACTION, Architecture
from sparring.models.recurrent import States
from sparring.models.settings import TYPICAL_VALUE, Combine


class Model(Protocol):
    kind: ClassVar[str]

    @property
    def spec(self) -> GameSpec: ...

    @property
    def frames(self) -> int: ...

    @property
    def memory_units(self) -> int:
        """The size of its recurrent state, or 0."""

    @property
    def size(self) -> int:
        """How many weights it has."""

    @property
    def plays_by_value(self) -> bool:
        """Whether its move is the one with the highest of its `values`."""

    @property
    def large_return(self) -> float:
        """The size of the returns that it was trained for, in the game's reward units."""

    @property
    def simulations(self) -> int:
        """How many it searches with when nothing else is asked."""

    @property
    def mixes(self) -> bool:
        """Whether it draws its move from its distribution when nothing else is asked."""

    def logits(self, arrays: Any, stacks: Stacks, mask: Array) -> Values:
        """Return outputs whose legal argmax is its move, and whose softmax is its distribution."""

    def values(self, arrays: Any, stacks: Stacks) -> Values:
        """Return each action's value, in the game's reward units."""

    def state_values(self, arrays: Any, stacks: Stacks, mask: Array) -> PerSample:
        """Return each state's value, in the same units."""

    def next_state(self, arrays: Any, stacks: Stacks) -> States:
        """Return the recurrent state for each seat's next move."""

    def to_state(self, arrays: Any) -> State: ...

    def __hash__(self) -> int: ...


class NetworkArrays(NamedTuple):
    weights: Weights
    scaling: Scaling


@dataclass(frozen=True)
class Network:
    """What the kinds that are one network share."""

    kind: ClassVar[str]
    plays_by_value: ClassVar[bool]
    mixes: ClassVar[bool] = False

    architecture: Architecture

    @staticmethod
    def extra_heads(spec: GameSpec) -> tuple[int, ...]:
        return ()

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
        return TYPICAL_VALUE / getattr(self, "reward_scale", TYPICAL_VALUE)

    @property
    def simulations(self) -> int:
        return 0

    def logits(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> Values:
        return self.architecture(*arrays, stacks)

    def next_state(self, arrays: NetworkArrays, stacks: Stacks) -> States:
        encoded = self.architecture.encode(arrays.scaling, stacks)
        return self.architecture.next_state(arrays.weights, encoded)

    def to_state(self, arrays: NetworkArrays) -> State:
        network = self.architecture.settings.table()
        if code := network.pop("code"):
            network["code"] = CALLABLE + Code.of(code).name  # never a path: nothing to import
        return {
            "kind": self.kind,
            "spec": self.spec.to_state(),
            "network": network,
            "frames": self.frames,
            "scaling": [leaf._asdict() for leaf in arrays.scaling],
            "weights": self.architecture.split(arrays.weights),
            **{name: getattr(self, name) for name in self.constants()},
        }

    @classmethod
    def constants(cls) -> list[str]:
        """Name the fields that follow the architecture. Its file holds each."""
        return [field.name for field in fields(cls)[1:]]


@dataclass(frozen=True)
class QNetwork(Network):
    """Its outputs are values times `reward_scale`."""

    kind: ClassVar[str] = "q-network"
    plays_by_value: ClassVar[bool] = True

    reward_scale: float

    def values(self, arrays: NetworkArrays, stacks: Stacks) -> Values:
        return self.architecture(*arrays, stacks) / self.reward_scale

    def state_values(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> PerSample:
        return jnp.where(mask, self.values(arrays, stacks), -jnp.inf).max(axis=-1)


@dataclass(frozen=True)
class Actor(Network):
    """Its outputs are the logits of a distribution."""

    kind: ClassVar[str] = "actor"
    plays_by_value: ClassVar[bool] = False

    def values(self, arrays: NetworkArrays, stacks: Stacks) -> Values:
        raise SparringError(
            "An actor has no values for its actions. Ask for its probabilities instead."
        )

    def state_values(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> PerSample:
        raise SparringError("This policy is an actor that was saved without a critic.")


@dataclass(frozen=True)
class ActorWithCritic(Actor):
    """It also has a value head, whose output is the state's value times `reward_scale`."""

    kind: ClassVar[str] = "actor-critic"

    reward_scale: float

    def state_values(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> PerSample:
        encoded = self.architecture.encode(arrays.scaling, stacks)
        return self.architecture.heads(arrays.weights, encoded)[1] / self.reward_scale

    def to_state(self, arrays: NetworkArrays) -> State:
        state, settings = super().to_state(arrays), self.architecture.settings
        # To be quick, a built-in network computes both heads as one layer. The file has each apart.
        weights, is_joined = state["weights"], settings.dueling and not settings.code
        names = [name for name in weights if is_joined and name.startswith("head.")]
        state["value_head"] = {name: weights[name][..., -1:] for name in names}
        weights |= {name: weights[name][..., :-1] for name in names}
        return state


@dataclass(frozen=True)
class MixingActor(Actor):
    """An actor that plays as it trained, by drawing its moves."""

    kind: ClassVar[str] = "mixing-actor"
    mixes: ClassVar[bool] = True


@dataclass(frozen=True)
class MixingActorWithCritic(ActorWithCritic):
    kind: ClassVar[str] = "mixing-actor-critic"
    mixes: ClassVar[bool] = True


@dataclass(frozen=True)
class ActorWithValues(Actor):
    """It has two more heads: for the state's value, and for each action's advantage."""

    reward_scale: float  # makes a large return 1

    @property
    def large_return(self) -> float:
        return 1 / self.reward_scale

    def values(self, arrays: NetworkArrays, stacks: Stacks) -> Values:
        _, seats, advantages, *_ = self.architecture.all_heads(*arrays, stacks)
        return (seats[:, :1] + advantages) / self.reward_scale

    def state_values(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> PerSample:
        return self.architecture.all_heads(*arrays, stacks)[1][:, 0] / self.reward_scale


@dataclass(frozen=True)
class Mixer(ActorWithValues):
    """An actor whose strategy is its distribution, since always playing one move can be read."""

    kind: ClassVar[str] = "mixer"
    mixes: ClassVar[bool] = True

    prunes: bool = False  # it leaves out the poor moves that training made only to keep exploring

    @staticmethod
    def extra_heads(spec: GameSpec) -> tuple[int, ...]:
        return 1, EACH_ACTION

    def logits(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> Values:
        if not self.prunes:
            return super().logits(arrays, stacks, mask)
        logits, _, advantages = self.architecture.all_heads(*arrays, stacks)
        return pruned(logits, advantages, mask)


@dataclass(frozen=True)
class Planner(ActorWithValues):
    """An actor that searches at play. It values the state for every seat."""

    kind: ClassVar[str] = "planner"

    discount: float
    play_simulations: int

    @staticmethod
    def extra_heads(spec: GameSpec) -> tuple[int, ...]:
        return spec.seats, EACH_ACTION

    @property
    def simulations(self) -> int:
        return self.play_simulations

    def seat_values(self, arrays: NetworkArrays, stacks: Stacks) -> Float[Array, "batch seats"]:
        """Return each seat's value, from the mover's on."""
        return self.architecture.all_heads(*arrays, stacks)[1] / self.reward_scale


@dataclass(frozen=True)
class SoftenedPlanner(Planner):
    """A planner that was trained without search, and so is too sure of its moves to guide one.

    Its last head has the values that count the margin too, which only training reads.
    """

    kind: ClassVar[str] = "softened-planner"

    sharpness: float  # multiplies its network's logits

    @staticmethod
    def extra_heads(spec: GameSpec) -> tuple[int, ...]:
        return *Planner.extra_heads(spec), spec.seats

    def logits(self, arrays: NetworkArrays, stacks: Stacks, mask: Array) -> Values:
        return self.sharpness * self.architecture(*arrays, stacks)


def mixing_twin(model: Model) -> Model | None:
    """Return the same actor as one that draws its moves, if it is one that does not."""
    twins: dict[type, Any] = {Actor: MixingActor, ActorWithCritic: MixingActorWithCritic}
    own: Any = model
    if not (twin := twins.get(type(model))):
        return None
    return twin(own.architecture, *(getattr(own, name) for name in own.constants()))


_ACTORS = (Actor, ActorWithCritic, MixingActor, MixingActorWithCritic, Mixer, Planner)
NETWORKS: dict[str, Any] = {each.kind: each for each in (QNetwork, *_ACTORS, SoftenedPlanner)}


@dataclass(frozen=True)
class Ensemble:
    """Its arrays are a tuple of its members' arrays."""

    kind: ClassVar[str] = "ensemble"

    members: tuple[Model, ...]
    combine: Combine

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
    def mixes(self) -> bool:
        return self.combine == "mean" and all(x.mixes for x in self.members)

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

    def next_state(self, arrays: tuple[Any, ...], stacks: Stacks) -> States:
        each = self._seen(arrays, stacks)
        return jnp.hstack([m.next_state(own, seen) for m, own, seen in each if m.memory_units])

    def to_state(self, arrays: tuple[Any, ...]) -> State:
        members = [m.to_state(own) for m, own in zip(self.members, arrays, strict=True)]
        return {"kind": self.kind, "combine": self.combine, "members": members}

    def _seen(self, arrays: tuple[Any, ...], stacks: Stacks) -> list[tuple[Model, Any, Stacks]]:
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


def _reward_scales(model: Model) -> list[float]:
    """List the scales of all the networks in a model, or none if any of them has no values."""
    if isinstance(model, Ensemble):
        each = list(map(_reward_scales, model.members))
        return [scale for scales in each for scale in scales] if all(each) else []
    return [model.reward_scale] if isinstance(model, QNetwork | ActorWithValues) else []
