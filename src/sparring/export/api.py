"""A policy as an ONNX file, which engines can run without Sparring or Python."""

import os
from math import prod
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sparring.export.to_onnx.runtime import session_for
from sparring.games.plain.wiring import wiring_of
from sparring.games.protocol import Masks, best_legal, random_legal
from sparring.games.spaces import Leaf
from sparring.learning import distributions, exploration
from sparring.learning.experience.frames import NO_MOVE, Stacks
from sparring.networks.encoders import LeafScaling, no_scaling
from sparring.networks.models import PolicyValueNetwork
from sparring.networks.tables import StrategyTable
from sparring.play.policy import Policy
from sparring.play.policy_files import Networks, PolicyName, as_policy
from sparring.runtime.devices import for_playing
from sparring.runtime.errors import SparringError, require_extra
from sparring.runtime.seeds import stream
from sparring.storage.files import replacing

LUCK = "luck"
_ODDS = "odds"  # of a policy that plays some random moves. It is no output of the finished file.

_CHECKED_STATES, _CHECKED_BYTES = 256, 64_000_000
_BYTES_A_PART = 300
_TOLERANCE = 1e-3  # of the largest output
_ODD_STATES_ALLOWED = 0.01  # rounding can tip a member's vote


def export(
    policy: PolicyName,
    out: str | os.PathLike[str],
    *,
    bundle: bool = False,
    network: Networks = None,
) -> Path:
    """Write a policy as ONNX, once onnxruntime has shown that the file plays as it does.

    Args:
        policy: A `Policy`, its file or a run folder.
        out: The file to write, whose name ends in `.onnx`, or a bundle's folder.
        bundle: Write a whole opponent for a plain game, with its search and its levels.
        network: The class or `FILE.py:NAME` of a policy's network, if that is your own code.

    Returns:
        The path of the file or folder.

    Raises:
        SparringError: The `export` extra is missing, or the network cannot be translated.
    """
    path = Path(out).expanduser()
    if not bundle and path.suffix.lower() != ".onnx":
        raise SparringError(
            f"The export is an ONNX file, so its name should end in .onnx: {path}. With --bundle "
            "it is a folder."
        )
    loaded = as_policy(policy, network)
    for module in ("onnx", "onnxruntime"):
        require_extra("export", "Exporting", module)
    if bundle:
        from sparring.export.bundle.files import write_bundle  # it needs the extra

        write_bundle(loaded, path)
        return path
    content = _converted(loaded).SerializeToString()
    _check(loaded, session_for(content))
    with replacing(path) as draft:
        draft.write_bytes(content)
    return path


def input_names(policy: Policy) -> list[str]:
    leaves = policy.spec.leaves
    seen = [f"observation.{leaf.key}" if leaf.path else "observation" for leaf in leaves]
    return [*seen, *(["last_action", "memory"] if policy.remembers else []), "mask"]


