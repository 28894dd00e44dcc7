"""Gumbel search for one game without luck, written for clarity and not for speed."""

from math import ceil, log2

import numpy as np

from sparring.search.selection import VALUE_SCALE, VISIT_OFFSET


class Node:
    """`game(path)` gives the mover, legal moves and rewards, `judge(path)` logits and values."""

    def __init__(self, game, evaluator, discount, path=()):
        self.context, self.path, self.children, self.arrivals = (
            (game, evaluator, discount),
            path,
            {},
            0,
        )
        self.player, self.moves, self.reward = game(path)
        self.logits, self.estimate = evaluator(path)
        self.value = self.estimate if self.moves else 0 * self.estimate
        self.is_solved = not self.moves

    def visits(self, move):
        return self.children[move].arrivals if move in self.children else 0

    def q(self, move):
        return self.children[move].reward + self.context[2] * self.children[move].value

    def scores(self):
        """Each move's logit plus sigma of its completed value."""
        own, seen = self.estimate[self.player], list(self.children)
        if seen:
            total = sum(map(self.visits, seen))
            values = [self.q(move)[self.player] for move in seen]
            own = (own + total * np.average(values, weights=np.exp(self.logits[seen]))) / (
                1 + total
            )
        scale = (VISIT_OFFSET + max(map(self.visits, self.moves))) * VALUE_SCALE
        completed = {m: self.q(m)[self.player] if m in seen else own for m in self.moves}
        return {move: self.logits[move] + scale * completed[move] for move in self.moves}

    def policy(self):
        odds = np.exp((scores := np.array(list(self.scores().values()))) - scores.max())
        return dict(zip(self.moves, odds / odds.sum(), strict=True))

    def simulate(self, move=None):
        self.arrivals += 1
        if self.is_solved or (self.arrivals == 1 and self.path):
            return
        if move is None:
            policy, total = self.policy(), sum(map(self.visits, self.moves))
            move = max(self.moves, key=lambda m: policy[m] - self.visits(m) / (1 + total))
        if move not in self.children:
            self.children[move] = Node(*self.context, (*self.path, move))
        self.children[move].simulate()
        self.is_solved = all(m in self.children and self.children[m].is_solved for m in self.moves)
        weighted = sum(self.visits(m) * self.q(m) for m in self.children)
        self.value = (self.estimate + weighted) / (1 + sum(map(self.visits, self.moves)))
        if self.is_solved:
            self.value = max(map(self.q, self.moves), key=lambda q: q[self.player])


def search(root, simulations):
    """Sequential halving, for a root whose own moves are never solved."""

    def width_for(budget):
        return min(len(root.moves), max(16, budget // 32), max(budget // 4, 2))

    running, budget = root.moves, simulations
    if width_for(budget) < len(root.moves) <= budget:
        for move in root.moves:
            root.simulate(move)
        budget -= len(root.moves)
    width = width_for(budget)
    phases = ceil(log2(width))
    while root.arrivals < simulations:
        running = sorted(root.children or root.moves, key=root.scores().get, reverse=True)[:width]
        for _ in range(max(budget // phases // width, 1) * width):
            if root.arrivals < simulations:
                root.simulate(min(sorted(running), key=root.visits))
        width = max((width + 1) // 2, 2)
    return max(running, key=root.scores().get)
