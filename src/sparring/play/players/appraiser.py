"""A player's opinion of every legal move, as chances to win. Hints, reviews and playtests ask it.

It reads only what the mover may see: its observation, and redeals.
"""

import time
from math import inf
from typing import Any, Literal, NamedTuple

import numpy as np
from jaxtyping import Float64

from sparring.games.protocol import Games, Indices, Roots
from sparring.learning.experience.frames import Stacks, StreamMemory
from sparring.learning.exploration import legal_softmax
from sparring.networks.models import values_every_seat
from sparring.play.players.bots import uct_for
from sparring.play.policy import Policy
from sparring.search.evaluators import playing_by, rule_for, sharpness_of
from sparring.search.playouts import Trials, play_out

_SIMULATIONS, _FEWEST_A_MOVE = 1400, 16  # shared among a position's moves
_PLAYOUT_MICROSECONDS, _NETWORK_MICROSECONDS = 1_000_000, 15
_DEALS_AT_ONCE, _MOST_DEALS, _USUAL_PLAYOUT = 16, 256, 25
_LONGEST_SECONDS = 8  # for a game whose playouts are far longer than usual

Measure = Literal["search", "playouts", "random playouts", "preference"]
"""How it came by its figures. All but a preference, which is a probability to play, are chances."""


class Opinion(NamedTuple):
    measure: Measure
    by_action: dict[int, float]


def as_chance(score: Any, stakes: float) -> Any:
    """Put a score on the scale of chances, where winning the usual stakes counts as a win."""
    return 0.5 + score / (2 * stakes)


def as_score(chance: float, stakes: float) -> float:
    return (chance - 0.5) * 2 * stakes


