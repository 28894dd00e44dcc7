"""Starting JAX, and choosing its devices. Their thread count changes the bits of a result."""

import os
import platform
from functools import cache
from importlib.metadata import version
from typing import Any

import jax
from jax._src.lib import xla_client
from jax._src.xla_bridge import backends_are_initialized
from loky import cpu_count

from sparring.runtime.caches import cache_folder, heal_jax_cache
from sparring.runtime.compiling import add_compiling
from sparring.runtime.errors import SparringError, how_to_install
from sparring.runtime.process import is_for_one_run

_THREADS = "PJRT_NPROC"
_MOST_USEFUL_THREADS = 4  # beyond this, networks of our size wait more than they gain

_own_threads: dict[Any, int] = {}  # of each device that `own_cpu` has made


def default_threads(sharers: int = 1) -> int:
    """Return the threads for each of this many processes that share the machine."""
    chosen = jax.config.values["jax_default_device"]
    if sharers == 1 and chosen in _own_threads:
        return _own_threads[chosen]
    if sharers == 1 and _THREADS in os.environ:
        return int(os.environ[_THREADS])
    if sharers == 1 and backends_are_initialized():
        return cpu_count()
    return min(max(cpu_count() // sharers, 1), _MOST_USEFUL_THREADS)


def same_threads() -> dict[str, str]:
    """Return the environment in which another process computes the same bits as this one."""
    return {_THREADS: str(default_threads())}


def start_jax(threads: int | None = None) -> None:
    """Call before the first computation. The first call fixes the `threads` of JAX's own CPU."""
    if not backends_are_initialized():
        os.environ[_THREADS] = str(threads or default_threads())
        # For learning/lanes.py. Work that is not shared out stays on the first.
        if jax.config.values["jax_num_cpu_devices"] == -1:
            jax.config.update("jax_num_cpu_devices", default_threads())
        _prepare_for_gpu()
    _count_compiling()
    folder = cache_folder("jax")
    if folder and jax.config.values["jax_compilation_cache_dir"] is None:
        heal_jax_cache(folder)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@cache  # so that it is done once
def _count_compiling() -> None:
    def note(event: str, duration_secs: float, **_: object) -> None:
        add_compiling(duration_secs * (event == "/jax/core/compile/backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(note)


def _prepare_for_gpu() -> None:
    # By default JAX takes most of a GPU's memory, and adds in an order that varies between runs.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if "xla_gpu_deterministic_ops" not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{flags} --xla_gpu_deterministic_ops=true".strip()


def devices(kind: str) -> list[jax.Device]:
    """Return this process's devices for a value of the `device` setting."""
    # Left alone, JAX starts every GPU that it sees: that takes memory on each, and fails if one is
    # busy. A user's own program may want them later, so there the choice is not ours.
    is_open = not (backends_are_initialized() or jax.config.values["jax_platforms"])
    if kind == "cpu" and is_open and is_for_one_run():
        jax.config.update("jax_platforms", "cpu")
    try:
        return jax.local_devices(backend=kind)
    except RuntimeError as error:
        remedy = f"An NVIDIA GPU needs Linux, its driver, and {how_to_install('cuda')}"
        raise SparringError(
            f"device = {kind!r}: JAX finds none. {remedy if kind == 'gpu' else ''}".rstrip()
            + f"\nJAX says: {error}"
        ) from error


def device_for_run(kind: str, threads: int) -> jax.Device:
    """Start JAX, and return where a run is to compute. It holds back nothing else in a program."""
    start_jax(threads if is_for_one_run() else None)
    return own_cpu(threads) if kind == "cpu" and threads != default_threads() else devices(kind)[0]


@cache
def own_cpu(threads: int, purpose: str = "") -> jax.Device:
    """Return a device with a pool of threads of its own, beside JAX's. Each purpose gets one."""
    usual, os.environ[_THREADS] = os.environ.get(_THREADS), str(threads)
    try:
        client: Any = xla_client.make_cpu_client(num_devices=threads)
    finally:
        del os.environ[_THREADS]
        os.environ.update({_THREADS: usual} if usual else {})
    _own_threads[device := client.local_devices()[0]] = threads
    return device


def for_playing(arrays: Any) -> Any:
    """Put a policy's arrays on the CPU, unless a run in progress has chosen its device.

    A GPU would cost a round trip for every simulation of a search, and rounds products more.
    """
    is_chosen = jax.config.values["jax_default_device"] or jax.default_backend() == "cpu"
    return jax.device_put(arrays, None if is_chosen else jax.local_devices(backend="cpu")[0])


def devices_in_use() -> list[jax.Device]:
    """Return all those of the kind that computes by default, which a run sets to its `device`."""
    chosen = jax.config.values["jax_default_device"]
    is_device = isinstance(chosen, jax.Device)
    return chosen.client.local_devices() if is_device else jax.local_devices(backend=chosen)


def platform_summary() -> str:
    """Describe the hardware and libraries. Equal bits are promised only while these stay."""
    versions = ", ".join(f"{name} {version(name)}" for name in ("jaxlib", "numba", "numpy"))
    device = devices_in_use()[0]
    accelerator = "" if device.platform == "cpu" else f" and {device.device_kind}"
    return f"{platform.system()} {platform.machine()}{accelerator} with {versions}"
