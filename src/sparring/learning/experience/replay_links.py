"""The compiled part of replay: linking rows into episodes, and walking along them.

Rows are numbered as they arrive, and row `n` lives in slot `n % capacity`. The oldest row is always
the one overwritten, so a row's successors outlive it, though its predecessors may not.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32, Int32, Int64

from sparring.learning.experience.streams import ReturnRule
from sparring.runtime.kernels import kernel

NO_ROW = -1  # as `previous`, the episode starts here; as `next`, what follows is not yet known
TERMINAL = -2  # as `next`, the episode terminated
NO_ACTION = -1  # the row only holds the final observation of a cut episode

DRAWS_BEFORE_GIVING_UP = 10_000

Some = Int64[np.ndarray, " some"]


class Links(NamedTuple):
    previous: Int64[np.ndarray, " capacity"]
    next: Int64[np.ndarray, " capacity"]
    action: Int32[np.ndarray, " capacity"]
    reward: Float32[np.ndarray, "capacity components"]  # all that came until the seat's next turn
    newest: Int64[np.ndarray, " streams"]  # the row of each stream's latest move, or NO_ROW
    written: Int64[np.ndarray, " 1"]


class Returns(NamedTuple):
    """A return is `reward`, plus `discount` times the value of the state in row `last`."""

    reward: Float32[np.ndarray, " rows"]
    discount: Float32[np.ndarray, " rows"]
    last: Int64[np.ndarray, " rows"]  # NO_ROW while not known


@kernel
def is_kept(links: Links, row: int) -> bool:
    return row >= max(links.written[0] - len(links.next), 0)


@kernel
def append(links: Links, streams: Some, actions: Some, slots: Some) -> None:
    """Add a row to the end of each stream, and say which `slots` they got."""
    capacity = len(links.next)
    for i, stream in enumerate(streams):
        row, previous = links.written[0], links.newest[stream]
        links.written[0] += 1
        slots[i] = slot = row % capacity
        links.previous[slot], links.next[slot], links.action[slot] = previous, NO_ROW, actions[i]
        links.reward[slot].fill(0)
        if is_kept(links, previous):
            links.next[previous % capacity] = row
        links.newest[stream] = row


@kernel
def add_rewards(links: Links, rewards: Float[np.ndarray, "streams components"]) -> None:
    for stream, row in enumerate(links.newest):
        if is_kept(links, row):
            for component in range(rewards.shape[1]):
                links.reward[row % len(links.next), component] += rewards[stream, component]


@kernel
def mark_terminal(links: Links, streams: Some) -> None:
    for stream in streams:
        if is_kept(links, links.newest[stream]):
            links.next[links.newest[stream] % len(links.next)] = TERMINAL


@kernel
def learnt_reward(links: Links, rule: ReturnRule, slot: int) -> float:
    reward = 0.0
    for component in range(len(rule.weights)):
        reward += rule.weights[component] * links.reward[slot, component]
    return min(max(reward, rule.low), rule.high) * rule.scale


@kernel
def fill_episode_returns(links: Links, rule: ReturnRule, streams: Some, returns: Returns) -> None:
    """Walk back once from the end of each stream's episode, so that sampling need not walk on."""
    capacity = len(links.next)
    for stream in streams:
        row = last = links.newest[stream]
        reward, discount = 0.0, 0.0
        while is_kept(links, row):
            slot = row % capacity
            if links.action[slot] == NO_ACTION:
                discount = 1.0
            else:
                reward = learnt_reward(links, rule, slot) + rule.gamma * reward
                discount *= rule.gamma
                returns.reward[slot], returns.discount[slot] = reward, discount
                returns.last[slot] = last
            row = links.previous[slot]


@kernel
def n_step_returns(links: Links, rule: ReturnRule, rows: Some, n: Some, returns: Returns) -> None:
    """Sum up to n rewards on from each row: fewer at an episode's end, or at its newest row."""
    capacity = len(links.next)
    for i, row in enumerate(rows):
        reward, discount = 0.0, 1.0
        for _ in range(n[i]):
            following = links.next[row % capacity]
            if following == NO_ROW:
                break
            reward += discount * learnt_reward(links, rule, row % capacity)
            if following == TERMINAL:
                discount = 0.0
                break
            row, discount = following, discount * rule.gamma
        returns.reward[i], returns.discount[i], returns.last[i] = reward, discount, row


@kernel
def stack_slots(links: Links, rows: Some, slots: Int64[np.ndarray, "some frames"]) -> None:
    """Find the slots of each row's frames, oldest first. An episode's first frame repeats."""
    for i, row in enumerate(rows):
        for frame in range(slots.shape[1] - 1, -1, -1):
            slots[i, frame] = slot = row % len(links.next)
            if links.previous[slot] != NO_ROW:
                row = links.previous[slot]


@kernel
def draw_rows(links: Links, seed: int, frames: int, episode_ends: Some | None, rows: Some) -> bool:
    """Fill `rows` uniformly from the whole transitions. False if there are next to none.

    Given each slot's `episode_ends`, it draws only from episodes that have ended.
    """
    np.random.seed(seed)  # Numba's own generator, which it keeps apart from NumPy's
    capacity, written = len(links.next), links.written[0]
    oldest = max(written - capacity, 0)
    for i in range(len(rows)):
        for _ in range(DRAWS_BEFORE_GIVING_UP):
            rows[i] = row = np.random.randint(oldest, written)
            if episode_ends is not None and episode_ends[row % capacity] == NO_ROW:
                continue
            if is_whole(links, row, frames):
                break
        else:
            return False
    return True


@kernel
def is_whole(links: Links, row: int, frames: int) -> bool:
    """Return whether what followed the row is known, and the frames before it are still kept."""
    if links.next[row % len(links.next)] == NO_ROW:
        return False
    for _ in range(frames - 1):
        row = links.previous[row % len(links.next)]
        if row == NO_ROW:
            break
        if not is_kept(links, row):
            return False
    return True
