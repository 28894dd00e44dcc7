"""Writing a bundle: the network, its encoding, and a copy of `opponent.py`."""

import hashlib
import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sparring.export.bundle.source import standalone_source
from sparring.export.to_onnx.halving import halve_weights
from sparring.export.to_onnx.runtime import session_for
from sparring.export.to_onnx.translate import to_onnx
from sparring.games.plain.encoding import Encoding, encoding_from
from sparring.learning.experience.frames import NO_MOVE, empty_stacks
from sparring.networks.models import is_solved, sharpening_of, values_every_seat
from sparring.play.levels import FULL, SearchBudget
from sparring.play.policy import Policy
from sparring.runtime.devices import for_playing
from sparring.runtime.errors import SparringError
from sparring.runtime.output import notify
from sparring.runtime.seeds import stream
from sparring.search.evaluators import rule_for, sharpness_of
from sparring.search.lookahead import DOUBT
from sparring.storage.files import replacing

PROGRAM, MODEL, ENCODING = "opponent.py", "model.onnx", "encoding.json"
LARGEST_MODEL = 4_500_000  # bytes, which leaves room for the rest within 5 MB

_RECALLED = "last_action", "memory"
_CHECKED_STATES, _TOLERANCE = 32, 0.02  # of the largest output. Halved weights need that much.


def write_bundle(policy: Policy, folder: Path) -> None:
    _require_suitable(policy, folder)
    encoding, has_values = encoding_from(policy.spec.encoding), _has_values(policy)
    feed = _made_up_feed(policy, encoding)
    network = _network_of(policy, encoding, has_values, list(feed))
    inputs: Any = {name: (array.shape[1:], array.dtype) for name, array in feed.items()}
    outputs = ["logits", "values", *(["next_memory"] if policy.remembers else [])]
    single = ("inputs", "seat") if _lists_moves(policy) else ()
    onnx = to_onnx(network, "opponent", inputs, outputs, single)
    if onnx.ByteSize() > LARGEST_MODEL and not _has_a_table(policy):  # which compares exactly
        halve_weights(onnx)
    _check(network, session_for(content := onnx.SerializeToString()), feed)
    if len(content) > LARGEST_MODEL:
        notify(f"The network is large: it takes {len(content) / 1e6:.1f} MB.")

    program = standalone_source(Path(__file__).with_name(PROGRAM))
    about = _manner_of(policy) | {"has_values": has_values} | json.loads(encoding.text)
    about |= {"program": _digest(program), "model": _digest(content)}
    about["encoding"] = _digest_of_encoding(about)
    _require_nothing_to_lose(folder, about)
    contents = {
        MODEL: content,
        PROGRAM: program.encode(),
        ENCODING: json.dumps(about, indent=1).encode(),
    }
    with ExitStack() as drafts:  # all are written before any takes its place
        for name in (ENCODING, PROGRAM, MODEL):
            drafts.enter_context(replacing(folder / name)).write_bytes(contents[name])


def _require_suitable(policy: Policy, folder: Path) -> None:
    if not policy.spec.encoding:
        raise SparringError(
            f"A bundle plays a game in plain Python, and this policy's is {policy.game['id']}. "
            "Without --bundle, export writes its network."
        )
    if policy.model.frames > 1:
        raise SparringError("A bundle stacks no frames, so it needs a policy with agent.frames=1.")
    if folder.is_file() or folder.suffix.lower() == ".onnx":
        raise SparringError(f"A bundle is a folder of three files, so name a folder: not {folder}.")


def _require_nothing_to_lose(folder: Path, new: dict[str, Any]) -> None:
    """Refuse to replace a file unless it is as the last export wrote it, or as this one would."""
    old, found = {}, {}
    if (path := folder / ENCODING).exists():
        with suppress(ValueError, TypeError):
            old = dict(json.loads(path.read_bytes()))
        found["encoding"] = path, _digest_of_encoding(old)
    if (path := folder / MODEL).exists():
        found["model"] = path, _digest(path.read_bytes())
    if (path := folder / PROGRAM).exists():
        found["program"] = path, _digest(path.read_text("utf-8-sig", "replace"))
    for key, (path, digest) in found.items():
        if digest not in (old.get(key), new[key]):
            raise SparringError(
                f"{path} may hold changes of yours, which would be lost. Move it away, or name "
                "another folder."
            )


