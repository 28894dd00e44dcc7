"""Memory: refusing a job that cannot fit, and sparing the garbage collector."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import DTypeLike

from sparring.runtime.errors import SparringError

_OWN_GROUPS, _ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version of control groups, by controller: the limit, the use, and a prefix in the stats.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
_CACHE_LINE = 64


def require_memory(needed: int, what: str, remedy: str) -> None:
    rooms = [(psutil.virtual_memory().available, "")]
    rooms += [(room, " under this process's ulimit") for room in _room_under_ulimit()]
    rooms += [(room, " under the limit of this container or job") for room in _room_in_groups()]
    available, under = min(rooms)
    if needed > available:
        raise SparringError(
            f"{what} needs {needed / 1e9:,.1f} GB of memory, and {max(available, 0) / 1e9:,.1f} GB "
            f"is available{under}. {remedy}"
        )


def _room_under_ulimit() -> list[int]:
    rooms: list[int] = []
    if sys.platform == "linux":  # others have no such limits, or do not enforce them
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                rooms.append(limit - taken)
    return rooms


def _room_in_groups() -> Iterator[int]:
    """Find the room in this control group and those above it. A container may see only the top."""
    try:
        lines = _OWN_GROUPS.read_text("utf-8", "surrogateescape").splitlines()
    except OSError:
        return
    for _, controller, own in (line.split(":", 2) for line in lines):
        if controller in _GROUP_FILES:
            group = Path(own.lstrip("/"))
            for level in (group, *group.parents):
                with suppress(OSError, ValueError):  # it is hidden, or its limit is "max"
                    yield _room_in(_ALL_GROUPS / controller / level, *_GROUP_FILES[controller])


def _room_in(group: Path, limit: str, use: str, prefix: str) -> int:
    room = int((group / limit).read_bytes()) - int((group / use).read_bytes())
    with suppress(OSError):  # cached files count as used, but give way
        stats = dict(map(str.split, (group / "memory.stat").read_text("utf-8").splitlines()))
        room += sum(int(stats.get(prefix + kind, 0)) for kind in ("active_file", "inactive_file"))
    return room


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the collector while many objects are made, which it would search again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def aligned_zeros(count: int, dtype: DTypeLike) -> np.ndarray:
    """Return an array that starts a cache line, where vector loads take half the time."""
    size = count * np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(dtype)
