"""Sharing independent work among cores, within one compiled call.

XLA runs a small network's steps on one core, however many it has. But JAX is started with a CPU
device for each thread, and devices do run at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import jax
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from sparring.runtime.devices import devices_in_use, own_cpu

_AXIS = "lanes"


@dataclass(frozen=True)
class Lanes:
    count: int

    @classmethod
    def for_jobs(cls, jobs: int) -> Self:
        """Make as many lanes as share the jobs evenly. A run on a GPU keeps to that one."""
        cores = sum(device.platform == "cpu" for device in devices_in_use()) or 1
        return cls(max(n for n in range(1, cores + 1) if jobs % n == 0))

    def map(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Map as `jax.vmap` does. A lane takes its jobs one by one, so each fits in the cache."""

        def one_by_one(*share: Any) -> Any:
            return jax.lax.map(lambda job: function(*job), share)

        def in_lane(*share: Any) -> Any:
            return jax.lax.all_gather(one_by_one(*share), _AXIS, tiled=True)

        if self.count == 1:
            return one_by_one(*arguments)
        split, whole = PartitionSpec(_AXIS), PartitionSpec()
        return jax.shard_map(
            in_lane, mesh=self._mesh, in_specs=split, out_specs=whole, check_vma=False
        )(*arguments)

    def copy_to_each(self, arrays: Any) -> Any:
        """Put arrays where a call with `map` leaves its results, so that it compiles only once."""
        return jax.device_put(arrays, NamedSharding(self._mesh, PartitionSpec()))

    @cached_property
    def _mesh(self) -> Mesh:
        return Mesh(devices_in_use()[: self.count], (_AXIS,), (AxisType.Auto,))


def one_copy(arrays: Any) -> Any:
    """Take one copy of arrays that each lane has, for work that only one of them need do."""
    return jax.tree.map(lambda array: array.addressable_data(0), arrays)


def in_spare_lane(arrays: Any) -> Any:
    """Put arrays where work on them runs beside other work, if the CPU has threads for that."""
    first, last = devices_in_use()[0], devices_in_use()[-1]
    return jax.device_put(arrays, last if first.platform == "cpu" else first)


def lone_lane(purpose: str) -> jax.Device:
    """Return a device with one thread, whose bits are the same on any number of cores.

    It leaves the other cores to the games, and loses no time in handing work between threads.
    """
    first, *others = devices_in_use()
    return own_cpu(1, purpose) if others and first.platform == "cpu" else first
