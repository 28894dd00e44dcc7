"""Independent random streams from one seed."""

import zlib

import numpy as np
from jaxtyping import Int64

MAX_SEED = 2**63 - 1


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Return a generator. Those with different purposes are unrelated, whatever their seeds."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), seed])


def episode_seeds(rng: np.random.Generator, count: int) -> Int64[np.ndarray, " count"]:
    # 32 bits, because many games hand their seed to libraries that take no more.
    return rng.integers(2**32, size=count)
