"""Independent random streams from one seed."""

import zlib
from hashlib import blake2b

import numpy as np
from jaxtyping import Int64

MAX_SEED = 2**63 - 1
_INCREMENT = 0x5851F42D4C957F2D14057B7EF767814F  # PCG's usual one


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Return a generator. Those with different purposes are unrelated, whatever their seeds."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), seed])


def episode_seeds(rng: np.random.Generator, count: int) -> Int64[np.ndarray, " count"]:
    # 32 bits, because many games hand their seed to libraries that take no more.
    return rng.integers(2**32, size=count)


def reseeded(rng: np.random.Generator, seed: int) -> np.random.Generator:
    """Start a generator of the default kind afresh, several times faster than making a new one."""
    state = {
        "state": int.from_bytes(blake2b(b"%d" % seed, digest_size=16).digest()),
        "inc": _INCREMENT,
    }
    rng.bit_generator.state = {
        "bit_generator": "PCG64",
        "state": state,
        "has_uint32": 0,
        "uinteger": 0,
    }
    return rng
