"""The compiled part of weighted sampling: binary trees over replay's slots.

Node 1 is the root, node `n` has the children `2n` and `2n + 1`, and slot `s` is the leaf
`capacity + s`. A parent is always worked out afresh from its children, so rounding never builds up
and the leaves alone determine the tree.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int64

from sparring.learning.experience import replay_links as walk
from sparring.learning.experience.replay_links import NO_ACTION, NO_ROW, Links, Some
from sparring.learning.experience.streams import ReturnRule
from sparring.runtime.kernels import kernel

MOST_STEPS_OF_AN_EPISODE = 16
FLOOR = 0.1  # of the range of returns, and of an episode's mean |reward|

Tree = Float64[np.ndarray, " nodes"]


@kernel
def set_leaves(tree: Tree, slots: Some, weights: Float64[np.ndarray, " some"]) -> None:
    for i, slot in enumerate(slots):
        node = len(tree) // 2 + slot
        tree[node] = weights[i]
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel
def draw_by_weight(
    links: Links, tree: Tree, seed: int, frames: int, episode_ends: Some | None, rows: Some
) -> bool:
    """Draw as `draw_rows` does, but in proportion to the weights in the tree's leaves."""
    np.random.seed(seed)
    capacity = len(links.next)
    for i in range(len(rows)):
        for _ in range(walk.DRAWS_BEFORE_GIVING_UP):
            node, point = 1, np.random.random() * tree[1]
            while node < capacity:
                node *= 2
                if point >= tree[node]:
                    point -= tree[node]
                    node += 1
            rows[i] = row = _row_in(links, node - capacity)
            if episode_ends is not None and episode_ends[node - capacity] == NO_ROW:
                continue
            if tree[node] > 0 and walk.is_whole(links, row, frames):
                break
        else:
            return False
    return True


@kernel
def _row_in(links: Links, slot: int) -> int:
    newest = links.written[0] - 1
    return newest - (newest - slot) % len(links.next)


class Episodes(NamedTuple):
    """Ended episodes, each in the slot of its last move, which is the last to be overwritten."""

    # Trees. An episode's weight is its return plus a shift that changes as episodes come and go,
    # so nodes hold what it takes to weigh them under any shift.
    number: Tree
    total: Tree
    lowest: Tree
    highest: Tree
    # The episodes' moves side by side, last first, so that one is found by bisection. A ring of
    # twice replay's capacity, which is enough for an entry to outlast its row.
    start: Int64[np.ndarray, " capacity"]
    length: Int64[np.ndarray, " capacity"]
    row: Int64[np.ndarray, " entries"]
    weight_so_far: Float64[np.ndarray, " entries"]
    written: Int64[np.ndarray, " 1"]


@kernel
def drop_episodes(episodes: Episodes, slots: Some) -> None:
    for slot in slots:
        if episodes.number[len(episodes.start) + slot]:
            _set_episode(episodes, slot, 0, 0.0)


@kernel
def add_episodes(links: Links, rule: ReturnRule, episodes: Episodes, streams: Some) -> None:
    capacity, entries = len(links.next), len(episodes.row)
    for stream in streams:
        row, start = links.newest[stream], episodes.written[0]
        length, total, size = 0, 0.0, 0.0
        while walk.is_kept(links, row):
            if links.action[row % capacity] != NO_ACTION:
                reward = walk.learnt_reward(links, rule, row % capacity)
                total, size = total + reward, size + abs(reward)
                entry = (start + length) % entries
                episodes.row[entry], episodes.weight_so_far[entry] = row, size
                length += 1
            row = links.previous[row % capacity]
        if not length:
            continue
        floor = FLOOR * size / length if size else 1.0
        for move in range(length):
            episodes.weight_so_far[(start + move) % entries] += floor * (move + 1)
        slot = episodes.row[start % entries] % capacity
        episodes.start[slot], episodes.length[slot] = start, length
        episodes.written[0] += length
        _set_episode(episodes, slot, 1, total)


@kernel
def _set_episode(episodes: Episodes, slot: int, count: int, episode_return: float) -> None:
    node = len(episodes.start) + slot
    episodes.number[node], episodes.total[node] = count, episode_return
    episodes.lowest[node] = episode_return if count else np.inf
    episodes.highest[node] = episode_return if count else -np.inf
    while node > 1:
        node //= 2
        left, right = 2 * node, 2 * node + 1
        episodes.number[node] = episodes.number[left] + episodes.number[right]
        episodes.total[node] = episodes.total[left] + episodes.total[right]
        episodes.lowest[node] = min(episodes.lowest[left], episodes.lowest[right])
        episodes.highest[node] = max(episodes.highest[left], episodes.highest[right])


@kernel
def draw_by_reward(links: Links, episodes: Episodes, seed: int, frames: int, rows: Some) -> bool:
    """Draw episodes by their shifted return, and a few moves of each by |reward|."""
    np.random.seed(seed)
    filled, failures = 0, 0
    while filled < len(rows):
        slot = _draw_episode(episodes)
        start, kept = episodes.start[slot], _moves_kept(links, episodes, slot)
        failures += 1
        for _ in range(min(MOST_STEPS_OF_AN_EPISODE, kept, len(rows) - filled)):
            row = _draw_move(episodes, start, kept)
            if walk.is_whole(links, row, frames):
                rows[filled] = row
                filled, failures = filled + 1, 0
        if failures == walk.DRAWS_BEFORE_GIVING_UP:
            return False
    return True


@kernel
def _draw_episode(episodes: Episodes) -> int:
    spread = episodes.highest[1] - episodes.lowest[1]
    # The second term takes over where returns differ by no more than rounding.
    floor = max(FLOOR * spread, 1e-6 * abs(episodes.lowest[1])) if spread else 1.0
    shift = floor - episodes.lowest[1]
    node, point = 1, np.random.random() * (episodes.total[1] + shift * episodes.number[1])
    while node < len(episodes.start):
        node *= 2
        weight = episodes.total[node] + shift * episodes.number[node]
        if point >= weight and episodes.number[node + 1]:
            point -= weight
            node += 1
    return node - len(episodes.start)


@kernel
def _moves_kept(links: Links, episodes: Episodes, slot: int) -> int:
    """Return how many of an episode's moves replay still holds. It loses the earliest first."""
    low, high = 0, episodes.length[slot]
    while low < high:
        middle = (low + high) // 2
        if walk.is_kept(links, episodes.row[(episodes.start[slot] + middle) % len(episodes.row)]):
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _draw_move(episodes: Episodes, start: int, kept: int) -> int:
    entries = len(episodes.row)
    point = np.random.random() * episodes.weight_so_far[(start + kept - 1) % entries]
    low, high = 0, kept - 1
    while low < high:
        middle = (low + high) // 2
        if episodes.weight_so_far[(start + middle) % entries] <= point:
            low = middle + 1
        else:
            high = middle
    return episodes.row[(start + low) % entries]
