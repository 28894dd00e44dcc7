"""A player's exact exploitability, in a game that is small enough to write out."""

import numpy as np

from sparring.games.protocol import Masks, best_legal
from sparring.games.tree import GameTree
from sparring.learning.exploration import Logits, legal_softmax
from sparring.learning.regret import BySequence, SequenceForm
from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy

_AT_ONCE = 1024


def exact_exploitability(tree: GameTree, player: Entrant) -> float:
    """Return NashConv over the number of seats, with this policy or random play in all of them."""
    form = SequenceForm(tree)
    at_random = form.strategy(np.zeros(len(tree.action)))
    if not isinstance(policy := player.who, Policy):
        return form.exploitability(at_random)
    own_share = player.strength * (1 - policy.model.epsilon)
    strategy = _strategy(form, policy, player.samples())
    return form.exploitability(own_share * strategy + (1 - own_share) * at_random)


def _strategy(form: SequenceForm, policy: Policy, samples: bool) -> BySequence:
    """Each decision is a stream of its own, which takes over the memory of the one before it."""
    tree = form.tree
    strategy, memory = np.ones(len(tree.action)), policy.new_memory(len(tree.view))
    for level in (level.decisions for levels in form.levels for level in levels):
        for first in range(level.start, level.stop, _AT_ONCE):
            some = np.arange(first, min(first + _AT_ONCE, level.stop))
            if tree.depth[first]:
                memory.copy(tree.decision[tree.parent[some]], some)
                memory.note_moves(some, tree.action[tree.parent[some]])
            seen, masks = (
                (x[tree.view[some]] for x in tree.observations),
                tree.masks[tree.view[some]],
            )
            logits = policy.advance(memory, some, memory.push(some, tuple(seen)), masks, _AT_ONCE)
            start = tree.decision.searchsorted(first)
            strategy[start : start + masks.sum()] = _probabilities(logits, masks, samples)[masks]
    return strategy


def _probabilities(logits: Logits, masks: Masks, samples: bool) -> np.ndarray:
    if samples:
        return legal_softmax(logits.astype(float), masks)
    return np.arange(masks.shape[1]) == best_legal(logits, masks)[:, None]
