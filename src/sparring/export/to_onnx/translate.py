"""The walk over a traced JAX function: it inlines calls, unrolls loops and folds constants."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend import source_info_util
from jax.extend.core import JaxprEqn, Literal

from sparring.export.to_onnx.axes import AXES, stack, unstack
from sparring.export.to_onnx.bits import BITS
from sparring.export.to_onnx.folding import constant, folded, is_foldable
from sparring.export.to_onnx.graph import BATCH, Graph, Unsupported, Value, carrier, is_static
from sparring.export.to_onnx.indexing import INDEXING
from sparring.export.to_onnx.operators import OPERATORS
from sparring.export.to_onnx.special import SPECIAL
from sparring.export.to_onnx.windows import WINDOWS
from sparring.runtime.errors import SparringError

_REWRITTEN: dict[str, Callable[..., Any]] = {**AXES, **INDEXING, **SPECIAL, **WINDOWS}
_BODY_OF_CALL = {
    "call": "call_jaxpr",
    "closed_call": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "custom_vmap_call": "call",
    "jit": "jaxpr",
    "remat2": "jaxpr",
}
_MOST_ROUNDS = 10_000


def to_onnx(
    function: Callable[..., Sequence[Any]],
    name: str,
    inputs: Mapping[str, tuple[tuple[int, ...], Any]],
    outputs: Sequence[str],
    single: Container[str] = (),
) -> onnx.ModelProto:
    """Translate a function of batches. `inputs` has the shape and type of one item of each.

    The `single` ones, which the first cannot be, always hold one item.
    """
    values = {
        key: Value(key, (1 if key in single else BATCH, *shape), np.dtype(kind))
        for key, (shape, kind) in inputs.items()
    }
    graph = Graph(values)
    try:
        results = _traced(graph, function, list(values.values()))
    except Unsupported as case:
        operation = f"`{case.operation}` {case}".strip()
        raise SparringError(
            "This policy's network cannot be written as ONNX: there is no translation for JAX's "
            f"operation {operation}{case.place and f', used at {case.place}'}."
        ) from None
    return graph.model(name, dict(zip(outputs, results, strict=True)))


def _traced(graph: Graph, function: Callable[..., Any], xs: Sequence[Value]) -> list[Value]:
    outlines = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in xs]
    # Unlike `make_jaxpr`, this spells out the composite primitives of newer JAX versions.
    return _inlined(graph, jax.jit(function).trace(*outlines).lojax.jaxpr, xs)


def _inlined(graph: Graph, body: Any, xs: Sequence[Value]) -> list[Value]:
    jaxpr, constants = getattr(body, "jaxpr", body), getattr(body, "consts", ())
    known = {var: constant(x, var.aval) for var, x in zip(jaxpr.constvars, constants, strict=True)}
    known.update(zip(jaxpr.invars, xs, strict=True))

    def read(atom: Any) -> Value:
        return constant(atom.val, atom.aval) if isinstance(atom, Literal) else known[atom]

    for equation in _needed(jaxpr):
        try:
            results = _translated(graph, equation, list(map(read, equation.invars)))
        except Unsupported as case:
            case.operation = case.operation or equation.primitive.name
            case.place = case.place or source_info_util.summarize(equation.source_info)
            raise
        known.update(zip(equation.outvars, results, strict=True))
    return list(map(read, jaxpr.outvars))


def _needed(jaxpr: Any) -> list[JaxprEqn]:
    """Drop what the results do not depend on."""
    wanted, kept = {id(atom) for atom in jaxpr.outvars}, []
    for equation in reversed(jaxpr.eqns):
        if wanted.intersection(map(id, equation.outvars)):
            wanted.update(map(id, equation.invars))
            kept.append(equation)
    return kept[::-1]


def _translated(graph: Graph, equation: JaxprEqn, xs: list[Value]) -> list[Value]:
    name, params = equation.primitive.name, equation.params
    outs: list[Any] = [var.aval for var in equation.outvars]
    if name in _BODY_OF_CALL:
        return _inlined(graph, params[_BODY_OF_CALL[name]], xs)
    if name in _CONTROL:
        return _CONTROL[name](graph, outs, xs, **params)
    if all(0 in out.shape for out in outs):  # ONNX reads a size of 0 in other ways
        return [Value(np.zeros(0, out.dtype), out.shape, out.dtype) for out in outs]
    if is_foldable(equation, xs):
        return folded(equation, xs)
    if name in _REWRITTEN:
        return _traced(graph, partial(_REWRITTEN[name], **params), xs)
    if name in BITS and outs[0].dtype != np.bool_:
        return _traced(graph, BITS[name], xs)
    if name not in OPERATORS:
        raise Unsupported
    for out in outs:
        carrier(out.dtype)  # refuses complex numbers and random keys
    made = OPERATORS[name](graph, outs[0], *xs, **params)
    tensors = zip(made if isinstance(made, list) else [made], outs, strict=True)
    return [Value(tensor, out.shape, out.dtype) for tensor, out in tensors]


def _scan(
    graph: Graph,
    outs: list[Any],
    xs: list[Value],
    *,
    jaxpr: Any,
    length: int,
    reverse: bool,
    **_: Any,
) -> list[Value]:
    if not is_static([length]) or not length:
        raise Unsupported(f"of length {length}")
    # What is scanned has one more axis outside. JAX's own counts differ between its versions.
    whole = sum(len(x.shape) == inner.ndim for x, inner in zip(xs, jaxpr.in_avals, strict=True))
    carried = sum(out.ndim == inner.ndim for out, inner in zip(outs, jaxpr.out_avals, strict=True))
    constants, carry = xs[: whole - carried], xs[whole - carried : whole]
    scanned = [_traced(graph, partial(unstack, axis=0), [x]) for x in xs[whole:]]
    ys: list[list[Value]] = [[]] * length
    for step in range(length)[:: -1 if reverse else 1]:
        results = _inlined(graph, jaxpr, [*constants, *carry, *(x[step] for x in scanned)])
        carry, ys[step] = results[:carried], results[carried:]
    return carry + [_traced(graph, partial(stack, axis=0), y)[0] for y in zip(*ys, strict=True)]


def _while(graph: Graph, outs: list[Any], xs: list[Value], **params: Any) -> list[Value]:
    first, last = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
    carry = xs[last:]
    for _ in range(_MOST_ROUNDS):
        (condition,) = _inlined(graph, params["cond_jaxpr"], xs[:first] + carry)
        if isinstance(condition.tensor, str):
            raise Unsupported("when the observation decides how often it runs")
        if not condition.tensor:
            return carry
        carry = _inlined(graph, params["body_jaxpr"], xs[first:last] + carry)
    raise Unsupported(f"with more than {_MOST_ROUNDS} rounds")


def _cond(
    graph: Graph, outs: list[Any], xs: list[Value], *, branches: Any, **_: Any
) -> list[Value]:
    """Follow a fixed branch. `vmap` has made a selection of any branching on an observation."""
    which, *operands = xs
    if isinstance(which.tensor, str):
        raise Unsupported("on the whole batch")
    return _inlined(graph, branches[int(which.tensor)], operands)


_CONTROL: dict[str, Callable[..., list[Value]]] = {"cond": _cond, "scan": _scan, "while": _while}
