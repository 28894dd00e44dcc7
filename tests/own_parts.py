"""Networks and loss terms as a researcher would write them, and some with one mistake each."""

import equinox as eqx
import jax
import jax.numpy as jnp


class Plain(eqx.Module):
    layers: eqx.nn.MLP

    def __init__(self, shape, actions, key, width=32):
        self.layers = eqx.nn.MLP(shape[0], actions, width, 1, key=key)

    def __call__(self, observation):
        return self.layers(observation)


class TwoHeads(Plain):
    def __init__(self, shape, actions, key):
        super().__init__(shape, actions + 1, key)

    def __call__(self, observation):
        outputs = self.layers(observation)
        return outputs[:-1], outputs[-1]


class SmallConvolution(eqx.Module):
    convolution: eqx.nn.Conv2d
    head: eqx.nn.Linear

    def __init__(self, shape, actions, key):
        rows, columns, channels = shape
        first, second = jax.random.split(key)
        self.convolution = eqx.nn.Conv2d(channels, 2, 3, key=first)
        self.head = eqx.nn.Linear(2 * (rows - 2) * (columns - 2), actions, key=second)

    def __call__(self, image):
        return self.head(jnp.tanh(self.convolution(image.transpose(2, 0, 1))).ravel())


class ForParts(eqx.Module):
    head: eqx.nn.Linear

    def __init__(self, shapes, actions, key):
        assert shapes == {"card": (2, 3), "place.0": (2, 4)}
        self.head = eqx.nn.Linear(14, actions, key=key)

    def __call__(self, parts):
        return self.head(jnp.concatenate([parts["card"], parts["place.0"]], axis=1).ravel())


def wider(shape, actions, key):
    return Plain(shape, actions, key, width=33)


def too_many_outputs(shape, actions, key):
    return Plain(shape, actions + 1, key)


def too_many_inputs(shape, actions, key):
    return Plain((shape[0] + 1,), actions, key)


def no_module(shape, actions, key):
    return lambda observation: observation


def pull_to_three(batch):
    return jnp.square(batch.ratings - 3).sum(axis=-1) / 2


def uses_everything(batch):
    mirrored = batch.network(tuple(-leaf for leaf in batch.observation))
    decay = sum(jnp.square(array).sum() for array in batch.weights.values())
    gap = jnp.where(batch.mask, mirrored[:, ::-1] - batch.ratings, 0)
    return jnp.square(gap).mean() + 1e-4 * decay + 0 * batch.action.sum()


def wrong_shape(batch):
    return batch.ratings


def raises(batch):
    return batch.reward
