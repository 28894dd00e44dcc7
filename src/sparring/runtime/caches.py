"""Where compiled code is kept between processes, and how a damaged entry leaves."""

import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from platformdirs import user_cache_path

_STAMP = ".checked"
_SECONDS_TO_REACH_THE_DISK = 60  # until then, a power cut can still damage a sound entry


@cache
def cache_folder(name: str) -> Path | None:
    """Return a folder that can be written, or None, so that every process compiles afresh."""
    folder = Path(os.environ.get("SPARRING_CACHE") or user_cache_path("sparring")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


def heal_jax_cache(folder: Path) -> None:
    """Remove damaged entries. JAX writes each in place, and never replaces one it cannot read."""
    _remove_damaged(folder, "*-cache", _decompresses)


def heal_numba_cache(folder: Path) -> None:
    """Remove damaged entries. Numba writes them without a sync, and raises at one that is cut."""
    _remove_damaged(folder, "*/*.nb[ic]", lambda data: data.endswith(b"."))  # as any pickle does


def _remove_damaged(folder: Path, pattern: str, is_whole: Callable[[bytes], bool]) -> None:
    """Remove those damaged since the last look. One that is still being written is merely lost."""
    stamp = folder / _STAMP
    with suppress(OSError), tempfile.TemporaryFile(dir=folder) as probe:
        now = os.fstat(probe.fileno()).st_mtime  # by the clock of the storage, which may be shared
        checked = stamp.stat().st_mtime if stamp.exists() else 0
        for entry in folder.glob(pattern):
            with suppress(FileNotFoundError):  # another process was quicker
                is_new = checked > now or entry.stat().st_mtime >= checked
                if is_new and not is_whole(entry.read_bytes()):
                    entry.unlink()
        stamp.touch()
        os.utime(stamp, (now, now - _SECONDS_TO_REACH_THE_DISK))


def _decompresses(data: bytes) -> bool:
    """Try it with the library that JAX picks here, so that another one's entry is replaced too."""
    library = zlib
    for name in ("zstandard", "compression.zstd"):
        with suppress(ImportError):
            library = import_module(name)
    try:
        return bool(library.decompress(data))
    except Exception:  # each has its own
        return False
