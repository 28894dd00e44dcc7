"""Running a search: the trees ask, the simulator plays, and an evaluator values the results."""

import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from math import inf, isqrt
from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float32, UInt32

from sparring.games.protocol import Actions, Indices, Masks, Roots, Simulator, Steps, random_legal
from sparring.learning.experience.frames import Stacks, StreamMemory
from sparring.learning.exploration import noise_on_logits
from sparring.runtime.memory import collector_paused, require_memory
from sparring.search import growth
from sparring.search.forest import MAX_SIMULATIONS, Forest, SearchRule
from sparring.search.growth import Findings

_BYTES_AT_ONCE, _BYTES_AN_EDGE = 300_000_000, 64
_TRIAL_SIMULATIONS = 8
FULL_BATCH, _SIMULATIONS_A_WALKER = 16, 16
_TREE_TO_DEALS = 2  # the simulations in each redeal, over the number of redeals


class Leaves(NamedTuple):
    """New positions that need a value."""

    stacks: Stacks
    mask: Masks
    player: Indices
    simulator: Simulator
    slots: Indices
    spare: Indices  # a slot for each that holds nothing


Outputs = Float32[ArrayLike, "rows outputs"]
"""Each action's logit, then each seat's value from the mover's on. There may be spare rows."""

Evaluator = Callable[[Leaves], Outputs]
"""It may return while another core still computes."""


class _Valuation(NamedTuple):
    """Some new nodes, whose values may still be on their way."""

    walkers: Indices
    player: Indices
    mask: Masks
    outputs: Outputs


def by_playouts(rng: np.random.Generator) -> Evaluator:
    """Return the evaluator that needs no network: it plays on at random, and prefers no move."""

    def evaluator(leaves: Leaves) -> np.ndarray:
        seats, mask = leaves.simulator.spec.seats, leaves.mask
        returns = leaves.simulator.play_out(leaves.slots, mask, leaves.spare, rng)
        order = (leaves.player[:, None] + np.arange(seats)) % seats
        values = np.take_along_axis(returns, order, axis=1)
        return np.hstack([rng.random(mask.shape), values], dtype=np.float32)

    return evaluator


def search(
    parts: Sequence[Roots],
    stacks: Stacks,
    evaluator: Evaluator,
    rule: SearchRule,
    simulations: int,
    rng: np.random.Generator,
    deadline: float = inf,
) -> Findings:
    """Search each root. `stacks` are what their movers have seen. A forced move costs nothing."""
    found, first = [], 0
    for roots in _fitting_memory(parts, simulations):
        own = tuple(stack[first : first + len(roots.player)] for stack in stacks)
        with collector_paused():  # it would look through every copy of the game, many times over
            found.append(_Search(roots, own, evaluator, rule, simulations, rng).run(deadline))
            roots.simulator.unload()
        first += len(roots.player)
    return Findings(*map(np.concatenate, zip(*found, strict=True)))


