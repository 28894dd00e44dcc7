import jax
import numpy as np
import pytest
from helpers import ints

from sparring import SparringError
from sparring.games.protocol import GameSpec
from sparring.games.spaces import Leaf
from sparring.learning.experience.frames import StreamMemory
from sparring.networks.architecture import Architecture
from sparring.networks.encoders import encode, measure_scaling, no_scaling
from sparring.networks.layers import Convolution, Dense
from sparring.networks.settings import NetworkSettings


def spec_of(*shapes):
    return GameSpec(tuple(Leaf((i,), shape, "float32") for i, shape in enumerate(shapes)), 3)


def network_for(spec, frames=1, **settings):
    return Architecture(spec, NetworkSettings.parse(settings).suited_to(spec), frames)


@pytest.mark.parametrize(("kernel", "stride"), [((3, 3), 1), ((3, 3), 2), ((4, 4), 4), ((2, 5), 3)])
def test_patches_equal_a_real_convolution(kernel, stride):
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=(2, 9, 13, 3)), rng.normal(size=(*kernel, 3, 4))
    layer = Convolution(Dense(weight.reshape(-1, 4), np.zeros(4), None), kernel, stride)
    axes = ("NHWC", "HWIO", "NHWC")
    expected = jax.lax.conv_general_dilated(
        x, weight, (stride,) * 2, "VALID", dimension_numbers=axes
    )
    np.testing.assert_allclose(layer(x), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "channels"),
    [
        ((10, 10, 4), "last"),
        ((6, 7, 2), "last"),
        ((2, 6, 7), "first"),
        ((8, 8, 111), "last"),
        ((3, 84, 84), "first"),
        ((210, 160, 3), "last"),
        ((2, 2, 3), "last"),
    ],
)
def test_the_channel_order_is_found_and_kernels_fit(shape, channels):
    network = network_for(spec_of(shape))
    assert network.settings.channels == channels
    assert all(min(shape) > 0 for shape in network.shapes.values())
    rated = jax.eval_shape(
        network, np.zeros(network.size), no_scaling(network.spec), (np.zeros((5, 1, *shape)),)
    )
    assert rated.shape == (5, 3)


@pytest.mark.long
def test_channels_first_is_the_same_network_on_a_transposed_image():
    last = network_for(spec_of((5, 6, 7), (2,)), frames=2, channels="last")
    first = network_for(spec_of((7, 5, 6), (2,)), frames=2, channels="first")
    rng = np.random.default_rng(0)
    weights, scaling = last.initial_weights(rng), no_scaling(last.spec)
    image, vector = rng.normal(size=(4, 2, 5, 6, 7)), rng.normal(size=(4, 2, 2))
    transposed = first(weights, scaling, (np.moveaxis(image, -1, 2), vector))
    np.testing.assert_allclose(last(weights, scaling, (image, vector)), transposed, atol=1e-6)


def test_a_dueling_head_on_paper():
    network = network_for(spec_of((1,)), hidden=[])
    weights = network.join({"head.weight": np.array([[1.0, 2, 6, 10]]), "head.bias": np.zeros(4)})
    assert network(weights, no_scaling(network.spec), (np.ones((1, 1, 1)),)).tolist() == [
        [8, 9, 13]
    ]


@pytest.mark.parametrize(("init", "variance"), [("he", 2), ("lecun", 1)])
def test_initial_variance(init, variance):
    network = network_for(spec_of((400,)), init=init)
    weights = network.split(network.initial_weights(np.random.default_rng(0)))
    assert weights["hidden.0.weight"].var() == pytest.approx(variance / 400, rel=0.03)


def test_mixed_categories_become_one_hot():
    leaf = Leaf((), (2,), "uint8", categories=(2, 3), first_category=(0, 0))
    assert encode(leaf, None, np.array([[[1, 2]]])).tolist() == [[[0, 1, 0, 0, 1]]]


def test_measured_scaling():
    vectors = np.array([[100.0, 7], [300, 7]])
    images = np.zeros((2, 5, 5, 3))
    images[0, 0, 0] = 255, -2, 0
    spec = spec_of((2,), (5, 5, 3))
    vector, image = measure_scaling(spec, (vectors, images), NetworkSettings().suited_to(spec))
    assert ((vectors - vector.shift) * vector.scale).ravel() == pytest.approx([-1, 0, 1, 0])
    assert image.shift == 0 and image.scale.ravel() == pytest.approx([1 / 255, 1 / 2, 1 / 255])


@pytest.mark.parametrize("is_last", [True, False])
def test_centred_images_have_one_mean_and_spread_for_each_channel(is_last):
    images = np.full((2, 6, 6, 3), [10.0, 0, 7])
    images[0] = 30, 2, 7
    images = images if is_last else images.transpose(0, 3, 1, 2)
    spec = spec_of(images.shape[1:])
    (image,) = measure_scaling(spec, (images,), NetworkSettings().suited_to(spec), True)
    assert image.shift.ravel().tolist() == [20, 1, 7]
    assert image.scale.ravel() == pytest.approx([0.1, 1, 1])
    assert ((images - image.shift) * image.scale).mean() == pytest.approx(0)


def test_frames_never_cross_a_reset():
    memory = StreamMemory(spec_of(()), streams=2, frames=3)
    for frame in (1, 2):
        (stack,) = memory.push(ints(0, 1), (ints(frame, 10 * frame),))
    assert stack.tolist() == [[1, 1, 2], [10, 10, 20]]
    memory.forget(ints(0))
    assert memory.push(ints(0, 1), (ints(3, 30),))[0].tolist() == [[3, 3, 3], [10, 20, 30]]


def test_a_card_head_weighs_each_cards_own_numbers_alike():
    # Two rows of three cards, and one more number. Two rows of actions, and one more action.
    spec = GameSpec((Leaf((), (7,), "float32"),), actions=7)
    network = network_for(spec, hidden=[], dueling=False, card_rows=[2, 3])
    named = {name: np.zeros(shape, "f") for name, shape in network.shapes.items()}
    named["card_head.dense.bias"][:] = 1, 0, 0, 10  # by row of numbers, and by row of actions
    named["card_head.dense.weight"][6, 0] = 1
    seen = np.array([[[1, 2, 3, 4, 5, 6, 1]]], "f")
    outputs = network(network.join(named), no_scaling(spec), (seen,))
    assert outputs.tolist() == [[2, 4, 6, 40, 50, 60, 0]]
    (scaling,) = measure_scaling(spec, (np.array([[0, 2, 0, 3, 0, 0, 1]] * 2),), network.settings)
    assert scaling.scale[:6] == pytest.approx([1 / 2] * 3 + [1 / 3] * 3)
    assert not scaling.shift[:6].any()
    with pytest.raises(SparringError, match="vector of 9 numbers or more"):
        network_for(spec, card_rows=[3, 3])
