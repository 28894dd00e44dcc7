"""A player's opinion of every legal move, as chances to win. Hints, reviews and playtests ask it.

It reads only what the mover may see: its observation, and redeals.
"""

import time
from copy import copy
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
from sparring.search.certainties import Returns, pays_only_the_win, settled_moves, shares_of
from sparring.search.evaluators import playing_by, rule_for, sharpness_of
from sparring.search.playouts import Trials, play_out

_SIMULATIONS, _FEWEST_A_MOVE = 1400, 16  # shared among a position's moves
_PLAYOUT_MICROSECONDS, _NETWORK_MICROSECONDS = 1_000_000, 15
_FEWEST_DEALS, _MOST_DEALS, _USUAL_PLAYOUT = 16, 256, 25
_SLOW_BOTS_DEALS = 4  # at once, so that the deadline is looked at in time
_LONGEST_SECONDS = 8  # for a game whose playouts are far longer than usual

Measure = Literal[
    "search", "random search", "playouts", "bot playouts", "random playouts", "preference"
]
"""How it came by its figures. All but a preference, which is a probability to play, are chances."""


class Opinion(NamedTuple):
    measure: Measure
    by_action: dict[int, float]  # from the best move. Equal chances are ranked by their margins.
    playouts: int = 0  # of each move
    losing: frozenset[int] = frozenset()  # the moves that lose at once


def as_chance(score: Any, stakes: float) -> Any:
    """Put a score on the scale of chances, where winning the usual stakes counts as a win."""
    return 0.5 + score / (2 * stakes)


def as_score(chance: float, stakes: float) -> float:
    return (chance - 0.5) * 2 * stakes


class Appraiser:
    """With no policy, it judges by a `bot` or by random play. `stakes` are from `stakes_of`."""

    def __init__(
        self,
        policy: Policy | None,
        games: Games,
        has_rivals: bool,
        stakes: float = 0,
        bot: str = "",
    ) -> None:
        self._policy, self._games, self.stakes, self._bot = policy, games, stakes, bot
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
        if not self._can_play_on:
            assert policy
            logits = policy.logits_of(self._stacks(which), turn.mask[which])
            shares = legal_softmax(sharpness_of(policy.model) * logits, turn.mask[which])
            return Opinion("preference", _ranked(legal, shares[0, legal]))
        (root,) = self._games.roots(which)
        is_plain_sight = not (root.simulator.redeals or self.stakes)
        if is_plain_sight and (tree_root := self._for_a_tree(root, rng)):
            chances = self._by_trees(tree_root, self._stacks(which), legal, rng)
            opinion = Opinion("search" if policy else "random search", _ranked(legal, chances))
        else:
            opinion = self._by_playouts(game, root, rng)
        if not is_plain_sight:
            return opinion
        settled = settled_moves(root, self.returns[game, : turn.seats[game]])
        losing = frozenset(action for action, share in settled.items() if not share)
        known = opinion.by_action | settled
        order = sorted(known, key=lambda action: (action in losing, -known[action]))
        return opinion._replace(by_action={x: known[x] for x in order}, losing=losing)

    def wins(
        self, game: int, deals: int, rng: np.random.Generator
    ) -> Float64[np.ndarray, "legal deals seats"]:
        """Play each legal move out, and return each seat's share of each win, or its worth."""
        return self._worth(self._returns(game, deals, rng))

    def _worth(self, returns: Returns) -> Returns:
        return as_chance(returns, self.stakes) if self.stakes else shares_of(returns)

    def _returns(
        self, game: int, deals: int, rng: np.random.Generator, bot: str = ""
    ) -> Float64[np.ndarray, "legal deals seats"]:
        games, which, playing = self._games, np.array([game]), None
        (roots,), legal = games.roots(which), np.flatnonzero(games.turn.mask[game])[None]
        if policy := self._policy:  # it draws its moves, or all its playouts would be alike
            playing = playing_by(policy.model, policy.logits_of, rule_for(policy.model, False))
            playing = playing._replace(mixes=True, discount=1.0)
        trials = Trials(roots, self._stacks(which), legal, np.ones(legal.shape, bool))
        returns = play_out(trials, deals, playing or bot or None, rng)[0]
        if roots.simulator.highest_return == inf:  # it may have paid along the way
            returns += self.returns[game]
        return returns[..., : games.turn.seats[game]]

    def microseconds_a_step(self) -> float:
        """Estimate the cost of a move in a playout, without a clock."""
        simulator = self._games.roots(self._games.everyone[:1])[0].simulator
        if self._policy:
            return simulator.microseconds + _NETWORK_MICROSECONDS
        return simulator.playout_microseconds or simulator.microseconds

    def _by_playouts(self, game: int, root: Roots, rng: np.random.Generator) -> Opinion:
        legal, simulator = np.flatnonzero(root.mask[0]), root.simulator
        moves, step, bot = len(legal) * _USUAL_PLAYOUT, self.microseconds_a_step(), ""
        if self._bot and simulator.has_bots and not self._policy:
            slower = simulator.microseconds + self._games.bot_microseconds(self._bot, game)
            if moves * slower * _SLOW_BOTS_DEALS <= 2 * _PLAYOUT_MICROSECONDS:
                step, bot = slower, self._bot
        wanted = np.clip(_PLAYOUT_MICROSECONDS / (moves * step), _FEWEST_DEALS, _MOST_DEALS)
        at_once = _SLOW_BOTS_DEALS if bot and wanted == _FEWEST_DEALS else _FEWEST_DEALS
        batches = [self._returns(game, at_once, rng, bot)]  # which may have had to compile
        deadline = time.monotonic() + _LONGEST_SECONDS
        while len(batches) < wanted // at_once and time.monotonic() < deadline:
            batches.append(self._returns(game, at_once, rng, bot))
        returns, seat = np.hstack(batches), root.player[0]
        chances, margins = (x[..., seat].mean(axis=1) for x in (self._worth(returns), returns))
        measure: Measure = (
            "playouts" if self._policy else "bot playouts" if bot else "random playouts"
        )
        return Opinion(measure, _ranked(legal, chances, margins), returns.shape[1])

    def _for_a_tree(self, root: Roots, rng: np.random.Generator) -> Roots | None:
        """Return it as a tree needs it, if that tree's values would be chances: a win pays 1."""
        if self._policy and not values_every_seat(self._policy.model):
            return None
        if self._games.is_compiled and pays_only_the_win(root, rng):  # which it cannot declare
            root = root._replace(simulator=copy(root.simulator))
            root.simulator.highest_return = 1.0
        return root if root.simulator.highest_return == 1 else None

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


def _ranked(legal: Indices, figures: np.ndarray, *tie_breaks: np.ndarray) -> dict[int, float]:
    order = np.lexsort((*(-x for x in tie_breaks), -figures))
    return dict(zip(legal[order].tolist(), figures[order].tolist(), strict=True))