def search_redeals(
    roots: Roots,
    stacks: Stacks,
    evaluator: Evaluator,
    rule: SearchRule,
    simulations: int,
    rng: np.random.Generator,
) -> Actions:
    """Share the simulations among a tree for each of several redeals, and add up their values."""
    deals = max(isqrt(simulations // _TREE_TO_DEALS), 1)
    rows = np.arange(len(roots.player)).repeat(deals)
    own = tuple(stack[rows] for stack in stacks)
    q = search([roots.of(rows)], own, evaluator, rule, simulations // deals, rng).q
    totals = q.reshape(len(roots.player), deals, -1).sum(axis=1)
    totals = np.where(roots.mask, totals, -inf)
    return random_legal(rng, totals == totals.max(axis=-1, keepdims=True))


def batched(rule: SearchRule, trees: int, simulations: int) -> SearchRule:
    """Give it walkers to fill a batch or two. Too many for the budget would search blindly."""
    affordable = simulations // _SIMULATIONS_A_WALKER
    waves = 2 if trees == 1 and affordable >= 1.5 * FULL_BATCH else 1
    return rule._replace(walkers=waves * max(min(FULL_BATCH // trees, affordable), 1), waves=waves)


def part_by_part(
    choose: Callable[[Roots, Stacks], Actions],
    parts: Sequence[Roots],
    stacks: Stacks,
    size: int = 0,
) -> Actions:
    """Choose for each part of the roots in turn, or for groups of some `size`."""
    actions: list[int] = []
    for part in parts:
        for roots in _in_groups(part, size or len(part.player)):
            rows = slice(len(actions), len(actions) + len(roots.player))
            actions += choose(roots, tuple(stack[rows] for stack in stacks)).tolist()
    return np.array(actions)


def search_for(
    roots: Roots,
    stacks: Stacks,
    evaluator: Evaluator,
    rule: SearchRule,
    seconds: float,
    rng: np.random.Generator,
) -> Actions:
    """Search for about this long. Halving needs a budget, so shorter searches find what fits."""
    deadline, simulations = time.monotonic() + seconds, _TRIAL_SIMULATIONS
    while True:
        start = time.monotonic()
        # The first is never cut short, as it may have had to compile.
        limit = inf if simulations == _TRIAL_SIMULATIONS else deadline
        rule = batched(rule, 1, simulations)
        found = search([roots], stacks, evaluator, rule, simulations, rng, limit)
        now = time.monotonic()
        fitting = int(0.9 * simulations * (deadline - now) / max(now - start, 1e-9))
        most = min(MAX_SIMULATIONS, _BYTES_AT_ONCE // _node_bytes(roots))
        if min(fitting, most) <= simulations:
            return found.action
        simulations = min(fitting if fitting < 40 * simulations else 6 * simulations, most)


def _node_bytes(roots: Roots) -> int:
    return roots.simulator.slot_bytes + _BYTES_AN_EDGE * (2 + int(roots.mask.sum(axis=-1).max()))


def _fitting_memory(parts: Sequence[Roots], simulations: int) -> Iterator[Roots]:
    for roots in parts:
        if (needed := (simulations + 2) * _node_bytes(roots)) > _BYTES_AT_ONCE:
            require_memory(needed, f"A search of {simulations:,} simulations", "Ask for fewer.")
        yield from _in_groups(roots, max(_BYTES_AT_ONCE // needed, 1))


def _in_groups(roots: Roots, size: int) -> Iterator[Roots]:
    for first in range(0, len(roots.player), size):
        yield roots.of(np.arange(first, min(first + size, len(roots.player))))


class _Search:
    def __init__(
        self,
        roots: Roots,
        stacks: Stacks,
        evaluator: Evaluator,
        rule: SearchRule,
        simulations: int,
        rng: np.random.Generator,
    ) -> None:
        self._simulator, self._evaluate, self._rule = roots.simulator, evaluator, rule
        spec, count, frames = roots.simulator.spec, len(roots.player), stacks[0].shape[1]
        # One winning move settles a position, but not what the others are worth in a redeal.
        highest = inf if roots.simulator.redeals else roots.simulator.highest_return
        forest = Forest.empty(count, spec.seats, simulations, rule, highest)
        slots, walkers = forest.trees["root"].astype(int), np.arange(len(forest.walkers))
        self._spare = len(forest.nodes) + walkers
        self._simulator.load(roots.positions, slots, self._spare[-1] + 1, int(rng.integers(2**63)))
        self._forest = forest.with_room_for(1, int(roots.mask.sum()) * (simulations + 1))
        # What each seat has seen on the way to each node, for a network with several frames.
        self._seen = (
            StreamMemory(spec, len(forest.nodes) * spec.seats, frames) if frames > 1 else None
        )
        if self._seen:
            self._seen.remember(slots * spec.seats + roots.player, stacks)
        self._expand(self._value(walkers[:: rule.walkers], slots, stacks, roots.mask, roots.player))
        edges = int(self._forest.edges_used[0])
        self._forest.edges["noise"][:edges] = noise_on_logits(rng, edges, rule.is_noisy, rule.blur)

    def run(self, deadline: float) -> Findings:
        spec, trees = self._simulator.spec, len(self._forest.trees)
        asked = np.zeros((4, len(self._spare)), np.int64)
        # While one wave's positions are valued, the next wave's moves are played.
        valuing, idle = dict[int, _Valuation](), 0
        for wave in cycle(range(waves := self._rule.waves)):
            if wave in valuing:
                self._expand(valuing.pop(wave))
                idle = 0
            if idle >= waves and not valuing:
                break
            is_in_time = time.monotonic() < deadline
            count = growth.descend(self._forest, asked, wave, waves) if is_in_time else 0
            if count and (valuation := self._play(*asked[:, :count])):
                valuing[wave] = valuation
            idle = 0 if count else idle + 1
        policy, q = np.zeros((2, trees, spec.actions), np.float32)
        found = Findings(np.zeros(trees, np.int64), policy, q, np.zeros((trees, spec.seats), "f"))
        growth.report(self._forest, found)
        return found

    def _play(
        self, walkers: Indices, parents: Indices, actions: Indices, children: Indices
    ) -> _Valuation | None:
        steps, rows = self._simulator.step(parents, actions, children), np.empty_like(walkers)
        reward = steps.reward.clip(self._rule.lowest_reward, self._rule.highest_reward)
        outcomes = reward, steps.is_chance, _keys_of(steps), steps.mask
        if not len(new := rows[: growth.attach(self._forest, walkers, *outcomes, rows)]):
            return None
        player, stacks = steps.player[new], tuple(leaf[new, None] for leaf in steps.observation)
        if self._seen:
            seats = np.arange(self._simulator.spec.seats)
            sources, targets = (x[new, None] * len(seats) + seats for x in (parents, children))
            self._seen.copy(sources.ravel(), targets.ravel())
            movers = children[new] * len(seats) + player
            stacks = self._seen.push(movers, tuple(stack[:, 0] for stack in stacks))
        return self._value(walkers[new], children[new], stacks, steps.mask[new], player)

    def _value(
        self, walkers: Indices, slots: Indices, stacks: Stacks, mask: Masks, player: Indices
    ) -> _Valuation:
        leaves = Leaves(stacks, mask, player, self._simulator, slots, self._spare[walkers])
        return _Valuation(walkers, player, mask, self._evaluate(leaves))

    def _expand(self, valuation: _Valuation) -> None:
        walkers, player, mask, outputs = valuation
        self._forest = self._forest.with_room_for(int(np.count_nonzero(mask)))
        growth.expand(self._forest, walkers, player, mask, np.asarray(outputs))


def _keys_of(steps: Steps) -> UInt32[np.ndarray, " some"]:
    """Return a checksum of all that shows of each lucky outcome."""
    keys, lucky = np.zeros(len(steps.player), np.uint32), np.flatnonzero(steps.is_chance)
    if len(lucky):
        shown = (steps.player, steps.reward, steps.mask, *steps.observation)
        rows = np.hstack([x[lucky].reshape(len(lucky), -1).view(np.uint8) for x in shown])
        keys[lucky] = list(map(zlib.crc32, rows))
    return keys
