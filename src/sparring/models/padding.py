"""Padding batches to a few sizes, because JAX compiles a function once for each size."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

_SMALLEST_BATCH = 16


def call_padded(function: Callable[..., Any], usual: int, *batches: Any) -> np.ndarray:
    """Call a compiled function on batches padded to a power of two, or to the `usual` size."""
    count = len(jax.tree.leaves(batches)[0])
    size = max(2 ** (count - 1).bit_length(), _SMALLEST_BATCH)
    if count != usual:
        rows = np.minimum(np.arange(min(size, usual) if count < usual else size), count - 1)
        batches = jax.tree.map(lambda array: array[rows], batches)
    return np.asarray(function(*batches))[:count]
