"""Finding things in the tree of a stored file."""

from collections.abc import Iterator
from typing import Any

StoredTree = dict[str, Any]


def nodes_with(keys: set[str], node: Any) -> Iterator[StoredTree]:
    if isinstance(node, dict) and keys <= node.keys():
        yield node
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from nodes_with(keys, item)
