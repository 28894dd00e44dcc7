"""The trees of a search, as arrays. A node's number is also its slot in the simulator.

Every node keeps a value for each seat, and its mover maximises its own. So any number of players
may play, in any order. A lucky move has a child for each outcome, linked through `sibling`.

A walker carries one simulation down a tree. With several in a tree, its leaves come in batches.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float64

NONE = -1
MAX_SIMULATIONS = 1_000_000

TREE = np.dtype(
    [
        ("root", np.int32),
        ("free", np.int32),  # its next unused node
        ("busy", np.int32),  # simulations under way
        ("round", np.int32),
        ("width", np.int32),  # root moves that are still in the running
        ("phase_end", np.int32),  # the simulation at which they are next halved
        ("unit", np.float64),  # the size of a large return
    ]
)
WALKER = np.dtype(
    [
        ("tree", np.int32),
        ("at", np.int32),  # where its simulation has got to, or NONE
        ("edge", np.int32),  # the move that the simulator is asked for there
        ("child", np.int32),  # an unused node for the result, or NONE
    ]
)
NODE = np.dtype(
    [
        ("parent", np.int32),
        ("edge", np.int32),  # that leads here
        ("sibling", np.int32),
        ("first_edge", np.int32),
        ("edges", np.int32),
        ("player", np.int32),
        ("visits", np.int32),  # simulations that went on from here
        ("arrivals", np.int32),
        ("draws", np.int32),  # how often luck gave this outcome
        ("key", np.uint32),  # tells the outcomes of one move apart
        ("is_solved", np.bool_),  # its value is exact
    ],
    align=True,
)
EDGE = np.dtype(
    [
        ("action", np.int32),
        ("child", np.int32),
        ("outcomes", np.int32),
        ("visits", np.int32),
        ("pending", np.int32),  # walkers that took it in this round. They count as visits.
        ("round", np.int32),  # in which that was counted
        ("logit", np.float32),
        ("prior", np.float32),
        ("noise", np.float32),  # at a root
        ("score", np.float32),  # room to work in
        ("is_chance", np.bool_),
        ("is_solved", np.bool_),
        ("is_running", np.bool_),  # at a root
    ],
    align=True,
)


class SearchRule(NamedTuple):
    """How a search picks its moves. It is Gumbel's unless it `is_uct`."""

    unit: float  # the size of a large return. UCT raises it to the largest that it meets.
    discount: float = 1.0
    is_uct: bool = False
    is_noisy: bool = False  # it draws its move, to explore, instead of taking the best
    lowest_reward: float = -np.inf
    highest_reward: float = np.inf
    blur: float = 0.0  # of the root's logits, for a weak level
    values_forced_moves: bool = False  # or else a root with one move is not searched
    walkers: int = 1  # in each tree
    waves: int = 1  # into which they are divided, and which take turns


class Forest(NamedTuple):
    trees: Any  # of TREE
    walkers: Any  # of WALKER. Each tree's are side by side.
    nodes: Any  # of NODE
    edges: Any  # of EDGE. Each node's are side by side.
    # By seat.
    reward: Float64[np.ndarray, "nodes seats"]  # on the way into a node
    estimate: Float64[np.ndarray, "nodes seats"]  # its value before any search below it
    value: Float64[np.ndarray, "nodes seats"]
    q: Float64[np.ndarray, "edges seats"]
    edges_used: np.ndarray  # one number
    simulations: int
    discount: float
    is_uct: bool
    highest_return: float
    tries_every_move: (
        bool  # at a root, if the simulations suffice. A noisy one leaves it to chance.
    )
    fewest_moves: int  # at a root that is worth searching

    @classmethod
    def empty(
        cls,
        count: int,
        seats: int,
        simulations: int,
        rule: SearchRule,
        highest_return: float,
    ) -> Self:
        size = simulations + rule.walkers
        trees, walkers = np.zeros(count, TREE), np.full(count * rule.walkers, NONE, WALKER)
        trees["root"], trees["unit"] = np.arange(count) * size, rule.unit
        trees["free"], walkers["tree"] = trees["root"] + 1, np.arange(count).repeat(rule.walkers)
        walkers["child"][:: rule.walkers] = trees["root"]
        nodes, by_node = np.zeros(count * size, NODE), np.zeros((3, count * size, seats))
        arrays: Any = trees, walkers, nodes, np.zeros(0, EDGE), *by_node
        constants = simulations, float(rule.discount), rule.is_uct, float(highest_return)
        arrays += np.zeros((0, seats)), np.zeros(1, np.int64)
        return cls._make(
            (*arrays, *constants, not rule.is_noisy, 1 if rule.values_forced_moves else 2)
        )

    def with_room_for(self, edges: int, expected: int = 0) -> Self:
        """Return it with room for this many more edges. `expected` saves growing many times."""
        used = int(self.edges_used[0])
        if used + edges <= len(self.edges):
            return self
        size = max(2 * (used + edges), expected)
        grown = self._replace(edges=np.zeros(size, EDGE), q=np.zeros((size, self.q.shape[1])))
        grown.edges[:used], grown.q[:used] = self.edges[:used], self.q[:used]
        return grown
