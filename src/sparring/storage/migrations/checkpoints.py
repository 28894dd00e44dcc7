"""Migrations of checkpoints. A run goes on by the rules that it began with."""

import numpy as np

from sparring.storage.migrations.policies import (
    StoredTree,
    images_by_shape,
    nodes_with,
    policy_1_to_2,
    policy_2_to_3,
)
from sparring.storage.migrations.settings import settings_to_3

_OF_EXPERIENCE = {"replay", "played", "terms", "memory"}
_OF_EXPLORERS = {"opening_moves_left", "followed", "episodes"}
# A record of 7 Wonders has since gained `played` and `first_to_choose`, which only search reads.
_WONDERS_RECORD_BYTES, _NOTHING_PLAYED = 3687, np.array([-1] * 147 + [0], np.int16).view(np.uint8)


def checkpoint_1_to_2(checkpoint: StoredTree) -> None:
    """Bring a checkpoint up to date, so that its run goes on by the rules that it began with."""
    policy_1_to_2(checkpoint)
    settings, loop = checkpoint["settings"], checkpoint["loop"]
    settings["agent"]["network"]["images"] = images_by_shape(checkpoint["spec"])
    checkpoint.update({"teacher": None, "sequence": None, "identity": None} | checkpoint)
    is_wonders = any(game["id"] == "wonders" for game in nodes_with({"id"}, settings))
    for games in nodes_with({"next_move"}, loop["games"]):
        games.update({"stuck": False, "seats": 1} | games)
    for games in nodes_with({"records"}, loop["games"]) if is_wonders else ():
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


def checkpoint_2_to_3(checkpoint: StoredTree) -> None:
    """Add the state of budgets, monitors and the verdict, none of which such a run has used."""
    settings, loop = checkpoint["settings"], checkpoint["loop"]
    policy_2_to_3(checkpoint)
    given = settings_to_3(settings, checkpoint["given"])
    has_noise = any(game["action_noise"] for game in nodes_with({"action_noise"}, settings))
    settings["agent"]["sees_noise"] = loop.pop("records_noise") and has_noise
    checkpoint.update(given=given, typed=given, recipe="")
    checkpoint["identity"] = checkpoint["identity"] or {"python": "", "pieces": {}}
    for explorer in (x for x in loop["explorers"] if "opening_moves_left" in x):
        explorer.setdefault("holds", [0, 0])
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


def _roles_of(agent: StoredTree) -> StoredTree:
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