def _digest(content: str | bytes) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[
        :16
    ]


def _digest_of_encoding(about: dict[str, Any]) -> str:
    return _digest(json.dumps({key: x for key, x in about.items() if key != "encoding"}))


def _manner_of(policy: Policy) -> dict[str, Any]:
    """Return how it plays, with each level as its share of the search and its blur."""
    model, levels = policy.model, {}
    for name, full in (("searching", SearchBudget(seconds=1.0)), ("bare", SearchBudget())):
        budgets = map(full.at_level, range(1, FULL + 1))
        levels[name] = [
            [budget.seconds or 0, budget.blur * sharpening_of(model)] for budget in budgets
        ]
    playing = policy.playing(rule_for(model, False))
    return {
        "values_playouts": bool(playing.values),
        "trust": DOUBT * playing.sharpness,
        "simulations": model.simulations,
        "is_solved": is_solved(model),
        "mixes": model.stochastic,
        "epsilon": model.epsilon,
        "lists_moves": _lists_moves(policy),
        "memory": model.memory_units,
        "large_return": model.large_return,
        "discount": rule_for(model, False).discount,
        "sharpness": sharpness_of(model),
        "levels": levels,
    }


def _lists_moves(policy: Policy) -> bool:
    """Return whether its network can take just the legal moves. Memory and tables go by slots."""
    return policy.spec.has_slots and not (policy.remembers or _has_a_table(policy))


def _has_a_table(policy: Policy) -> bool:
    return is_solved(policy.model) or any(map(_has_a_table, policy.members))


def _has_values(policy: Policy) -> bool:
    stacks = empty_stacks(policy.spec, 1, policy.model.memory_units, 1)
    try:
        policy.model.state_values(policy.arrays, stacks, jnp.ones((1, policy.spec.actions), bool))
    except SparringError:
        return False
    return True


def _network_of(
    policy: Policy, encoding: Encoding, has_values: bool, names: list[str]
) -> Callable[..., Any]:
    model, arrays = policy.model, for_playing(policy.arrays)

    def network(*given: Array) -> list[Array]:
        feed = dict(zip(names, given, strict=True))
        if _lists_moves(policy):
            feed |= {"slots": feed["slots"][None], "mask": feed["slots"][None, :, 0] > 0}
        seat, mask = feed["seat"], feed["mask"]
        slots, recalled = ([feed[x] for x in own if x in feed] for own in (["slots"], _RECALLED))
        leaves = *encoding.split(feed["inputs"]), seat, *slots
        stacks: Any = (*(leaf[:, None] for leaf in leaves), *recalled)
        logits = sharpness_of(model) * model.logits(arrays, stacks, mask)
        if values_every_seat(model) and not recalled:
            return [logits, model.seat_values(arrays, stacks)]
        values = model.state_values(arrays, stacks, mask) if has_values else 0 * seat
        return [
            logits,
            values[:, None],
            *([model.next_state(arrays, stacks, mask)] if recalled else []),
        ]

    return network


def _made_up_feed(policy: Policy, encoding: Encoding) -> dict[str, np.ndarray]:
    """Make up the network's inputs, in the order in which it takes them."""
    rng, actions = stream(0, "export"), policy.spec.actions
    count = 1 if _lists_moves(policy) else _CHECKED_STATES
    feed: dict[str, Any] = {}
    if parts := encoding.parts:
        shape = (_CHECKED_STATES,) if _lists_moves(policy) else (count, actions)
        feed["slots"] = rng.integers(1, parts.count, (*shape, parts.width))
    feed["inputs"] = rng.random((count, encoding.size)) < 0.3
    feed["seat"] = rng.integers(encoding.seats, size=count)
    if units := policy.model.memory_units:
        feed["last_action"] = rng.integers(NO_MOVE, actions, count)
        feed["memory"] = rng.uniform(-1, 1, (count, units))
    feed = {name: array.astype(np.float32) for name, array in feed.items()}
    return feed if _lists_moves(policy) else feed | {"mask": np.ones((count, actions), bool)}


def _check(network: Callable[..., Any], session: Any, feed: dict[str, np.ndarray]) -> None:
    for found, expected in zip(
        session.run(None, feed), jax.jit(network)(*feed.values()), strict=True
    ):
        if not abs(found - expected).max() <= _TOLERANCE * abs(expected).max():
            raise SparringError("The ONNX file does not play as the policy does: none was written.")
