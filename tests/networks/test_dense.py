"""Small networks in Numba and NumPy, against their twins in JAX."""

import jax
import numpy as np
import pytest

from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.experience.replay import Outcomes
from sparring.learning.experience.streams import Moves
from sparring.learning.optimiser import fresh_adam
from sparring.methods.dqn import engines
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.dqn.update import RATES, Batch, Trained
from sparring.networks.architecture import Architecture
from sparring.networks.backends.numpy_network import NumpyNetwork
from sparring.networks.encoders import LeafScaling, no_scaling
from sparring.networks.models import NetworkArrays
from sparring.networks.settings import NetworkSettings
from sparring.runtime.team import ALONE

ACTIONS, FRAMES, BATCH, UPDATES = 5, 2, 40, 3
AMOUNTS, BYTES = Leaf((), (2, 3), "float32"), Leaf((), (2, 3), "uint8")
CATEGORIES = Leaf((), (3,), "int64", (3, 4, 3))
RARE_CATEGORIES = Leaf((), (3,), "int64", (3, 40, 9))  # whose products skip zeros


def after_two_rounds(leaf, agent, engine_type):
    """Return all that an engine gives, from random weights and samples."""
    rng, spec, count = np.random.default_rng(0), GameSpec((leaf,), ACTIONS), BATCH * UPDATES
    settings = DQNSettings(**{"batch_size": BATCH, "updates": UPDATES, "acts_behind": True} | agent)
    network = Architecture(spec, settings.network.suited_to(spec), FRAMES)
    scaling = (LeafScaling(np.array([0, 1, 0], "f"), rng.random((2, 3), "f")),)
    online, target = rng.standard_normal((2, network.size), "f") / 3
    trained = Trained(online, target, fresh_adam(online), 0 * online)
    more = ((), ALONE, count) if engine_type is engines.XlaEngine else ()
    engine = engine_type(settings, network, *more)
    engine.load(trained, online, no_scaling(spec) if leaf.categories else scaling)

    def seen():
        return (rng.integers(3, size=(count, FRAMES, *leaf.shape)).astype(leaf.dtype),)

    for _ in range(2):
        reward, discount, importance = rng.random((3, count), "f")
        mask = rng.random((count, ACTIONS)) < 0.5
        discount *= mask.any(axis=1) & (rng.random(count) < 0.8)
        moves = Moves(seen(), mask, rng.integers(ACTIONS, size=count, dtype=np.int32))
        outcomes = Outcomes(4 * reward, discount, seen(), mask, rng.random(count) < 0.9)
        rates = np.array([0.01, 0.3, *[1] * (len(RATES) - 1)], "f")
        stats, errors = engine.start_round(Batch(moves, outcomes, None, importance), rates, {})
    acted = engine.q_values(seen())
    return jax.device_get(jax.tree.leaves((engine.trained, acted, stats, errors)))


@pytest.mark.parametrize(
    ("leaf", "agent"),
    [
        (AMOUNTS, {"network": {"hidden": (70, 33), "optimism": 2}}),
        (AMOUNTS, {"network": {"hidden": (), "output_bias": False}, "max_grad_norm": 0.1}),
        (BYTES, {"network": {"hidden": (9,), "dueling": False, "layer_norm": False}}),
        (BYTES, {"double": False, "loss": "huber", "target_update": "hard", "target_every": 4}),
        (CATEGORIES, {"acts_behind": False}),
        (RARE_CATEGORIES, {"network": {"hidden": (40,)}}),
    ],
)
def test_rounds_in_numba_give_what_those_in_jax_do(leaf, agent):
    fast = after_two_rounds(leaf, agent, engines.NumbaEngine)
    slow = after_two_rounds(leaf, agent, engines.XlaEngine)
    for ours, theirs in zip(fast, slow, strict=True):
        np.testing.assert_allclose(ours.ravel(), theirs.ravel(), rtol=1e-3, atol=2e-4)


def test_a_round_on_another_thread_gives_the_same_bits(monkeypatch):
    alone = after_two_rounds(AMOUNTS, {}, engines.NumbaEngine)
    monkeypatch.setattr(engines, "_WORTH_A_THREAD", 0)
    monkeypatch.setattr(engines, "default_threads", lambda: 2)
    helped = after_two_rounds(AMOUNTS, {}, engines.NumbaEngine)
    assert all(map(np.array_equal, alone, helped))


@pytest.mark.parametrize("count", [1, 7])
@pytest.mark.parametrize(
    ("shape", "extra_heads"),
    [
        ({}, ()),
        ({"dueling": False, "layer_norm": False, "activation": "tanh", "optimism": 2}, (3,)),
        ({"hidden": (), "output_bias": False, "dueling": False}, ()),
    ],
)
def test_a_network_in_numpy_gives_what_it_does_in_jax(shape, extra_heads, count):
    leaves = (Leaf(("a",), (2, 3), "uint8"), Leaf(("b",), (2,), "uint8", (3, 4), (0, 0)))
    spec, rng = GameSpec(leaves, 5), np.random.default_rng(0)
    network = Architecture(spec, NetworkSettings(**shape).suited_to(spec), 1, extra_heads)
    scaling = [LeafScaling(*rng.random((2, 2, 3), "f")), *no_scaling(spec)[1:]]
    arrays = NetworkArrays(rng.standard_normal(network.size, "f"), tuple(scaling))
    stacks = tuple(rng.integers(3, size=(count, 1, *x.shape), dtype="uint8") for x in leaves)
    expected = np.column_stack(network.heads(arrays.weights, network.encode(scaling, stacks)))
    assert NumpyNetwork(network, arrays)(stacks) == pytest.approx(expected, abs=1e-4)