class Appraiser:
    """With no policy, it judges by random play. `stakes` are as `stakes_of` gives them."""

    def __init__(
        self, policy: Policy | None, games: Games, has_rivals: bool, stakes: float = 0
    ) -> None:
        self._policy, self._games, self.stakes = policy, games, stakes
        remembers, streams = policy and policy.remembers, games.count * games.spec.seats
        self._can_play_on = has_rivals and not (games.why_no_search or remembers)
        self._memory = (
            policy.new_memory(streams) if policy else StreamMemory(games.spec, streams, 1)
        )
        self.returns = np.zeros((games.count, games.spec.seats))  # so far

    @property
    def knows_chances(self) -> bool:
        return self._can_play_on

    @property
    def has_opinions(self) -> bool:
        return self._can_play_on or self._policy is not None

    def begin_episodes(self, which: Indices) -> None:
        self._memory.forget(self._games.streams(which))
        self.returns[which] = 0

    def play(self, actions: Indices) -> None:
        """Step the games. Moves go through here, so that it knows what each seat saw and earned."""
        games, moving = self._games, np.flatnonzero(actions >= 0)
        streams, stacks = games.movers()[moving], self._stacks(moving)
        self._memory.remember(streams, stacks)
        if self._policy and self._policy.remembers:
            self._policy.advance(self._memory, streams, stacks, games.turn.mask[moving])
            self._memory.note_moves(streams, actions[moving])
        games.step(actions)
        self.returns += games.spec.paid(games.turn.reward)

    def opinion(self, game: int, rng: np.random.Generator) -> Opinion:
        """Judge the moves of the seat to move, in about a second."""
        which, turn = np.array([game]), self._games.turn
        legal, policy = np.flatnonzero(turn.mask[game]), self._policy
        measure: Measure
        if not self._can_play_on:
            assert policy
            logits = policy.logits_of(self._stacks(which), turn.mask[which])
            shares = legal_softmax(sharpness_of(policy.model) * logits, turn.mask[which])
            measure, figures = "preference", shares[0, legal]
        elif self._suits_a_tree(roots := self._games.roots(which)[0]):
            measure, figures = "search", self._by_trees(roots, self._stacks(which), legal, rng)
        else:
            figures = self._by_playouts(game, len(legal), rng)
            measure = "playouts" if policy else "random playouts"
        return Opinion(measure, dict(zip(legal.tolist(), figures.tolist(), strict=True)))

    def wins(
        self, game: int, deals: int, rng: np.random.Generator
    ) -> Float64[np.ndarray, "legal deals seats"]:
        """Play each legal move out, and return each seat's share of each win, or its worth."""
        games, which, playing = self._games, np.array([game]), None
        (roots,), legal = games.roots(which), np.flatnonzero(games.turn.mask[game])[None]
        if policy := self._policy:  # it draws its moves, or all its playouts would be alike
            playing = playing_by(policy.model, policy.logits_of, rule_for(policy.model, False))
            playing = playing._replace(mixes=True, discount=1.0)
        trials = Trials(roots, self._stacks(which), legal, np.ones(legal.shape, bool))
        returns = play_out(trials, deals, playing, rng)[0]
        if roots.simulator.highest_return == inf:  # it may have paid along the way
            returns += self.returns[game]
        returns = returns[..., : games.turn.seats[game]]
        if self.stakes:
            return as_chance(returns, self.stakes)
        is_best = returns == returns.max(axis=-1, keepdims=True)
        return is_best / is_best.sum(axis=-1, keepdims=True)

    def microseconds_a_step(self) -> float:
        """Estimate the cost of a move in a playout, without a clock."""
        simulator = self._games.roots(self._games.everyone[:1])[0].simulator
        if self._policy:
            return simulator.microseconds + _NETWORK_MICROSECONDS
        return simulator.playout_microseconds or simulator.microseconds

    def _by_playouts(
        self, game: int, moves: int, rng: np.random.Generator
    ) -> Float64[np.ndarray, " legal"]:
        cost = moves * _USUAL_PLAYOUT * self.microseconds_a_step() * _DEALS_AT_ONCE
        deadline, batches = time.monotonic() + _LONGEST_SECONDS, []
        for _ in range(
            int(np.clip(_PLAYOUT_MICROSECONDS / cost, 1, _MOST_DEALS // _DEALS_AT_ONCE))
        ):
            batches.append(self.wins(game, _DEALS_AT_ONCE, rng)[..., self._games.turn.player[game]])
            if time.monotonic() > deadline:
                break
        return np.mean(batches, axis=(0, 2))

    def _suits_a_tree(self, roots: Roots) -> bool:
        """Return whether a tree's values are chances: nothing is hidden, and a win pays 1."""
        simulator, policy = roots.simulator, self._policy
        has_values = policy is None or values_every_seat(policy.model)
        is_a_chance = simulator.highest_return == 1 and not self.stakes
        return has_values and is_a_chance and not simulator.redeals

    def _by_trees(
        self, root: Roots, stacks: Stacks, legal: Indices, rng: np.random.Generator
    ) -> Float64[np.ndarray, " legal"]:
        """Give each move a tree of its own, so that poor ones are valued as well as the best."""
        from sparring.search import tree_search as search  # here, as it imports Numba

        copies, seats = np.zeros(len(legal), np.int64), root.simulator.spec.seats
        roots = root.of(copies)._replace(mask=legal[:, None] == np.arange(root.mask.shape[1]))
        if policy := self._policy:
            evaluator, rule = policy.evaluator(0), rule_for(policy.model, False)
        else:
            evaluator, rule = search.by_playouts(rng), uct_for(root.simulator)
        rule, each = rule._replace(values_forced_moves=True), _SIMULATIONS // len(legal)
        own = tuple(stack[copies] for stack in stacks)
        search.search(
            [roots], own, evaluator, rule, 2, rng
        )  # so that compiling is not on the clock
        deadline = time.monotonic() + _LONGEST_SECONDS
        found = search.search(
            [roots], own, evaluator, rule, max(each, _FEWEST_A_MOVE), rng, deadline
        )
        values = found.q[np.arange(len(legal)), legal].astype(float)
        return ((values * (seats - 1) + 1) / seats).clip(0, 1)

    def _stacks(self, which: Indices) -> Stacks:
        seen = tuple(leaf[which] for leaf in self._games.turn.observation)
        return self._memory.stack(self._games.movers()[which], seen)