def _converted(policy: Policy) -> Any:
    from sparring.export.to_onnx.translate import to_onnx  # it needs the extra

    model, spec = policy.model, policy.spec
    arrays = for_playing(policy.arrays)  # a network may index them, which NumPy cannot trace

    outputs = ["action", "values" if model.plays_by_value else "probabilities"]
    outputs[1:1] = ["values"] if isinstance(model, PolicyValueNetwork | StrategyTable) else []
    outputs += ["next_memory"] if policy.remembers else []
    outputs += [_ODDS] if model.epsilon else []

    def play(*inputs: Array) -> tuple[Array, ...]:
        *observations, mask = inputs
        stacks: Any = tuple(
            (x - _first_category(leaf)).reshape(x.shape[0], model.frames, *leaf.shape)
            for leaf, x in zip(spec.leaves, observations, strict=False)
        )
        if policy.remembers:
            stacks += (observations[-2] - spec.first_action, observations[-1])
        shown = [model.values(arrays, stacks)] if "values" in outputs else []
        logits = shown[0] if model.plays_by_value else model.logits(arrays, stacks, mask)
        shown += [distributions.legal_softmax(logits, mask)] if "probabilities" in outputs else []
        shown += [model.next_state(arrays, stacks, mask)] if policy.remembers else []
        best = jnp.where(mask, logits, -jnp.inf).argmax(axis=-1)
        if model.epsilon:
            uniform = mask / mask.sum(axis=-1, keepdims=True)
            is_best = best[:, None] == np.arange(spec.actions)
            shown.append(model.epsilon * uniform + (1 - model.epsilon) * is_best)
        return best + spec.first_action, *shown

    frames = (model.frames,) if model.frames > 1 else ()
    inputs: list[Any] = [((*frames, *leaf.shape), np.float32) for leaf in spec.leaves]
    inputs += [((), np.float32), ((model.memory_units,), np.float32)] if policy.remembers else []
    inputs.append(((spec.actions,), np.bool_))
    onnx = to_onnx(play, "policy", dict(zip(input_names(policy), inputs, strict=True)), outputs)
    if model.epsilon:
        _draw_the_action(onnx, _ODDS, spec.first_action)
        onnx.graph.output.pop()
    elif model.stochastic:
        _draw_the_action(onnx, "probabilities", spec.first_action)
    for key, value in (("frames", model.frames), ("first_action", spec.first_action)):
        onnx.metadata_props.add(key=key, value=str(value))
    if spec.compound:
        key = "parts_in_turn" if spec.compound.in_turn else "parts"
        onnx.metadata_props.add(key=key, value=",".join(map(str, spec.compound.sizes)))
    return onnx


def _draw_the_action(onnx: Any, odds: str, first_action: int) -> None:
    """Make `action` a draw from the output `odds`, by the caller's `luck` or else the runtime's."""
    from onnx import TensorProto
    from onnx.helper import make_node, make_tensor, make_tensor_value_info

    graph = onnx.graph
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = ["draw/best" if name == "action" else name for name in names]
    # An input that has a value already is optional.
    graph.input.append(make_tensor_value_info(LUCK, TensorProto.FLOAT, ["draws"]))
    graph.initializer.append(make_tensor(LUCK, TensorProto.FLOAT, [1], [-1]))
    kind = graph.output[0].type.tensor_type.elem_type
    steps: list[tuple[str, list[str], str, dict[str, Any]]] = [
        ("Constant", [], "zero", {"value_float": 0.0}),
        ("Constant", [], "nearly one", {"value_float": 0.999999}),
        ("Constant", [], "axis", {"value_int": 1}),
        ("Constant", [], "axes", {"value_ints": [1]}),
        ("Constant", [], "first", {"value_int": first_action}),
        ("CumSum", [odds, "axis"], "so far", {}),
        ("ArgMax", ["so far"], "last", {"axis": 1}),
        ("GatherElements", ["so far", "last"], "whole", {"axis": 1}),
        ("RandomUniformLike", ["whole"], "own", {}),
        ("Unsqueeze", [LUCK, "axes"], "given", {}),
        ("Less", ["given", "zero"], "is unset", {}),
        ("Where", ["is unset", "own", "given"], "share", {}),
        # Below the last sum whatever the rounding, so that a legal action always passes it.
        ("Min", ["share", "nearly one"], "below one", {}),
        ("Mul", ["below one", "whole"], "point", {}),
        ("Greater", ["so far", "point"], "is past", {}),
        ("Cast", ["is past"], "flags", {"to": TensorProto.FLOAT}),
        ("ArgMax", ["flags"], "slot", {"axis": 1, "keepdims": 0}),
        ("Add", ["slot", "first"], "action", {}),
    ]
    for operator, inputs, output, attributes in steps:
        named = [x if x in (odds, LUCK) else f"draw/{x}" for x in inputs]
        graph.node.append(make_node(operator, named, [f"draw/{output}"], **attributes))
    graph.node.append(make_node("Cast", ["draw/action"], ["action"], to=kind))


