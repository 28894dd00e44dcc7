"""What a new run takes over from the policy or run that it starts from."""

from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from sparring.config.league import LeagueSettings
from sparring.config.request import Request
from sparring.games.protocol import GameSpec
from sparring.methods.registry import METHODS
from sparring.methods.settings import AgentSettings
from sparring.networks.models import NetworkModel, is_solved
from sparring.play.policy import Policy
from sparring.play.policy_files import Networks, load
from sparring.runtime.errors import SparringError
from sparring.schema.settings import RawSettings, flatten
from sparring.storage.archive import State
from sparring.storage.run_files import LAST, newest_checkpoint


class WarmStart(NamedTuple):
    policy: Policy
    learners: dict[str, State]  # by name, from a run folder's latest checkpoint
    agent_settings: RawSettings  # likewise, or empty


def read_warm_start(path: Path, spec: GameSpec, network: Networks) -> WarmStart:
    if path.is_dir():
        checkpoint = newest_checkpoint(path, with_arrays=True)
        if checkpoint is None:
            raise SparringError(f"start_from: {path} has no checkpoint. Name a policy file.")
        settings = checkpoint["settings"]
        names = (each.name for each in LeagueSettings.parse(settings.get("league", {})).roster)
        learners = dict(zip(names, checkpoint["loop"]["learners"], strict=True))
        start = WarmStart(load(path / LAST, network=network), learners, settings["agent"])
    else:
        start = WarmStart(load(path, network=network), {}, {})
    start.policy.spec.require_spaces_of(spec, f"start_from: {path}")
    return start


def with_shape_of(start: WarmStart, request: Request) -> AgentSettings:
    """Give the agent the policy's network and scales, which its weights depend on."""
    model, agent, given = single_network(start.policy), request.settings.agent, request.given_keys()
    if (kind := agent.kind) not in (heirs := _kinds_that_can_use(start, model)):
        raise SparringError(
            f"start_from was trained by {' or '.join(heirs)}, and agent.kind is {kind}. Set "
            f"agent.kind={heirs[0]}, or let it teach: teacher=... in place of start_from."
        )
    own = model.architecture.settings
    if agent.network.code and not own.code:
        raise SparringError("agent.network.code is set, but start_from has a built-in network.")
    network = own.changed(init=agent.network.init, code=agent.network.code)
    shape: RawSettings = {"network": network, "frames": model.frames}
    if start.policy.members and "members" in type(agent).model_fields:
        shape["members"] = len(start.policy.members)
    asked, needed = (flatten(x.to_dict(), "agent.") for x in (agent, agent.changed(**shape)))
    for key in request.typed_keys():  # a built-in recipe's shape gives way
        if asked.get(key) != needed.get(key):
            raise SparringError(
                f"{key} = {asked[key]}: start_from has {needed.get(key, 'auto')}. Leave it out."
            )
    inherited = {key: x for key, x in start.agent_settings.items() if key in agent.inherited}
    if model.reward_scale:
        inherited["reward_scale"] = model.reward_scale
    unset = {key: x for key, x in inherited.items() if f"agent.{key}" not in given}
    so_far = {key: getattr(agent, key) for key in agent.model_fields_set}
    return agent.parse(so_far | shape | unset, "agent.")


def _kinds_that_can_use(start: WarmStart, model: NetworkModel) -> list[str]:
    """List the methods that can. A policy file tells only its network, and a run its learner."""
    if earlier := start.agent_settings.get("kind"):
        kinds = [kind for kind in METHODS if METHODS[kind].learner == METHODS[earlier].learner]
        return sorted(kinds, key=lambda kind: kind != earlier)
    return [
        kind
        for kind, (settings, _) in METHODS.items()
        if model.kind in settings.can_start_from
        and settings.extra_heads(model.spec) == model.architecture.extra_heads
    ]


def single_network(policy: Policy) -> NetworkModel:
    """Return the network that a policy is, or that all of its members are."""
    first, *others = policy.members or [policy]
    if is_solved(first.model):
        raise SparringError(
            "start_from is a table, and has no weights to take. It can teach instead: name it with "
            "teacher=... in place of start_from."
        )
    if isinstance(first.model, NetworkModel) and all(
        other.model == first.model
        and jax.tree.all(jax.tree.map(np.array_equal, other.arrays.scaling, first.arrays.scaling))
        for other in others
    ):
        return first.model
    raise SparringError(
        "start_from is an ensemble whose members were not trained together. It can teach "
        "instead: name it with teacher=... in place of start_from."
    )
