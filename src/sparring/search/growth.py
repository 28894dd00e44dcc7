"""Growing the trees. In each round, each walker may ask the simulator for one move.

descend      takes each walker down its tree, to the move that it needs played
attach       files what came out: a new node, or an outcome that is known already
expand       gives the new nodes their moves and values, and backs those up
"""

from math import exp, sqrt
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float32, Float64, Int64, UInt32

from sparring.games.protocol import Actions, Indices, Masks
from sparring.runtime.kernels import kernel
from sparring.search import selection
from sparring.search.forest import NONE, Forest
from sparring.search.selection import edges_of

WIDENING = 2.0  # a move may have 1 + this * sqrt(its visits) outcomes
_TRIES_A_WALKER = 2
_ASKS, _BLOCKED, _IDLE = range(3)


class Findings(NamedTuple):
    action: Actions
    policy: Float32[np.ndarray, "some actions"]  # the improved one
    q: Float32[np.ndarray, "some actions"]  # for the mover, completed where it was not visited
    value: Float32[np.ndarray, "some seats"]


@kernel
def descend(forest: Forest, asked: Int64[np.ndarray, "4 walkers"], wave: int, waves: int) -> int:
    """Fill in each request's walker, parent, action and child, and return how many there are."""
    count, each = 0, len(forest.walkers) // len(forest.trees) // waves
    for t in range(len(forest.trees)):
        tree, tries = forest.trees[t], _TRIES_A_WALKER * each
        tree.round += 1
        first = (t * waves + wave) * each
        for w in range(t * waves * each, (t + 1) * waves * each):
            if not first <= w < first + each and forest.walkers[w].at != NONE:
                _mark_path(forest, tree, forest.walkers[w])
        for w in range(first, first + each):
            walker = forest.walkers[w]
            outcome = _walk(forest, tree, walker)
            # The path of a blocked try stays pending, which sends the next one elsewhere.
            while outcome == _BLOCKED:
                walker.at, tree.busy, tries = NONE, tree.busy - 1, tries - 1
                outcome = _walk(forest, tree, walker) if tries > 0 else _IDLE
            if outcome == _ASKS:
                if walker.child == NONE:
                    walker.child, tree.free = tree.free, tree.free + 1
                asked[0, count], asked[1, count] = w, walker.at
                asked[2, count], asked[3, count] = forest.edges[walker.edge].action, walker.child
                count += 1
    return count


@kernel
def _mark_path(forest: Forest, tree: Any, walker: Any) -> None:
    """Count a walker of another wave as pending in this round too."""
    number = walker.at
    while number != tree.root:
        edge = forest.edges[forest.nodes[number].edge]
        edge.pending, edge.round = selection.pending(tree, edge) + 1, tree.round
        number = forest.nodes[number].parent


@kernel
def _walk(forest: Forest, tree: Any, walker: Any) -> int:
    """Go on until it needs a move played. It is blocked if another is waiting for that move."""
    root = forest.nodes[tree.root]
    while root.edges >= forest.fewest_moves and not root.is_solved:
        if walker.at == NONE:
            begun = root.visits + tree.busy
            if begun >= forest.simulations or (tree.busy and begun >= tree.phase_end > 0):
                break  # a phase has to end before its moves are halved
            walker.at, tree.busy = tree.root, tree.busy + 1
        if forest.nodes[walker.at].is_solved:
            _back_up(forest, tree, walker, walker.at)
            continue
        if not forest.nodes[walker.at].edges:  # another wave waits for its value
            return _BLOCKED
        walker.edge = selection.select_edge(forest, tree, walker.at)
        edge = forest.edges[walker.edge]
        others = selection.pending(tree, edge)
        edge.pending, edge.round = others + 1, tree.round
        if edge.child == NONE:
            return _BLOCKED if others else _ASKS
        if edge.is_chance and edge.outcomes + others < 1 + WIDENING * sqrt(edge.visits + others):
            return _ASKS
        walker.at = _most_neglected(forest, edge.child)
    return _IDLE


@kernel
def _most_neglected(forest: Forest, child: int) -> int:
    """Return the outcome that has had the fewest simulations for how often it was drawn."""
    best = child
    while child != NONE:
        ours, theirs = forest.nodes[child], forest.nodes[best]
        if ours.arrivals * theirs.draws < theirs.arrivals * ours.draws:
            best = child
        child = ours.sibling
    return best


@kernel
def attach(
    forest: Forest,
    walkers: Indices,
    reward: Float64[np.ndarray, "some seats"],
    is_chance: Bool[np.ndarray, " some"],
    keys: UInt32[np.ndarray, " some"],
    mask: Masks,
    new_rows: Indices,
) -> int:
    """List the rows that are new and live, and so need a value. Return how many there are."""
    count = 0
    for row, w in enumerate(walkers):
        walker = forest.walkers[w]
        edge = forest.edges[walker.edge]
        known = edge.child
        while known != NONE and forest.nodes[known].key != keys[row]:
            known = forest.nodes[known].sibling
        if known != NONE:
            forest.nodes[known].draws += 1
            walker.at = known
            continue
        node = forest.nodes[walker.child]
        node.parent, node.edge, node.sibling = walker.at, walker.edge, edge.child
        node.key, node.draws = keys[row], 1
        edge.child, edge.is_chance = walker.child, is_chance[row]
        edge.outcomes += 1
        for seat in range(reward.shape[1]):
            forest.reward[walker.child, seat] = reward[row, seat]
        node.is_solved = True
        for action in range(mask.shape[1]):
            if mask[row, action]:
                node.is_solved = False
                break
        if node.is_solved:
            walker.child = NONE
            _back_up(forest, forest.trees[walker.tree], walker, edge.child)
        else:
            walker.at, new_rows[count] = walker.child, row
            count += 1
    return count


