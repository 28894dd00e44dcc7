"""A user's own Equinox network, behind the same face as the built-in ones."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.optimiser import Weights
from sparring.networks.architecture import Architecture
from sparring.networks.move_head import summed_over_parts
from sparring.networks.settings import EACH_ACTION, NetworkSettings
from sparring.runtime.errors import SparringError, brief
from sparring.usercode.code import Code, blamed_on


def architecture_for(
    spec: GameSpec, settings: NetworkSettings, frames: int, extra_heads: tuple[int, ...] = ()
) -> Architecture:
    if not settings.code:
        return Architecture(spec, settings, frames, extra_heads)
    make = Code.of(settings.code).load("network", "agent.network.code")
    if isinstance(make, eqx.Module):
        raise SparringError("Give the network's class, or a function that makes it, not a network.")
    return OwnArchitecture(spec, settings, frames, extra_heads, make=make)


@dataclass(frozen=True)
class OwnArchitecture(Architecture):
    """`make(shape, actions, key)` gives a module from one observation to each action's output.

    It may give the state's value too, as the second of a pair. Its floating-point arrays are the
    weights. All else is made afresh from the code.
    """

    make: Callable[..., Any] = field(kw_only=True)

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        module = self._module(int(rng.integers(2**31)))
        arrays = jax.tree.leaves(eqx.filter(module, eqx.is_inexact_array))
        return self.join(dict(zip(self.shapes, map(np.asarray, arrays), strict=True)))

    def _heads(self, learnt: Any, encoded: list[Array]) -> tuple[Array, Array | None, list[Array]]:
        module = eqx.combine(learnt, self._parts[1])
        inputs = [
            x.reshape(x.shape[0], *self._input_shape(leaf))
            for leaf, x in zip(self._input_leaves, encoded, strict=False)
        ]
        with blamed_on(self._title):
            outputs, value = jax.vmap(module)(self._by_leaf(inputs)), None
        if isinstance(outputs, tuple) and len(outputs) == 2 and outputs[1].size == len(inputs[0]):
            outputs, value = outputs[0], outputs[1].ravel()
        if getattr(outputs, "shape", ())[1:] != (self._width,):
            gave = f"shape {outputs.shape[1:]}" if hasattr(outputs, "shape") else "no single array"
            raise SparringError(
                f"{self._title} gives {gave}. It should give a value for each action: shape "
                f"({self._width},)."
            )
        sizes = (EACH_ACTION, *self.extra_heads)
        ends = list(accumulate(size or self._actions for size in sizes))[:-1]
        heads = jnp.split(outputs, ends, axis=-1) if ends else [outputs]
        if self.wiring:
            slots = encoded[len(inputs)][:, -1]
            pairs = zip(sizes, heads, strict=True)
            heads = [x if size else summed_over_parts(x, slots) for size, x in pairs]
        return heads[0], value, heads[1:]

    @property
    def _actions(self) -> int:
        """A move of a plain game gets the sum of the outputs for its parts."""
        return self.wiring.parts if self.wiring else self.spec.actions

    @property
    def _width(self) -> int:
        """What it is told the number of actions is. Any extra heads are further outputs."""
        return sum(size or self._actions for size in (EACH_ACTION, *self.extra_heads))

    @cached_property
    def _outline(self) -> Any:
        return self._parts[0]

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        with jax.ensure_compile_time_eval():  # this may first be asked for while JAX traces
            learnt, fixed = eqx.partition(self._module(0), eqx.is_inexact_array)
        if not jax.tree.leaves(learnt):
            raise SparringError(f"{self._title} has no floating-point arrays to learn.")
        return learnt, fixed

    def _module(self, seed: int) -> eqx.Module:
        shape = self._by_leaf([self._input_shape(leaf) for leaf in self._input_leaves])
        with blamed_on(f"{self._title}, called with (shape, actions, key),"):
            module = self.make(shape, self._width, jax.random.key(seed))
        if not isinstance(module, eqx.Module):
            raise SparringError(f"{self._title} gave {brief(module)}, which is no equinox.Module.")
        return module

    def _input_shape(self, leaf: Leaf) -> tuple[int, ...]:
        shape = (leaf.inputs,) if leaf.categories or not leaf.shape else leaf.shape
        return (self.frames, *shape) if self.frames > 1 else shape

    def _by_leaf(self, items: list[Any]) -> Any:
        """Return the item itself for a plain observation, and a dict for one with parts."""
        leaves = self._input_leaves
        if not leaves[0].path:
            return items[0]
        return {leaf.key: item for leaf, item in zip(leaves, items, strict=True)}

    @property
    def _title(self) -> str:
        return f"The network {Code.of(self.settings.code).name}"
