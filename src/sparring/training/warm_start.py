"""Starting a new run from a saved policy, or from the networks of an earlier run."""

from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from sparring.base.archive import State
from sparring.base.errors import SparringError
from sparring.base.settings import Table, flatten, merge
from sparring.games.protocol import GameSpec
from sparring.policies.loading import Networks, load
from sparring.policies.models import QNetwork
from sparring.policies.policy import Policy
from sparring.training.folder import RunFolder
from sparring.training.settings import RunSettings


class WarmStart(NamedTuple):
    policy: Policy
    agent_state: State | None  # from a run folder's latest checkpoint


def read_warm_start(path: Path, spec: GameSpec, network: Networks) -> WarmStart:
    if path.is_dir():
        folder = RunFolder(path)
        checkpoint = folder.read_checkpoint()
        if checkpoint is None:
            raise SparringError(
                f"start_from: {path} has no checkpoint. Name a policy file instead."
            )
        # All that is needed of the replay, which can be large, is to let go of it.
        agent_state = checkpoint["loop"]["agent"] | {"replay": None}
        start = WarmStart(load(folder.last, network=network), agent_state)
    else:
        start = WarmStart(load(path, network=network), None)
    start.policy.spec.require_spaces_of(spec, f"start_from: {path}")
    return start


def with_shape_of(policy: Policy, given: Table) -> RunSettings:
    """The given settings over the policy's network and scale, which its weights depend on."""
    model = _one_model(policy)
    network = model.architecture.settings.table()
    del network["init"], network["code"]
    shape: Table = {"agent": {"network": network, "frames": model.frames}}
    if policy.members:
        shape["agent"]["members"] = len(policy.members)
    settings = RunSettings.from_table(
        merge(shape, {"agent.reward_scale": model.reward_scale}, given)
    )
    if settings.agent.network.code and not model.architecture.settings.code:
        raise SparringError("agent.network.code is set, but start_from has a built-in network.")
    chosen = flatten(settings.table())
    for key, needed in flatten(shape).items():
        if chosen.get(key) != needed:
            raise SparringError(
                f"{key} = {chosen.get(key, 'auto')}: start_from has {needed}. Leave it out."
            )
    return settings


def _one_model(policy: Policy) -> QNetwork:
    """The network that a policy is, or that all of its members are."""
    first, *others = policy.members or [policy]
    if isinstance(first.model, QNetwork) and all(
        other.model == first.model
        and jax.tree.all(jax.tree.map(np.array_equal, other.arrays.scaling, first.arrays.scaling))
        for other in others
    ):
        return first.model
    raise SparringError(
        "start_from is an ensemble whose members were not trained together. It can teach "
        "instead: name it with teacher=... in place of start_from."
    )