def _first_category(leaf: Leaf) -> np.ndarray:
    """Return what takes the game's own numbers to those that count from 0."""
    return np.asarray(np.reshape(leaf.first_category, leaf.shape) if leaf.categories else 0, "f")


def _check(policy: Policy, session: Any) -> None:
    stacks, masks = _made_up_states(policy)
    observations = [
        (stack if policy.model.frames > 1 else stack[:, 0]).astype("f") + _first_category(leaf)
        for leaf, stack in zip(policy.spec.leaves, stacks, strict=False)
    ]
    if policy.remembers:
        observations += [(stacks[-2] + policy.spec.first_action).astype("f"), stacks[-1]]
    feed = dict(zip(input_names(policy), [*observations, masks], strict=True))
    actions, *others = session.run(None, feed)
    shown = others[-1 - policy.remembers]
    if policy.model.plays_by_value:
        expected = policy.values_of(stacks)
    else:
        expected = exploration.legal_softmax(policy.logits_of(stacks, masks), masks)

    states, slots = np.arange(len(masks)), actions - policy.spec.first_action
    slack = _TOLERANCE * abs(expected).max()
    as_good = expected[states, slots] >= expected[states, best_legal(expected, masks)] - slack
    draws = policy.mixes or policy.model.epsilon > 0
    agrees = (as_good | draws) & (abs(shown - expected) <= slack).all(axis=-1)
    if policy.remembers:
        next_states = policy.model.next_state(policy.arrays, stacks, jnp.asarray(masks))
        agrees &= (abs(others[-1] - np.asarray(next_states)) <= _TOLERANCE).all(axis=-1)
    if not masks[states, slots].all() or (~agrees).mean() > _ODD_STATES_ALLOWED:
        raise SparringError(
            f"The ONNX file does not play as the policy does, in {(~agrees).sum()} of "
            f"{len(masks)} test states, so it was not written."
        )


def _made_up_states(policy: Policy) -> tuple[Stacks, Masks]:
    """Make states up, since the game may be code that an export must not run."""
    spec, rng, network = policy.spec, stream(0, "export"), policy
    while network.members:
        network = network.members[0]
    state_bytes = 4 * policy.model.frames * sum(leaf.inputs for leaf in spec.leaves)
    if spec.has_slots:  # the file works on every slot, with a vector for each part
        state_bytes += _BYTES_A_PART * prod(spec.leaves[-1].shape)
    count = max(min(_CHECKED_STATES, _CHECKED_BYTES // state_bytes), 2)
    scalings = getattr(network.arrays, "scaling", no_scaling(spec))  # a table has none
    stacks = tuple(
        _made_up_leaf(rng, leaf, scaling, (count, policy.model.frames, *leaf.shape))
        for leaf, scaling in zip(spec.leaves, scalings, strict=True)
    )
    if wiring := wiring_of(spec):
        stacks[-1][:] = rng.integers(1, wiring.parts, stacks[-1].shape)
    if units := policy.model.memory_units:
        last_moves = rng.integers(NO_MOVE, spec.actions, count, np.int32)
        stacks += (last_moves, rng.uniform(-1, 1, (count, units)).astype("f"))
    masks = rng.random((count, spec.actions)) < 0.7
    masks[np.arange(count), random_legal(rng, np.ones_like(masks))] = True
    return stacks, masks


def _made_up_leaf(
    rng: np.random.Generator, leaf: Leaf, scaling: LeafScaling, shape: tuple[int, ...]
) -> np.ndarray:
    if leaf.categories:
        return rng.integers(np.reshape(leaf.categories, leaf.shape), size=shape).astype(leaf.dtype)
    if scaling.shift.ndim > len(leaf.shape):  # with an axis for the kinds that its cells hold
        return rng.integers(scaling.shift.shape[-1], size=shape).astype(leaf.dtype)
    numbers = scaling.shift + rng.normal(size=shape) / scaling.scale
    return (numbers if leaf.dtype == "float32" else abs(numbers).astype(int)).astype(leaf.dtype)