@kernel
def expand(
    forest: Forest,
    walkers: Indices,
    player: Indices,
    mask: Masks,
    outputs: Float32[np.ndarray, "some n"],
) -> None:
    """`outputs` are each action's logit, and then each seat's value, from the mover's on."""
    actions, seats = mask.shape[1], forest.value.shape[1]
    for row, w in enumerate(walkers):
        walker = forest.walkers[w]
        tree, number, node = forest.trees[walker.tree], walker.child, forest.nodes[walker.child]
        walker.child = NONE
        node.player, node.first_edge = player[row], forest.edges_used[0]
        for action in range(actions):
            if mask[row, action]:
                edge = forest.edges[node.first_edge + node.edges]
                edge.action, edge.child, edge.logit = action, NONE, outputs[row, action]
                node.edges += 1
        forest.edges_used[0] += node.edges
        _set_priors(forest, node)
        for later in range(seats):
            seat = (node.player + later) % seats
            forest.estimate[number, seat] = forest.value[number, seat] = outputs[
                row, actions + later
            ]
        if number != tree.root:
            _back_up(forest, tree, walker, number)


@kernel
def _set_priors(forest: Forest, node: Any) -> None:
    highest, total = -1e300, 0.0
    for e in edges_of(node):
        highest = max(highest, forest.edges[e].logit)
    for e in edges_of(node):
        forest.edges[e].logit -= highest
        forest.edges[e].prior = exp(forest.edges[e].logit)
        total += forest.edges[e].prior
    for e in edges_of(node):
        forest.edges[e].prior /= total


@kernel
def _back_up(forest: Forest, tree: Any, walker: Any, number: int) -> None:
    """End a simulation at this node, and work out afresh each value above it."""
    while number != tree.root:
        node = forest.nodes[number]
        edge, parent = forest.edges[node.edge], forest.nodes[node.parent]
        node.arrivals += 1
        edge.visits += 1
        edge.pending = max(edge.pending - 1, 0)
        parent.visits += 1
        edge.is_solved = node.is_solved and not edge.is_chance
        _value_edge(forest, node.edge)
        if forest.is_uct:
            tree.unit = max(tree.unit, abs(forest.q[node.edge, parent.player]))
        number = node.parent
        _value_node(forest, number)
    walker.at, tree.busy = NONE, tree.busy - 1


@kernel
def _value_edge(forest: Forest, e: int) -> None:
    for seat in range(forest.q.shape[1]):
        child, total, draws = forest.edges[e].child, 0.0, 0
        while child != NONE:
            worth = forest.reward[child, seat] + forest.discount * forest.value[child, seat]
            total += forest.nodes[child].draws * worth
            draws += forest.nodes[child].draws
            child = forest.nodes[child].sibling
        forest.q[e, seat] = total / draws


@kernel
def _value_node(forest: Forest, number: int) -> None:
    """It is solved once all its moves are, or one of them gives the most that the game can."""
    node, best, are_all_solved = forest.nodes[number], NONE, True
    for e in edges_of(node):
        if not forest.edges[e].is_solved:
            are_all_solved = False
        elif best == NONE or forest.q[e, node.player] > forest.q[best, node.player]:
            best = e
    if best != NONE:
        node.is_solved = are_all_solved or forest.q[best, node.player] >= forest.highest_return
    for seat in range(forest.q.shape[1]):
        total = forest.estimate[number, seat]
        for e in edges_of(node):
            total += forest.edges[e].visits * forest.q[e, seat]
        forest.value[number, seat] = (
            forest.q[best, seat] if node.is_solved else total / (1 + node.visits)
        )


@kernel
def report(forest: Forest, found: Findings) -> None:
    """Fill in the findings, which start as zeros."""
    for t in range(len(forest.trees)):
        tree = forest.trees[t]
        root = forest.nodes[tree.root]
        found.action[t] = forest.edges[selection.final_edge(forest, tree)].action
        selection.improve_policy(forest, tree, tree.root)
        mixed, visited = selection.mixed_value(forest, tree.root), 0.0
        for e in edges_of(root):
            edge = forest.edges[e]
            found.policy[t, edge.action] = edge.score
            found.q[t, edge.action] = forest.q[e, root.player] if edge.visits else mixed
            visited += edge.score if edge.visits else 0
        for seat in range(forest.q.shape[1]):
            found.value[t, seat] = forest.value[tree.root, seat]
            if visited > 1e-6 and not root.is_solved:  # what the improved policy would get
                total = 0.0
                for e in edges_of(root):
                    total += forest.edges[e].score * forest.q[e, seat]  # q is 0 if unvisited
                found.value[t, seat] = total / visited
