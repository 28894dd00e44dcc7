"""Migrations of policies, also of those within a checkpoint."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

StoredTree = dict[str, Any]


def policy_1_to_2(policy: StoredTree) -> None:
    """Name the images of every network, also in an ensemble or within a checkpoint."""
    for network in nodes_with({"network", "spec", "weights"}, policy):
        network["network"]["images"] = images_by_shape(network["spec"])


def policy_2_to_3(policy: StoredTree) -> None:
    """Turn seven kinds of network into three. A plain game keeps its table of moves."""
    for spec in nodes_with({"leaves", "actions"}, policy):
        for key in spec.keys() & {"parts", "roles"}:  # JSON, which is compared as text
            spaces = json.loads(spec[key])
            for leaf in nodes_with({"first_category"}, spaces):
                leaf["is_slots"] = False
            spec[key] = json.dumps(spaces)
    for ensemble in _ensembles_in(policy):
        ensemble["epsilon"] = 0.0
    for network in nodes_with({"network", "spec", "weights"}, policy):
        kind, weights = network["kind"], network["weights"]
        network["network"]["board_blocks"] = 0
        network.update(stochastic=kind.startswith("mix"), epsilon=0.0, extra_heads=[])
        network.setdefault("reward_scale", 0.0)
        network.setdefault("play_simulations", 0)
        for name, column in network.pop("value_head", {}).items():  # the head's last output
            weights[name] = None if column is None else np.append(weights[name], column, -1)
        if kind in ("mixer", "planner"):
            seats = network["spec"]["seats"] if kind == "planner" else 1
            network.update(kind="policy-value", extra_heads=[seats, 0], sharpness=1.0, prunes=False)
            network.setdefault("discount", None)
        elif "actor" in kind:
            network["kind"] = "actor"


def _ensembles_in(tree: Any) -> Iterator[StoredTree]:
    for node in nodes_with({"kind", "combine", "members"}, tree):
        if node["kind"] == "ensemble":  # and not the settings of DQN
            yield from (node, *_ensembles_in(node["members"]))


def images_by_shape(spec: StoredTree) -> list[str]:
    return [
        ".".join(map(str, leaf["path"])) or "observation"
        for leaf in spec["leaves"]
        if not leaf["categories"]
        and (len(shape := leaf["shape"]) == 3 or (len(shape) == 2 and min(shape) >= 5))
    ]


def nodes_with(keys: set[str], node: Any) -> Iterator[StoredTree]:
    if isinstance(node, dict) and keys <= node.keys():
        yield node
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from nodes_with(keys, item)
