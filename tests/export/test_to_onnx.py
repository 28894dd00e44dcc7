"""Translated functions give what JAX gives, in nodes that engines have."""

from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import onnx
import pytest
from jax import lax, nn
from onnx_runtimes import runs

import sparring
from sparring.export.to_onnx.translate import to_onnx

SHAPE = (4, 5, 6)
KEY = jax.random.key(0)


def numbers(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32)


def layer(kind, *arguments, **options):
    """An Equinox layer with NumPy's weights, which take no compiling."""
    outline = eqx.filter_eval_shape(kind, *arguments, **options, key=KEY)
    return jax.tree.map(
        lambda x: numbers(*x.shape) / 3 if isinstance(x, jax.ShapeDtypeStruct) else x, outline
    )


def translated(function):
    """`function` takes one observation, as a user's network does."""

    def batched(x):
        return jax.tree.leaves(jax.vmap(function)(x))

    count = len(jax.eval_shape(batched, numbers(1, *SHAPE)))
    names = [f"y{index}" for index in range(count)]
    return batched, to_onnx(batched, "test", {"x": (SHAPE, np.float32)}, names)


def activations(x):
    names = "relu relu6 sigmoid softplus soft_sign silu log_sigmoid leaky_relu hard_sigmoid"
    names += " hard_swish hard_tanh elu celu selu gelu glu mish softmax log_softmax standardize"
    exact = nn.gelu(x, approximate=False)
    return [getattr(nn, name)(3 * x) for name in names.split()], exact, nn.logsumexp(x, 1)


def arithmetic(x):
    names = "abs arcsin arccos arctan arcsinh arctanh cbrt cos cosh exp2 expm1 log1p negative"
    names += " sign sin sinh square tan tanh"
    small, large, halves = jnp.tanh(x / 2), 1.5 + abs(x), jnp.floor(4 * x) / 2
    return (
        [getattr(jnp, name)(small) for name in names.split()],
        [f(large) for f in (jnp.arccosh, jnp.log2, jnp.sqrt, lax.rsqrt, jnp.ceil, lax.erf)],
        [x**5, large**-2, large**x, x % 0.7, jnp.arctan2(halves, halves[::-1])],
        [jnp.round(halves), lax.round(halves), lax.clamp(-0.5, x, 0.2), jnp.minimum(x, x[0])],
        [1e6 * jnp.log1p(1e-6 * x), 1e6 * jnp.expm1(1e-6 * x), jnp.nan_to_num(jnp.log(x))],
    )


def special_functions(x):
    return (
        [lax.lgamma(3 * x)],
        [jnp.sinc(x)],
    )


def bits(x):
    n, by = (1000 * x[0]).astype(int), abs(3 * x[1]).astype(int)
    return n & by, n | 5, n ^ ~n[::-1], n >> by, n << by, lax.shift_right_logical(n, 28)


