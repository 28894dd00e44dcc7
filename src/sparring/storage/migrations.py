"""How each older version of a stored file becomes the next. Every reader goes through these.

A migration gets the file's tree, perhaps with None in place of its arrays, and changes it in place.
"""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sparring.runtime.errors import SparringError

Tree = dict[str, Any]

CHOSEN_SINCE_VERSION_2 = (
    "agent.network.images",
    "game.cooperative",
    "agent.acts_behind",
    "agent.random_hold",
    "cut_aimless",
    "agent.ruinous_penalty",
    "agent.prunes",
    "agent.mixes",
    "agent.network.part_heads",
    "demonstrations.fades_above",
    "eval.share",
    "work",
    "work_horizon",
)
"""Settings that a new run may choose, and that an older `config.toml` lacks."""

_OF_EXPERIENCE = {"replay", "played", "terms", "memory"}
_OF_EXPLORERS = {"opening_moves_left", "followed", "episodes"}
# A record of 7 Wonders has since gained `played` and `first_to_choose`, which only search reads.
_WONDERS_RECORD_BYTES, _NOTHING_PLAYED = 3687, np.array([-1] * 147 + [0], np.int16).view(np.uint8)


def require_readable(path: Path, kind: str, version: int, newest: int) -> None:
    if version > newest:
        raise SparringError(
            f"{path} has {kind} format version {version}, and this Sparring reads up to version "
            f"{newest}. Upgrade to a newer Sparring."
        )


def policy_1_to_2(policy: Tree) -> None:
    """Name the images of every network, also in an ensemble or within a checkpoint."""
    for network in _nodes_with({"network", "spec", "weights"}, policy):
        network["network"]["images"] = _images_by_shape(network["spec"])


def policy_2_to_3(policy: Tree) -> None:
    """Turn seven kinds of network into three. A plain game keeps its table of moves."""
    for ensemble in _ensembles_in(policy):
        ensemble["epsilon"] = 0.0
    for network in _nodes_with({"network", "spec", "weights"}, policy):
        kind, weights = network["kind"], network["weights"]
        network["network"]["board_blocks"] = 0
        network.update(stochastic=kind.startswith("mix"), epsilon=0.0, extra_heads=[])
        network.setdefault("reward_scale", 0.0)
        for name, column in network.pop("value_head", {}).items():  # the head's last output
            weights[name] = None if column is None else np.append(weights[name], column, -1)
        if kind in ("mixer", "planner"):
            seats = network["spec"]["seats"] if kind == "planner" else 1
            network.update(kind="policy-value", extra_heads=[seats, 0], sharpness=1.0, prunes=False)
            network.update({"discount": None, "play_simulations": 0} | network)
        elif "actor" in kind:
            network["kind"] = "actor"


def checkpoint_1_to_2(checkpoint: Tree) -> None:
    """Bring a checkpoint up to date, so that its run goes on by the rules that it began with."""
    policy_1_to_2(checkpoint)
    settings, loop = checkpoint["settings"], checkpoint["loop"]
    settings["agent"]["network"]["images"] = _images_by_shape(checkpoint["spec"])
    checkpoint.update({"teacher": None, "sequence": None, "identity": None} | checkpoint)
    is_wonders = any(game["id"] == "wonders" for game in _nodes_with({"id"}, settings))
    for games in _nodes_with({"next_move"}, loop["games"]):
        games.update({"stuck": False, "seats": 1} | games)
    for games in _nodes_with({"records"}, loop["games"]) if is_wonders else ():
        if games["records"] is not None:
            old = games["records"].reshape(-1, _WONDERS_RECORD_BYTES)
            games["records"] = np.hstack([old, np.tile(_NOTHING_PLAYED, (len(old), 1))]).ravel()
    replaced, since = loop.get("overridden", (0, loop["step"]))
    steps = loop["step"] - since if settings.get("override") else 0
    moves = steps // settings.get("processes", 1)
    loop.update(_roles_of(loop.pop("agent")), records_noise=True, overridden=[replaced, moves])
    experience, place = loop["experience"], len(checkpoint["spec"]["leaves"]) + 2
    for rollout in (*map(experience.get, ("played", "waiting")), *experience.get("columns", ())):
        if rollout and (logits := rollout[place]) is not None:  # their mean was the state's value
            rollout[place] = np.append(logits, logits.mean(axis=-1, keepdims=True), -1)
    if sequence := checkpoint["sequence"]:  # it had one learner
        strategy = sequence["strategy"]
        strategy["retentions"] = [kept] if (kept := strategy.pop("retention")) else []
        for estimate in filter(None, strategy["estimates"]):
            estimate["found"] = [estimate["found"]]


