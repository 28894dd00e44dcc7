"""Which move a simulation tries at a node: by Gumbel search (Danihelka et al. 2022), or by UCT."""

from math import ceil, exp, log, log2, sqrt
from typing import Any

from sparring.runtime.kernels import kernel
from sparring.search.forest import NONE, Forest

USUAL_ROOT_MOVES, SIMULATIONS_A_FURTHER_MOVE = 16, 32
VISIT_OFFSET, VALUE_SCALE = 50, 0.3  # of the paper's sigma, on values in units of a large return
UCT_EXPLORATION = 2.0


@kernel
def edges_of(node: Any) -> range:
    return range(node.first_edge, node.first_edge + node.edges)


@kernel
def pending(tree: Any, edge: Any) -> int:
    return edge.pending if edge.round == tree.round else 0


@kernel
def _begun(tree: Any, edge: Any) -> int:
    return edge.visits + pending(tree, edge)


@kernel
def mixed_value(forest: Forest, number: int) -> float:
    """Return what an unvisited move is taken to be worth to the mover."""
    node, priors, weighted = forest.nodes[number], 0.0, 0.0
    for e in edges_of(node):
        if forest.edges[e].visits:
            prior = max(forest.edges[e].prior, 1e-30)  # it may have underflowed
            priors, weighted = priors + prior, weighted + prior * forest.q[e, node.player]
    own = forest.estimate[number, node.player]
    return (own + node.visits * weighted / priors) / (1 + node.visits) if priors else own


@kernel
def score_edges(forest: Forest, tree: Any, number: int) -> None:
    """Set each edge's score to its logit plus sigma of its completed value."""
    node, most = forest.nodes[number], 0
    for e in edges_of(node):
        most = max(most, forest.edges[e].visits)
    scale, mixed = (VISIT_OFFSET + most) * VALUE_SCALE / tree.unit, mixed_value(forest, number)
    for e in edges_of(node):
        edge = forest.edges[e]
        edge.score = edge.logit + (scale * (forest.q[e, node.player] - mixed) if edge.visits else 0)


@kernel
def improve_policy(forest: Forest, tree: Any, number: int) -> None:
    """Set each edge's score to its probability under the improved policy."""
    score_edges(forest, tree, number)
    node, total = forest.nodes[number], 0.0
    highest = forest.edges[node.first_edge].score
    for e in edges_of(node):
        highest = max(highest, forest.edges[e].score)
    for e in edges_of(node):
        forest.edges[e].score = exp(forest.edges[e].score - highest)
        total += forest.edges[e].score
    for e in edges_of(node):
        forest.edges[e].score /= total


@kernel
def select_edge(forest: Forest, tree: Any, number: int) -> int:
    if forest.is_uct:
        return _by_uct(forest, tree, number)
    if number == tree.root:
        return _by_halving(forest, tree)
    improve_policy(forest, tree, number)
    node, best, widest_gap, total = forest.nodes[number], NONE, 0.0, 1
    for e in edges_of(node):
        total += _begun(tree, forest.edges[e])
    for e in edges_of(node):
        gap = forest.edges[e].score - _begun(tree, forest.edges[e]) / total
        if best == NONE or gap > widest_gap:
            best, widest_gap = e, gap
    return best


@kernel
def _by_uct(forest: Forest, tree: Any, number: int) -> int:
    """Try each move once, in the order of their logits, and then go by the upper bound."""
    node, best, highest = forest.nodes[number], NONE, 0.0
    for e in edges_of(node):
        edge, bound = forest.edges[e], forest.q[e, node.player] / tree.unit
        if not edge.visits:
            bound = 1e6 + edge.logit
        elif not edge.is_solved:
            bound += UCT_EXPLORATION * sqrt(log(node.visits) / edge.visits)
        if best == NONE or bound > highest:
            best, highest = e, bound
    return best


@kernel
def _by_halving(forest: Forest, tree: Any) -> int:
    """Share the simulations evenly among the moves in the running, and now and then halve those."""
    root = forest.nodes[tree.root]
    if root.visits >= tree.phase_end:
        _begin_phase(forest, tree)
    best = NONE
    for e in edges_of(root):
        edge = forest.edges[e]
        is_open = edge.is_running and not edge.is_solved
        if is_open and (best == NONE or _begun(tree, edge) < _begun(tree, forest.edges[best])):
            best = e
    if best == NONE:  # those are all solved, so another gets its turn
        score_edges(forest, tree, tree.root)
        for e in edges_of(root):
            if not forest.edges[e].is_solved and _is_ahead(forest, e, best):
                best = e
        forest.edges[best].is_running = True
    return best


@kernel
def root_width(moves: int, simulations: int) -> int:
    """Return how many moves halving begins with."""
    most = max(USUAL_ROOT_MOVES, simulations // SIMULATIONS_A_FURTHER_MOVE)
    return min(moves, most, max(simulations // 4, 2))


@kernel
def _begin_phase(forest: Forest, tree: Any) -> None:
    root, budget = forest.nodes[tree.root], forest.simulations
    if forest.tries_every_move and root_width(root.edges, budget) < root.edges <= budget:
        if not root.visits:  # each gets one simulation, so that the network can overlook none
            for e in edges_of(root):
                forest.edges[e].is_running = True
            tree.phase_end = root.edges
            return
        budget -= root.edges
    first = root_width(root.edges, budget)
    tree.width = max((tree.width + 1) // 2, 2) if tree.width else first
    each = max(budget // max(ceil(log2(first)), 1) // tree.width, 1)
    tree.phase_end = root.visits + each * tree.width
    _keep_best(forest, tree)


@kernel
def _keep_best(forest: Forest, tree: Any) -> None:
    """A move that was dropped comes back if those that were kept have turned out worse."""
    root = forest.nodes[tree.root]
    score_edges(forest, tree, tree.root)
    for e in edges_of(root):
        forest.edges[e].is_running = False
    for _ in range(tree.width):
        best = NONE
        for e in edges_of(root):
            edge = forest.edges[e]
            is_candidate = not edge.is_running and (edge.visits > 0 or not root.visits)
            if is_candidate and _is_ahead(forest, e, best):
                best = e
        if best != NONE:
            forest.edges[best].is_running = True


@kernel
def _is_ahead(forest: Forest, one: int, other: int) -> bool:
    if other == NONE:
        return True
    ours, theirs = forest.edges[one], forest.edges[other]
    return ours.score + ours.noise > theirs.score + theirs.noise


@kernel
def final_edge(forest: Forest, tree: Any) -> int:
    """Return the move to play. A move that is proven worse than another's value is never it."""
    root, best = forest.nodes[tree.root], NONE
    score_edges(forest, tree, tree.root)
    highest, mixed = -1e300, mixed_value(forest, tree.root)
    for e in edges_of(root):
        highest = max(highest, forest.q[e, root.player] if forest.edges[e].visits else mixed)
    for e in edges_of(root):
        edge, q = forest.edges[e], forest.q[e, root.player]
        if root.is_solved:
            is_candidate = edge.is_solved and q >= forest.value[tree.root, root.player]
        else:
            is_candidate = not edge.is_solved or q >= highest
        if forest.is_uct:
            edge.score = edge.visits + 1e6 * edge.is_solved + 0.1 * q / tree.unit
        else:  # the moves in the running come first
            edge.score += 1e3 * edge.is_running
        if is_candidate and _is_ahead(forest, e, best):
            best = e
    return best
