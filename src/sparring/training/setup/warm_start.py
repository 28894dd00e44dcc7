"""Starting a new run from a saved policy, or from the networks of an earlier run."""

from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from sparring.base.archive import State
from sparring.base.errors import SparringError
from sparring.base.settings import Table, flatten, merge
from sparring.games.protocol import GameSpec
from sparring.models.kinds import Actor, Network, QNetwork
from sparring.models.policy import Policy
from sparring.models.policy_files import Networks, load
from sparring.training.runs.folder import RunFolder
from sparring.training.settings import RunSettings


class WarmStart(NamedTuple):
    policy: Policy
    agent_state: State | None  # from a run folder's latest checkpoint
    agent_settings: Table  # likewise, or empty


def read_warm_start(path: Path, spec: GameSpec, network: Networks) -> WarmStart:
    if path.is_dir():
        folder = RunFolder(path)
        checkpoint = folder.checkpoints.read()
        if checkpoint is None:
            raise SparringError(
                f"start_from: {path} has no checkpoint. Name a policy file instead."
            )
        # All that is needed of the replay, which can be large, is to let go of it.
        agent_state = checkpoint["loop"]["agent"] | {"replay": None}
        start = WarmStart(
            load(folder.last, network=network), agent_state, checkpoint["settings"]["agent"]
        )
    else:
        start = WarmStart(load(path, network=network), None, {})
    start.policy.spec.require_spaces_of(spec, f"start_from: {path}")
    return start


def with_shape_of(start: WarmStart, given: Table) -> RunSettings:
    """The given settings over the policy's network and scale, which its weights depend on."""
    model, kind = _one_model(start.policy), RunSettings.from_table(given).agent.kind
    if kind not in (heirs := _kinds_that_can_use(start, model)):
        raise SparringError(
            f"start_from was trained by {' or '.join(heirs)}, and agent.kind is {kind}. Set "
            f"agent.kind={heirs[0]}, or let it teach: teacher=... in place of start_from."
        )
    network = model.architecture.settings.table()
    del network["init"], network["code"]
    shape: Table = {"agent": {"network": network, "frames": model.frames}}
    if start.policy.members and kind == "dqn":
        shape["agent"]["members"] = len(start.policy.members)
    usual = {k: v for k, v in start.agent_settings.items() if k in ("critics", "reward_scale")}
    if isinstance(model, QNetwork):
        usual["reward_scale"] = model.reward_scale
    settings = RunSettings.from_table(merge(shape, {"agent": usual}, given))
    if settings.agent.network.code and not model.architecture.settings.code:
        raise SparringError("agent.network.code is set, but start_from has a built-in network.")
    chosen = flatten(settings.table())
    for key, needed in flatten(shape).items():
        if chosen.get(key) != needed:
            raise SparringError(
                f"{key} = {chosen.get(key, 'auto')}: start_from has {needed}. Leave it out."
            )
    return settings


def _kinds_that_can_use(start: WarmStart, model: Network) -> tuple[str, ...]:
    """A policy file tells only what kind of network it holds, and a run folder its agent."""
    if earlier := start.agent_settings.get("kind"):
        return ("ppo", "a2c") if earlier in ("ppo", "a2c") else (earlier,)
    return ("bdpi", "ppo", "a2c") if isinstance(model, Actor) else ("dqn", "bdpi")


def _one_model(policy: Policy) -> Network:
    """The network that a policy is, or that all of its members are."""
    first, *others = policy.members or [policy]
    if isinstance(first.model, Network) and all(
        other.model == first.model
        and jax.tree.all(jax.tree.map(np.array_equal, other.arrays.scaling, first.arrays.scaling))
        for other in others
    ):
        return first.model
    raise SparringError(
        "start_from is an ensemble whose members were not trained together. It can teach "
        "instead: name it with teacher=... in place of start_from."
    )
