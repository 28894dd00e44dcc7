"""A player's exact exploitability, in an OpenSpiel game that is small enough to walk through."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from sparring.games.adapters.open_spiel import OpenSpielGame
from sparring.games.protocol import best_legal
from sparring.learning.exploration import legal_softmax
from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy

MAX_POSITIONS = 3_000_000
_PROBES, _AT_ONCE = 300, 4096


def can_be_walked(game: Any) -> bool:
    """Judge by Knuth's estimate (1975) of the size of its tree, from random lines of play."""
    kind, rng, positions = game.get_type(), random.Random(0), 0.0
    draws_own_luck = kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC
    if draws_own_luck or not kind.provides_information_state_string:
        return False
    for _ in range(_PROBES):
        state, alike = game.new_initial_state(), 1 / _PROBES
        while not state.is_terminal():
            actions = state.legal_actions()
            alike *= len(actions)
            if (positions := positions + alike) > MAX_POSITIONS:
                return False
            state.apply_action(rng.choice(actions))
    return True


def exact_exploitability(game: Any, player: Entrant) -> float:
    """Return NashConv over the number of seats, with this policy or random play in all of them."""
    import pyspiel

    seated, table = OpenSpielGame(game), {}
    states = list(_decisions(game).items())
    for first in range(0, len(states), _AT_ONCE):
        some = dict(states[first : first + _AT_ONCE])
        views = [seated.seen_in(state, state.current_player()) for state in some.values()]
        masks = np.array([mask for _, mask in views])
        strategy = _strategy(player, [seen for seen, _ in views], masks)
        for key, mask, probs in zip(some, masks, strategy.tolist(), strict=True):
            table[key] = [(action, probs[action]) for action in np.flatnonzero(mask).tolist()]
    return max(pyspiel.nash_conv(game, table), 0.0) / game.num_players()


def _decisions(game: Any) -> dict[str, Any]:
    """Return one state for each thing that a mover can know."""
    return {state.information_state_string(): state for state in _walk(game.new_initial_state())}


def _walk(state: Any) -> Iterator[Any]:
    waiting = [state]
    while waiting:
        if (state := waiting.pop()).is_player_node():
            yield state
        waiting += map(state.child, state.legal_actions())


def _strategy(player: Entrant, seen: list[Any], masks: np.ndarray) -> np.ndarray:
    at_random = masks / masks.sum(axis=-1, keepdims=True)
    if not isinstance(policy := player.who, Policy):
        return at_random
    leaves = policy.spec.leaves
    stacks = (np.array([leaf.take_from(x) for x in seen], leaf.dtype)[:, None] for leaf in leaves)
    logits = policy.logits_of(tuple(stacks), masks)
    is_best = np.arange(masks.shape[1]) == best_legal(logits, masks)[:, None]
    own = legal_softmax(logits.astype(float), masks) if player.samples() else is_best
    return player.strength * own + (1 - player.strength) * at_random
