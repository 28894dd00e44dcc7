"""From a file, or several, to a policy. Only code that the caller names is ever run."""

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, get_args

from sparring.games.protocol import GameSpec
from sparring.networks.encoders import LeafScaling
from sparring.networks.models import NETWORKS, Ensemble, Model, NetworkArrays
from sparring.networks.own_networks import architecture_for
from sparring.networks.settings import MAX_MEMBERS, Combine, NetworkSettings
from sparring.networks.tables import StrategyTable
from sparring.play.policy import Policy
from sparring.runtime.devices import start_jax
from sparring.runtime.errors import DamagedFileError, SparringError, brief
from sparring.storage.archive import State
from sparring.storage.run_files import POLICY_FORMAT, read_best
from sparring.usercode.code import Code, CodeName

PolicyName = Policy | str | os.PathLike[str]
"""A policy, a policy file, or a run folder."""

Networks = CodeName | Sequence[CodeName] | None
"""The code of a user's own network, or of each one in an ensemble."""


def load(path: str | os.PathLike[str], *, network: Networks = None) -> Policy:
    """Load a policy. No code from the file is run.

    Args:
        path: A policy file, or a run folder for its best policy.
        network: The class or `FILE.py:NAME` of a policy's network, if that is your own code.

    Returns:
        The policy.

    Raises:
        SparringError: The file is missing, damaged or too new, or needs a `network`.
    """
    file = Path(path).expanduser()
    if not file.exists():
        raise SparringError(f"There is no policy file or run folder {file}.")
    state = read_best(file) if file.is_dir() else POLICY_FORMAT.read(file)
    start_jax()
    try:
        return policy_from_state(state, network)
    except (LookupError, TypeError, ValueError) as error:
        raise DamagedFileError(f"{file} is not a whole policy ({error!r}).") from error


def as_policy(policy: PolicyName, network: Networks) -> Policy:
    return policy if isinstance(policy, Policy) else load(policy, network=network)


def ensemble(
    policies: PolicyName | Iterable[PolicyName],
    combine: Combine = "product",
    *,
    network: Networks = None,
) -> Policy:
    """Join policies of any shapes into one.

    Args:
        policies: Up to 64 policies, files, run folders or globs.
        combine: `product`, `mean`, `mean-q` or `vote`.
        network: As for `load`, or a list if the members have different networks.

    Returns:
        An ordinary policy, which remembers its first member's game.

    Raises:
        SparringError: A member cannot be loaded, or their games have different spaces.
    """
    if combine not in get_args(Combine):
        choices = ", ".join(get_args(Combine))
        raise SparringError(f"combine = {brief(combine)}: it should be one of {choices}.")
    names = matching([policies] if isinstance(policies, Policy | str | os.PathLike) else policies)
    members = [as_policy(name, network) for name in names]
    first, *_ = titles = [
        f"member {number}" if isinstance(name, Policy) else str(name)
        for number, name in enumerate(names, start=1)
    ]
    for title, member in zip(titles, members, strict=True):
        if member.spec.describe() == members[0].spec.describe():
            member.spec.require_spaces_of(members[0].spec, title)
        else:
            raise SparringError(
                f"The members are for different games: {first} has {members[0].spec.describe()}, "
                f"but {title} has {member.spec.describe()}."
            )
    epsilon = min(member.model.epsilon for member in members)
    model = Ensemble(tuple(member.model for member in members), combine, epsilon)
    arrays = tuple(member.arrays for member in members)
    return Policy(model, arrays, members[0].game, max(member.step for member in members))


def matching(names: Iterable[PolicyName], but: Path | None = None) -> list[PolicyName]:
    """Return the names, with each glob replaced by its matches in alphabetical order, `but` one."""
    found: list[PolicyName] = []
    for name in names:
        if isinstance(name, Policy) or (path := Path(name).expanduser()).exists():
            found.append(name)
            continue
        matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not (others := [match for match in matches if not (but and match.samefile(but))]):
            raise SparringError(f"No policy file or run folder matches {name}.")
        found += others
    if not 1 <= len(found) <= MAX_MEMBERS:
        raise SparringError(f"An ensemble has 1 to {MAX_MEMBERS} members, not {len(found)}.")
    return found


def policy_from_state(state: State, network: Networks) -> Policy:
    named = network if isinstance(network, list | tuple) else [network]
    try:
        codes = [Code.of(name) for name in named if name]
    except ValueError as error:
        raise SparringError(f"network = {brief(network)}: {error}.") from None
    return Policy(*_model_from_state(state, codes), state["game"], state["step"])


def _model_from_state(state: State, codes: list[Code]) -> tuple[Model, Any]:
    if state["kind"] == Ensemble.kind and state["combine"] in get_args(Combine):
        members = (_model_from_state(member, codes) for member in state["members"])
        models, arrays = zip(*members, strict=True)
        return Ensemble(models, state["combine"], state["epsilon"]), arrays
    if state["kind"] == StrategyTable.kind:
        return StrategyTable.from_state(state)
    if not (kind := NETWORKS.get(state["kind"])):
        raise SparringError(f"This Sparring knows no {state['kind']!r} policies. Upgrade it.")
    code = _code_for(state["network"].get("code", ""), codes)
    settings = NetworkSettings.parse(state["network"] | {"code": code})
    spec = GameSpec.from_state(state["spec"])
    architecture = architecture_for(spec, settings, state["frames"], tuple(state["extra_heads"]))
    weights = state["weights"]
    if code:
        _require_same_shapes(weights, architecture.shapes, code)
    scaling = tuple(LeafScaling(**leaf) for leaf in state["scaling"])
    arrays = NetworkArrays(architecture.join(weights), scaling)
    return kind(architecture, **{name: state[name] for name in kind.constants()}), arrays


def _code_for(stored: str, codes: list[Code]) -> Code:
    """Return the caller's code for a stored network. The file only picks among several."""
    if not stored:
        return Code()
    name = Code(stored).name
    for code in codes:
        if code.name == name or len(codes) == 1:
            return code
    raise SparringError(
        f"This policy's network is Python code ({brief(name)}), which a policy may not run by "
        "itself. Name the code yourself: --network FILE.py:NAME, network=... in Python, or the "
        "setting teacher.network for a teacher and agent.network.code for start_from."
    )


def _require_same_shapes(weights: State, shapes: dict[str, tuple[int, ...]], code: Code) -> None:
    stored = {name: array.shape for name, array in weights.items()}
    for name in {**stored, **shapes}:
        if stored.get(name) != shapes.get(name):
            raise SparringError(
                f"The network {code.name} is not the one that this policy was trained with: {name} "
                f"is {shapes.get(name, 'missing')} in the code and {stored.get(name, 'missing')} "
                "in the policy."
            )
