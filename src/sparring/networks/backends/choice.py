"""Which backend runs a network. It follows from sizes and settings alone, so a resume keeps it."""

from collections.abc import Callable
from typing import Literal

from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import Logits
from sparring.networks.architecture import Architecture
from sparring.networks.backends.numpy_network import NumpyNetwork
from sparring.networks.models import NetworkArrays

Backend = Literal["numpy", "numba", "xla"]

_MOST_NUMBA_WEIGHTS = 300_000  # past that they leave the cache, and XLA's matrix products win
_MOST_NUMPY_WEIGHTS = 100_000
_MOST_NUMPY_WORK = 400_000  # weights times observations. Past that, BLAS would start threads.


def backend_for(network: Architecture, batch: int, allows_numba: bool = False) -> Backend:
    """Return the quickest for batches of this size.

    Numba runs only Q-networks, and takes seconds to load, so the caller has to allow it.
    """
    settings, spec = network.settings, network.spec
    if not settings.is_only_dense:
        return "xla"
    is_plain = settings.activation == "relu" and len(spec.leaves) == 1
    if allows_numba and is_plain and network.size <= _MOST_NUMBA_WEIGHTS:
        return "numba"
    is_small = network.size <= min(_MOST_NUMPY_WEIGHTS, _MOST_NUMPY_WORK / batch)
    return "numpy" if is_small and not spec.has_slots and network.frames == 1 else "xla"


def action_outputs(
    backend: Backend, network: Architecture, arrays: NetworkArrays
) -> Callable[[Stacks], Logits]:
    """Return the network's first head as a function on that backend, which is not XLA."""
    if backend == "numpy":
        both = NumpyNetwork(network, arrays)
        return lambda stacks: both(stacks)[:, :-1]
    from sparring.networks.backends.numba_network import NumbaNetwork  # it imports Numba

    dense = NumbaNetwork(network, arrays.scaling)
    padded = dense.padded(arrays.weights)
    return lambda stacks: dense(padded, stacks)
