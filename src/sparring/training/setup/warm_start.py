"""Starting a new run from a saved policy, or from the networks of an earlier run."""

from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from sparring.config.league import LeagueSettings
from sparring.config.settings import RunSettings
from sparring.games.protocol import GameSpec
from sparring.methods.registry import METHODS
from sparring.networks.models import NetworkModel
from sparring.play.policy import Policy
from sparring.play.policy_files import Networks, load, matching
from sparring.runtime.errors import SparringError, error_context
from sparring.runtime.output import notify
from sparring.schema.settings import RawSettings, flatten, merge
from sparring.storage.archive import State
from sparring.storage.run_files import outline_of
from sparring.training.league.league import League
from sparring.training.loop import Loop
from sparring.training.runs.folder import RunFolder


class WarmStart(NamedTuple):
    policy: Policy
    learners: dict[str, State]  # by name, from a run folder's latest checkpoint
    agent_settings: RawSettings  # likewise, or empty


def encoding_of(origin: Path) -> str:
    """Return the encoding of the policy or run to start from, if it is for a plain game."""
    return outline_of(origin).get("spec", {}).get("encoding", "")


def read_warm_start(path: Path, spec: GameSpec, network: Networks) -> WarmStart:
    if path.is_dir():
        folder = RunFolder(path)
        checkpoint = folder.checkpoints.read()
        if checkpoint is None:
            raise SparringError(f"start_from: {path} has no checkpoint. Name a policy file.")
        settings = checkpoint["settings"]
        names = (each.name for each in LeagueSettings.parse(settings.get("league", {})).roster)
        learners = dict(zip(names, checkpoint["loop"]["learners"], strict=True))
        start = WarmStart(load(folder.last, network=network), learners, settings["agent"])
    else:
        start = WarmStart(load(path, network=network), {}, {})
    start.policy.spec.require_spaces_of(spec, f"start_from: {path}")
    return start


def with_shape_of(start: WarmStart, given: RawSettings) -> RunSettings:
    """Lay the given settings over the policy's network and scale, which its weights depend on."""
    model, agent = _one_model(start.policy), RunSettings.from_table(given).agent
    if (kind := agent.kind) not in (heirs := _kinds_that_can_use(start, model)):
        raise SparringError(
            f"start_from was trained by {' or '.join(heirs)}, and agent.kind is {kind}. Set "
            f"agent.kind={heirs[0]}, or let it teach: teacher=... in place of start_from."
        )
    network = model.architecture.settings.to_dict()
    del network["init"], network["code"]
    shape: RawSettings = {"agent": {"network": network, "frames": model.frames}}
    if start.policy.members and hasattr(agent, "members"):
        shape["agent"]["members"] = len(start.policy.members)
    usual = {k: v for k, v in start.agent_settings.items() if k in agent.inherited}
    if model.reward_scale:
        usual["reward_scale"] = model.reward_scale
    settings = RunSettings.from_table(merge(shape, {"agent": usual}, given))
    if settings.agent.network.code and not model.architecture.settings.code:
        raise SparringError("agent.network.code is set, but start_from has a built-in network.")
    chosen = flatten(settings.to_dict())
    for key, needed in flatten(shape).items():
        if chosen.get(key) != needed:
            raise SparringError(
                f"{key} = {chosen.get(key, 'auto')}: start_from has {needed}. Leave it out."
            )
    return settings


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


def start_learners(loop: Loop, start: WarmStart | None, settings: RunSettings) -> None:
    for asked, (name, learner) in zip(settings.league.roster, loop.learners.items(), strict=True):
        if start and settings.start_from:
            learner.start_from(start.policy, next(iter(start.learners.values()), None))
        if name and (origin := asked.start_from or _namesake_in(settings.start_from, name)):
            policy = load(origin, network=settings.agent.network.code)
            policy.spec.require_spaces_of(loop.games.spec, origin)
            if _shapes(policy) != _shapes(learner.policy({}, 0)):
                raise SparringError(
                    f"All learners have one kind and shape of network, and {origin} "
                    "has another. It can join league.pool instead."
                )
            earlier = start.learners.get(name) if start and not asked.start_from else None
            learner.start_from(policy, earlier)


def fill_pool(loop: Loop, settings: RunSettings) -> None:
    if isinstance(league := loop.dealer, League) and settings.league.pool:
        with error_context(lambda: "This is about the setting league.pool."):
            for number, name in enumerate(matching(settings.league.pool), 1):
                policy = load(str(name), network=settings.agent.network.code)
                league.pool.add(f"pool-{number}", policy, stays=True)


def _namesake_in(run: str, name: str) -> str:
    """Return the learner of that name in the league that the whole run starts from, if any."""
    namesake = RunFolder(Path(run)).learner(name)
    if not run or namesake.exists():
        return run and str(namesake)
    if len(list(namesake.parent.glob("*.safetensors"))) > 1:
        notify(f"{run} has no learner {name}, which starts from its first one.")
    return ""


def _shapes(policy: Policy) -> object:
    model = _one_model(policy)
    return model.plays_by_value, model.architecture.shapes


def _one_model(policy: Policy) -> NetworkModel:
    """Return the network that a policy is, or that all of its members are."""
    first, *others = policy.members or [policy]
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