def checkpoint_2_to_3(checkpoint: Tree) -> None:
    """Give a run none of what a new one watches for or limits, and the bots that it had."""
    settings, loop = checkpoint["settings"], checkpoint["loop"]
    policy_2_to_3(checkpoint)
    settings["agent"]["network"]["board_blocks"] = 0
    settings.update(minutes=0.0, cut_aimless=0.0)
    settings["eval"]["share"] = 0.0
    if settings["agent"]["kind"] in ("a2c", "ppo", "bdpi", "dqn"):
        settings["agent"].setdefault("mixes", False)
    if settings["agent"]["kind"] == "mmd":
        settings["agent"]["prunes"] = False
    _rename_open_spiels_mcts(settings, checkpoint["given"])
    first = {"steps": settings["horizon"], "episodes": settings.get("episode_horizon", 0)}
    checkpoint.update(first_budgets=first, unreported=None, draws_its_moves=False, is_stale=False)
    loop.update(draws=0, lengths={"latest": []}, monitors={})
    loop["timeline"] = {
        "spent": dict(step=loop["step"], episodes=loop["episodes"], seconds=0, work=0, startup=0),
        "progress": loop["step"] / settings["horizon"],
        "work": {"seconds": 0.0, "microseconds": 0.0, "steps": 0, "samples": []},
        "stopwatch": checkpoint.get("seconds", 0.0),  # only process 0 kept it
    }
    checkpoint.update(history=[], allowance={"spent": 0.0, "corrections": {}})
    checkpoint["final_test"] = {"halfway": None, "findings": None}
    for test in checkpoint["sequence"]["tests"] if checkpoint["sequence"] else ():
        test["episodes"] = settings["continual"]["episodes"]


def _rename_open_spiels_mcts(settings: Tree, given: list[str]) -> None:
    """On an OpenSpiel game that pays only at the end, `mcts` was OpenSpiel's own."""
    name, league, test = settings["game"]["id"], settings.get("league", {}), settings["eval"]
    bots = [*league.get("bots", {}), *test.get("against", ())]
    is_named = name.startswith("openspiel:") and any(bot.startswith("mcts") for bot in bots)
    if not (is_named and find_spec("pyspiel")):
        return
    import pyspiel

    kind = pyspiel.load_game(name.removeprefix("openspiel:")).get_type()
    if kind.reward_model == kind.RewardModel.TERMINAL:
        league["bots"] = {_of_open_spiel(bot): x for bot, x in league.get("bots", {}).items()}
        test["against"] = list(map(_of_open_spiel, test["against"]))
        given[:] = map(_of_open_spiel, given)


def with_bots_as_stored(asked: Tree, given: list[str], stored: Tree) -> tuple[Tree, list[str]]:
    """Read `mcts` in an older run's `config.toml` as its checkpoint does. Keys are dotted."""

    def as_stored(key: str) -> str:
        return _of_open_spiel(key) if _of_open_spiel(key) in stored and key not in stored else key

    asked = {as_stored(key): value for key, value in asked.items()}
    if list(map(_of_open_spiel, asked.get("eval.against", ()))) == stored.get("eval.against"):
        asked["eval.against"] = stored["eval.against"]
    return asked, list(map(as_stored, given))


def _of_open_spiel(name: str) -> str:
    return re.sub(r"^(league\.bots\.)?(?=mcts(-\d+)?(@|$))", r"\1openspiel-", name)


def _roles_of(agent: Tree) -> Tree:
    """Split an agent, or a league that stood for one, into the roles that the loop now holds."""
    learners, dealer = agent.pop("learners", [agent]), {}
    if experience := agent.pop("experience", None):
        generations, deals, rated_at, _ = agent["counts"]
        who, hosts, *totals = agent["tables"]
        dealer = agent | {"counts": [generations, deals], "tables": [rated_at, *totals]}
        dealer["hosts"] = np.reshape(hosts, np.shape(who))
        experience["owners"] = np.ravel(who)
    else:
        experience = {key: agent.pop(key) for key in agent.keys() & _OF_EXPERIENCE} | {"owners": 0}
    experience.setdefault("terms", {})
    if replay := experience.get("replay"):
        replay["samplers"] = [replay.pop("sampler", {})] * len(learners)
    for bdpi in (learner for learner in learners if "followed" in learner):
        bdpi["actor"], *bdpi["critics"] = zip(bdpi.pop("weights"), bdpi.pop("adam"), strict=True)
    explorers = [{key: each.pop(key) for key in each.keys() & _OF_EXPLORERS} for each in learners]
    return dict(learners=learners, explorers=explorers, experience=experience, dealer=dealer)


def _ensembles_in(tree: Any) -> Iterator[Tree]:
    for node in _nodes_with({"kind", "combine", "members"}, tree):
        if node["kind"] == "ensemble":  # and not the settings of DQN
            yield from (node, *_ensembles_in(node["members"]))


def _nodes_with(keys: set[str], node: Any) -> Iterator[Tree]:
    if isinstance(node, dict) and keys <= node.keys():
        yield node
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from _nodes_with(keys, item)


def _images_by_shape(spec: Tree) -> list[str]:
    return [
        ".".join(map(str, leaf["path"])) or "observation"
        for leaf in spec["leaves"]
        if not leaf["categories"]
        and (len(shape := leaf["shape"]) == 3 or (len(shape) == 2 and min(shape) >= 5))
    ]
