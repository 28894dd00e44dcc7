"""How each older version of a stored file becomes the next. Every reader goes through these.

A migration gets the file's tree, perhaps with None in place of its arrays, and changes it in place.
"""

from typing import Any

Tree = dict[str, Any]

CHOSEN_SINCE_VERSION_2 = ("agent.network.images", "game.cooperative")
"""Settings that every new run chooses, and that an older `config.toml` lacks."""


def policy_1_to_2(policy: Tree) -> None:
    _name_images_within(policy)


def checkpoint_1_to_2(checkpoint: Tree) -> None:
    """The run goes on by the rules that it began with."""
    _name_images_within(checkpoint)
    checkpoint["settings"]["agent"]["network"]["images"] = _images_by_shape(checkpoint["spec"])
    checkpoint["loop"]["records_noise"] = True


def _name_images_within(node: Any) -> None:
    """Of every network: an ensemble's members, a teacher, and a league's frozen policies."""
    if isinstance(node, dict) and {"network", "spec", "weights"} <= node.keys():
        node["network"]["images"] = _images_by_shape(node["spec"])
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            _name_images_within(item)


def _images_by_shape(spec: Tree) -> list[str]:
    return [
        ".".join(map(str, leaf["path"])) or "observation"
        for leaf in spec["leaves"]
        if not leaf["categories"]
        and (len(shape := leaf["shape"]) == 3 or (len(shape) == 2 and min(shape) >= 5))
    ]
