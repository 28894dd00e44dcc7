"""Starting a new run from a saved policy, or from the networks of an earlier run."""

from pathlib import Path
from typing import NamedTuple

from sparring.base.archive import State
from sparring.base.errors import SparringError
from sparring.base.settings import Table, flatten, merge
from sparring.games.protocol import GameSpec
from sparring.policies.policy import Policy, load
from sparring.training.folder import RunFolder
from sparring.training.settings import RunSettings


class WarmStart(NamedTuple):
    policy: Policy
    agent_state: State | None  # from a run folder's latest checkpoint


def read_warm_start(path: Path, spec: GameSpec) -> WarmStart:
    if path.is_dir():
        folder = RunFolder(path)
        checkpoint = folder.read_checkpoint()
        if checkpoint is None:
            raise SparringError(
                f"start_from: {path} has no checkpoint. Name a policy file instead."
            )
        # All that is needed of the replay, which can be large, is to let go of it.
        start = WarmStart(load(folder.last), checkpoint["loop"]["agent"] | {"replay": None})
    else:
        start = WarmStart(load(path), None)
    start.policy.spec.require_spaces_of(spec, f"start_from: {path}")
    return start


def with_shape_of(policy: Policy, given: Table) -> RunSettings:
    """The given settings over the policy's network and scale, which its weights depend on."""
    network = policy.architecture.settings.table()
    del network["init"]
    shape = {"agent": {"network": network, "frames": policy.architecture.frames}}
    settings = RunSettings.from_table(
        merge(shape, {"agent.reward_scale": policy.reward_scale}, given)
    )
    chosen = flatten(settings.table())
    for key, needed in flatten(shape).items():
        if chosen.get(key) != needed:
            raise SparringError(
                f"{key} = {chosen.get(key, 'auto')}: start_from has {needed}. Leave it out."
            )
    return settings
