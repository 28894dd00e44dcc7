"""The processes that train one run together, as one of them sees it.

Every method that talks to the others must be called by all of them, in the same order.
"""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec
from jaxtyping import UInt8

_AXIS = "team"
_SMALLEST_MESSAGE = 1024
# XLA would share out element-wise loops that take less time than waking a thread does. Matrix
# products still use every thread.
_LOOPS_ON_ONE_THREAD = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}

Bytes = UInt8[np.ndarray, "..."]


class TeammateError(Exception):
    """Another process stopped answering. The launcher, which sees more, explains it."""


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    platform: str = "cpu"

    @property
    def leads(self) -> bool:
        """Process 0 evaluates, logs and writes the policies."""
        return self.rank == 0

    def own(self, purpose: str) -> str:
        """Return the name of a random stream that differs between the processes."""
        return f"{purpose} of process {self.rank}" if self.rank else purpose

    # Inside compiled code.

    def mean(self, arrays: Any) -> Any:
        return arrays if self.size == 1 else jax.lax.pmean(arrays, _AXIS)

    def compiled(
        self, function: Callable[..., Any], own_arguments: Collection[int]
    ) -> Callable[..., Any]:
        """Compile a function that calls `mean`, as `jax.jit` does.

        The arguments at the given places differ between processes, and are shards of one joined
        array. The others are the same everywhere. Each process gets its own results back.
        """
        if self.size == 1:
            return jax.jit(function, compiler_options=_LOOPS_ON_ONE_THREAD)

        def layout(count: int) -> tuple[PartitionSpec, ...]:
            return tuple(
                PartitionSpec(_AXIS) if place in own_arguments else PartitionSpec()
                for place in range(count)
            )

        @jax.jit
        def on_shards(*arguments: Any) -> Any:
            specs: Any = {"in_specs": layout(len(arguments)), "out_specs": PartitionSpec()}
            return jax.shard_map(function, mesh=self._mesh, check_vma=False, **specs)(*arguments)

        def call(*arguments: Any) -> Any:
            joined = map(self._joined, arguments, layout(len(arguments)))
            return jax.tree.map(lambda array: array.addressable_data(0), on_shards(*joined))

        return call

    def _joined(self, arrays: Any, spec: PartitionSpec) -> Any:
        sharding = NamedSharding(self._mesh, spec)

        def join(part: jax.Array) -> jax.Array:
            shape = (self.size * len(part), *part.shape[1:]) if spec else part.shape
            return jax.make_array_from_single_device_arrays(shape, sharding, [part])

        return jax.tree.map(join, jax.device_put(arrays, self.device))

    @property
    def device(self) -> jax.Device:
        return self._mesh.devices[self.rank]

    @cached_property
    def _mesh(self) -> Mesh:
        first = [jax.local_devices(rank, self.platform)[0] for rank in range(self.size)]
        return Mesh(first, (_AXIS,), (AxisType.Auto,))

    # Between calls.

    def any(self, *wishes: bool) -> list[bool]:
        """Return whether any process has each wish."""
        if self.size == 1:
            return list(wishes)
        return [bool(wish.any()) for wish in self._gather_bytes(np.array(wishes, np.uint8)).T]

    def all(self, holds: bool) -> bool:
        return not self.any(not holds)[0]

    def wait(self) -> None:
        """Wait until every process has got this far."""
        self.any(False)

    def gather(self, value: Any) -> list[Any]:
        """Return each process's JSON value, in the order of their ranks."""
        if self.size == 1:
            return [value]
        text = json.dumps(value).encode()
        longest = self._gather_bytes(np.array([len(text)]).view(np.uint8)).view(np.int64).max()
        # To a power of two, as each size is compiled.
        padded = text.ljust(max(1 << int(longest).bit_length(), _SMALLEST_MESSAGE))
        return [json.loads(row.tobytes()) for row in self._gather_bytes(np.frombuffer(padded, "B"))]

    def leaders(self, arrays: Any) -> Any:
        """Return process 0's NumPy arrays in place of these, which have the same shapes."""

        def copy(array: np.ndarray) -> np.ndarray:
            offered = np.frombuffer(array.tobytes(), np.uint8) * np.uint8(self.leads)
            return np.array(self._sum(offered)).view(array.dtype).reshape(array.shape)

        return arrays if self.size == 1 else jax.tree.map(copy, arrays)

    def leaders_bytes(self, content: bytes) -> bytes:
        """Return process 0's bytes, whatever their length."""
        size = self.gather(len(content))[0]
        return self.leaders(np.frombuffer(content[:size].ljust(size), np.uint8)).tobytes()

    def _gather_bytes(self, own: Bytes) -> Bytes:
        return np.asarray(self._gather(own))

    @cached_property
    def _gather(self) -> Callable[..., Any]:
        return self.compiled(lambda own: jax.lax.all_gather(own, _AXIS), own_arguments=[0])

    @cached_property
    def _sum(self) -> Callable[..., Any]:
        return self.compiled(lambda own: jax.lax.psum(own, _AXIS), own_arguments=[0])


ALONE = Team()


@contextmanager
def watching_teammates() -> Iterator[None]:
    """Tell a broken connection from any other fault in compiled code."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if any(library in str(error).lower() for library in ("gloo", "nccl", "coordination")):
            raise TeammateError(str(error)) from error
        raise
