"""Where compiled code is kept between processes."""

import os
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


@cache
def cache_folder(name: str) -> Path | None:
    """A folder that can be written, or None, in which case every process compiles afresh."""
    folder = Path(os.environ.get("SPARRING_CACHE") or user_cache_path("sparring")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder
