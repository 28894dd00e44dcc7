"""Starting JAX. Its thread count changes the bits of a result, and is fixed once it has started."""

import os
import platform
from importlib.metadata import version

import jax
from jax._src.xla_bridge import backends_are_initialized
from loky import cpu_count

from sparring.base.caches import cache_folder
from sparring.base.errors import SparringError

_THREADS = "PJRT_NPROC"
_MOST_USEFUL_THREADS = 4  # beyond this, networks of our size wait more than they gain


def default_threads() -> int:
    if _THREADS in os.environ:
        return int(os.environ[_THREADS])
    return cpu_count() if backends_are_initialized() else min(cpu_count(), _MOST_USEFUL_THREADS)


def start_jax(threads: int | None = None) -> None:
    """Call before the first computation. Without `threads`, any count will do."""
    if not backends_are_initialized():
        os.environ[_THREADS] = str(threads or default_threads())
        # For learning/lanes.py. Work that is not shared out stays on the first.
        if jax.config.values["jax_num_cpu_devices"] == -1:
            jax.config.update("jax_num_cpu_devices", default_threads())
    elif threads not in (None, default_threads()):
        raise SparringError(
            f"This run needs threads = {threads}, but JAX already runs in this process with "
            f"{default_threads()}. Start the run in a new process."
        )
    folder = cache_folder("jax")
    if folder and jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def platform_summary() -> str:
    """Equal bits are promised only while this stays the same."""
    versions = ", ".join(f"{name} {version(name)}" for name in ("jaxlib", "numba", "numpy"))
    return f"{platform.system()} {platform.machine()} with {versions}"
