"""How each older version of a stored file becomes the next. Every reader goes through these.

A migration gets the file's tree, perhaps with None in place of its arrays, and changes it in place.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sparring.base.errors import SparringError

Tree = dict[str, Any]

CHOSEN_SINCE_VERSION_2 = (
    "agent.network.images",
    "game.cooperative",
    "agent.acts_behind",
    "agent.random_hold",
    "cut_aimless",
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
    """Give no network a trunk for boards. A plain game's encoding keeps its table of moves."""
    for network in _nodes_with({"network", "spec", "weights"}, policy):
        network["network"]["board_blocks"] = 0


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
    """Give a run no budget of time, no cutting of aimless games, and no limit on evaluation."""
    settings, loop = checkpoint["settings"], checkpoint["loop"]
    policy_2_to_3(checkpoint)
    settings["agent"]["network"]["board_blocks"] = 0
    settings.update(minutes=0.0, cut_aimless=0.0)
    settings["eval"]["share"] = 0.0
    loop.update(draws=0, lengths={"latest": []})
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