def integers_and_booleans(x):
    n, a, b = (5 * x).astype(int), x > 0, x[::-1] <= 0.5
    return (
        [n // 3, n % 3, 7 // (abs(n) + 1), -n * n, jnp.clip(n, -1, 2), n.max(0), n[0] @ n[1].T],
        [a & b, a | b, a ^ ~b, a == b, a < b, n != 1, jnp.where(a, b, ~b), jnp.isfinite(1 / n)],
        [a.any(0), a.all(0), a.sum(), a.argmax(1), n.argmin(2), jnp.pad(a, 1), nn.one_hot(n, 3)],
        [(50 * n).astype(jnp.int8) + 0.0, (200 * x).astype(jnp.uint8) + 0.0, n.astype(bool)],
        lax.select_n(abs(n) % 3, x, -x, 2 * x),
    )


def shapes(x):
    return (
        [x.T, x.ravel(), x[1], x[::-1, 1:4, ::2], x[:, None, -1], jnp.roll(x, 2, 1)],
        [jnp.split(x, [1, 3]), jnp.unstack(x), jnp.stack([x, -x], 2), jnp.tile(x, (2, 1, 2))],
        [jnp.repeat(x, 2, 1), jnp.broadcast_to(x[0, 0], (2, 3, 6)), jnp.tril(x), jnp.trace(x)],
        [jnp.concatenate([x[:0], x, jnp.ones((1, 5, 6))]), lax.reshape(x, (6, 20), (2, 0, 1))],
        [jnp.pad(x, 2, mode) for mode in ("constant", "edge", "reflect", "wrap")],
        lax.pad(x, 7.0, [(1, -1, 0), (-1, 2, 2), (0, 0, 1)]),
        jax.image.resize(x, (4, 10, 9), "bilinear"),
        jax.image.resize(x, (4, 10, 12), "nearest"),
    )


def reductions(x):
    ties = jnp.floor(x)
    return (
        [x.sum(), x.mean((0, 2)), x.var(1), x.min(0), x.max(), x.prod(1), x.sum(())],
        [x.cumsum(1), lax.cumsum(x, 0, True), x.cumprod(1), lax.cummax(x, 2, True)],
        [lax.cummin(x), lax.cumlogsumexp(x, 1), jnp.linalg.norm(x, axis=1)],
        [ties.argmax(1), ties.argsort(1), jnp.sort(x, 0), lax.top_k(ties, 3), jnp.median(x, 1)],
        lax.sort([ties, ties[::-1], x], num_keys=2),
    )


def products(x):
    return (
        [x @ numbers(6, 3), numbers(3, 5) @ x, x[0, 0] @ x[1, 1], jnp.outer(x[0, 0], x[1, 1])],
        [jnp.einsum("abc,adc->dab", x, x), jnp.einsum("abc,cad->db", x, numbers(6, 4, 2))],
        nn.dot_product_attention(x, x, x, is_causal=True),
        layer(eqx.nn.MultiheadAttention, 2, 6)(x[0], x[1], x[2], np.tri(5, dtype=bool)),
        [eqx.nn.LayerNorm(6)(x[0, 0]), eqx.nn.RMSNorm(6)(x[0, 0]), eqx.nn.GroupNorm(2, 4)(x)],
        eqx.nn.RotaryPositionalEmbedding(6)(x[0]),
    )


def convolutions(x):
    return (
        layer(eqx.nn.Conv1d, 5, 2, 3, padding="SAME", padding_mode="CIRCULAR")(x[0]),
        layer(eqx.nn.Conv2d, 4, 3, (2, 3), stride=(2, 1), padding=((0, 1), (2, 1)))(x),
        layer(eqx.nn.Conv2d, 4, 6, 2, dilation=2, groups=2)(x),
        layer(eqx.nn.Conv3d, 1, 2, 2)(x[None]),
        layer(eqx.nn.ConvTranspose2d, 4, 2, 3, stride=2, padding=1)(x),
        lax.conv_general_dilated(
            x[None],
            numbers(2, 3, 6, 2),
            (1, 1),
            "SAME",
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
        ),
        jnp.convolve(x[0, 0], numbers(3)),
    )


def pooling(x):
    return (
        [eqx.nn.MaxPool2d(2, 2)(x), eqx.nn.MaxPool2d(3, 2, 1)(x - 3), eqx.nn.AvgPool1d(3)(x[0])],
        [eqx.nn.AvgPool2d(2, 2, use_ceil=True)(x), eqx.nn.AdaptiveAvgPool2d((2, 4))(x)],
        eqx.nn.MaxPool2d(2)(jnp.pad(x - 3, 1)),
        lax.reduce_window(x, np.inf, lax.min, (2, 3, 1), (1, 2, 1), "SAME"),
        lax.reduce_window(x, 0.0, lax.add, (1, 2, 2), (1, 1, 2), "VALID", (2, 1, 1), (1, 2, 1)),
        lax.reduce_window(x, -np.inf, jnp.logaddexp, (1, 2, 3), (1, 2, 1), "SAME"),
        lax.reduce(x, 0.0, jnp.hypot, (0, 2)),
        lax.reduce_window((3 * x).astype(int), 0, lax.add, (1, 2, 2), (1, 1, 1), "SAME"),
    )


def lookups(x):
    best, wild = x[0].argmax(0), (4 * x[0, 0]).astype(int)  # some of the wild are out of range
    return (
        jax.vmap(eqx.nn.Embedding(weight=jnp.array(numbers(5, 3))))(best),
        [x[:, np.array([4, 0, 0])], x[:, best], x[best[0] % 4, 1:3, best], x[wild], (x > 0)[wild]],
        [jnp.take_along_axis(x, x.argsort(1), 1), x.at[:, wild].get(mode="fill", fill_value=9)],
        [lax.dynamic_slice(x, (1, wild[0], wild[1]), (2, 2, 3)), lax.dynamic_slice_in_dim(x, 3, 2)],
        jnp.searchsorted(np.array([-1, 0, 0.5], "f"), x),
    )


def updates(x):
    wild, twice = (4 * x[0, 0]).astype(int), np.array([1, 3, 1])
    at = x.at[:, wild]
    return (
        [x.at[1].set(2), x.at[:, 1:3, ::2].add(1), x.at[twice].add(x[:3]), x.at[wild[0]].set(0)],
        [at.add(1.5), at.subtract(x[0, 0]), at.multiply(x[0, 0]), at.max(0.0), at.min(x[0, 0])],
        [jax.ops.segment_sum(x[0].T, wild, 3), jnp.zeros(4, bool).at[wild[0]].set(True)],
        lax.dynamic_update_slice(x, -x[:2, :2, :3], (wild[0], 1, wild[1])),
        lax.dynamic_update_slice_in_dim(x, -x[:2], 1, 0),
    )


@jax.custom_vjp
def doubled(x):
    return 2 * x


doubled.defvjp(lambda x: (2 * x, None), lambda _, gradient: (gradient,))


def control_flow(x):
    gru, lstm, zeros = layer(eqx.nn.GRUCell, 6, 3), layer(eqx.nn.LSTMCell, 6, 3), jnp.zeros(3)
    return (
        lax.scan(lambda h, row: (gru(row, h), h), zeros, x[0], reverse=True),
        lax.scan(lambda state, row: (lstm(row, state), None), (zeros, zeros), x[0])[0],
        lax.fori_loop(0, 3, lambda i, total: total * 2 + x[i], x[3]),
        lax.while_loop(lambda c: c[0] < 3, lambda c: (c[0] + 1, jnp.sin(c[1]) + x), (0, x))[1],
        lax.associative_scan(jnp.add, x, axis=1),
        [lax.cond(x.sum() > 0, jnp.sin, jnp.cos, x), lax.switch(1, [jnp.sin, jnp.cos], x)],
        [jax.jit(jax.checkpoint(doubled))(x), lax.stop_gradient(x), jnp.ones(2)],
        jax.grad(lambda x: jnp.tanh(x @ numbers(6)).sum())(x),
    )


@pytest.mark.long
@pytest.mark.parametrize(
    "function",
    [
        activations,
        arithmetic,
        special_functions,
        bits,
        integers_and_booleans,
        shapes,
        reductions,
        products,
        convolutions,
        pooling,
        lookups,
        updates,
        control_flow,
    ],
)
def test_a_family_of_operations(function):
    batched, model = translated(function)
    onnx.checker.check_model(model, full_check=True)
    assert not {"GRU", "If", "Loop", "LSTM", "Scan"} & {node.op_type for node in model.graph.node}
    onnx.save(model, "f.onnx")
    x = numbers(7, *SHAPE)
    expected = list(map(np.asarray, jax.jit(batched)(x)))
    for rows, found in runs("f.onnx", {"x": x}):
        for (name, y), wanted in zip(found.items(), expected, strict=True):
            np.testing.assert_allclose(y, wanted[rows], 1e-4, 1e-5, err_msg=name, strict=True)


def test_what_does_not_depend_on_the_input_is_folded():
    def function(x):
        jnp.fft.fft(x)  # has no translation, but nothing needs it
        return x * lax.bessel_i0e(jax.random.uniform(jax.random.key(1), (1,)))

    graph = translated(function)[1].graph
    assert [node.op_type for node in graph.node] == ["Mul", "Identity"]
    assert len(graph.initializer) == 1


def test_an_integer_division_by_zero_does_not_end_the_process():
    onnx.save(translated(lambda x: lax.div(6, x.astype(int)))[1], "f.onnx")
    x = np.broadcast_to(np.arange(6, dtype="f"), (1, *SHAPE))
    for _, found in runs("f.onnx", {"x": x}):
        assert found["y0"][0, 0, 0, 1:].tolist() == [6, 3, 2, 1, 1]


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (lambda x: jnp.linalg.cholesky(x[0, :, :5]), "`cholesky`, used at .*test_to_onnx.py"),
        (lambda x: abs(jnp.fft.fft(x)), "on complex64"),
        (lambda x: jnp.convolve(x[0, 0], x[0, 1]), "kernel that depends on the observation"),
        (lambda x: x.at[0].apply(jnp.sin), "`scatter` with a function"),
        (partial(lax.while_loop, lambda x: x.sum() < 9, lambda x: x + 1), "`while` when the obs"),
    ],
)
def test_an_operation_with_no_translation_is_named(function, named):
    with pytest.raises(sparring.SparringError, match=named):
        translated(function)
