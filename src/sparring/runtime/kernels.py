"""Numba compilation, with a cache that cannot go stale."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from sparring.runtime.caches import cache_folder, heal_numba_cache
from sparring.runtime.compiling import add_compiling

KERNEL_SOURCES = (
    "runtime/kernels.py",
    "games/*.py",
    "games/builtin/*/*.py",
    "learning/experience/*.py",
    "networks/backends/*.py",
    "search/*.py",
    "methods/dqn/numba_round.py",
    "methods/alphazero/replay.py",
)
"""Every file that holds a kernel, or a constant that one reads."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a function on its first call, and keep the result on disk.

    A kernel works in arrays that it is given, and cannot make new ones. That lets Numba drop its
    reference counts, which would cost far more than the work of a game's step.
    """
    folder = _folder_for_these_sources()
    # Numba reads the folder when it decorates, so the user's own functions are not affected.
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        compiled = numba.njit(nogil=True, forceinline=True, _nrt=False)(function)
        if folder and not numba.config.DISABLE_JIT:
            compiled._cache = _LightCache(function)
        return cast(_Function, compiled)
    finally:
        numba.config.CACHE_DIR = users_folder


def inner_kernel(function: _Function) -> _Function:
    """Compile arithmetic that only kernels call, which saves most of the time to compile it.

    A division by zero in it gives infinity, as in NumPy.
    """
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, numba.njit(_nrt=False, error_model="numpy", **unwrapped)(function))


def inlined_kernel(function: _Function) -> _Function:
    """Compile a function that is given kernels. Only inlined can its callers be cached."""
    return cast(_Function, numba.njit(inline="always")(function))


class _CompilingTimer(event.TimingListener):
    _counted = 0.0

    def on_end(self, ended: Any) -> None:
        super().on_end(ended)
        if self.done:
            add_compiling(self.duration - self._counted)
            self._counted = self.duration


event.register("numba:compile", _CompilingTimer())


class _LightCache(FunctionCache):
    """Loads a kernel without first importing Numba's whole compiler, and SciPy with it.

    Only compiling needs them, and a kernel calls nothing of Numba's runtime.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _folder_for_these_sources() -> Path | None:
    # Numba misses edits to a callee or a constant in another file, so key on all that hold any.
    package = Path(__file__).parent.parent
    files = [path for pattern in KERNEL_SOURCES for path in package.glob(pattern)]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files)))
    if folder := cache_folder(f"numba/{digest.hexdigest()[:16]}"):
        heal_numba_cache(folder)
    return folder
