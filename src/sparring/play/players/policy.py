"""A saved or frozen policy as a player."""

from functools import partial

import numpy as np

from sparring.games.protocol import Actions, Games, Indices
from sparring.learning.experience.frames import Stacks
from sparring.play.levels import SearchBudget
from sparring.play.players.player import Player, where_live
from sparring.play.policy import Policy
from sparring.storage.archive import State


class PolicyPlayer(Player):
    """Plays a policy's best move, or with `sample` a draw from its distribution.

    If its `budget` is a search, the distribution is the one that the search improves.
    """

    def __init__(
        self,
        policy: Policy,
        streams: int,
        rng: np.random.Generator,
        sample: bool,
        budget: SearchBudget,
    ) -> None:
        self._policy, self._rng, self._sample, self._budget = policy, rng, sample, budget
        self._memory = policy.new_memory(streams)

    def choose(self, games: Games, which: Indices) -> Actions:
        seen, mask = tuple(leaf[which] for leaf in games.turn.observation), games.turn.mask[which]
        policy, memory, streams = self._policy, self._memory, games.movers()[which]
        stacks = memory.push(streams, seen)
        if self._budget.searches:
            return where_live(games, which, partial(self._search, games, which, stacks))
        logits = policy.advance(memory, streams, stacks, mask, games.count)
        actions = policy.unsearched(logits, mask, self._rng, self._sample, self._budget.blur)
        self.note_moves(streams, actions)
        return actions

    def _search(self, games: Games, which: Indices, stacks: Stacks, rows: Indices) -> Actions:
        roots, own = games.roots(which[rows]), tuple(stack[rows] for stack in stacks)
        return self._policy.search(roots, own, self._budget, self._rng, self._sample, games.count)

    def begin_episodes(self, streams: Indices) -> None:
        self._memory.forget(streams)

    def note_moves(self, streams: Indices, actions: Actions) -> None:
        self._memory.note_moves(streams, actions)

    def state(self) -> State:
        return {"memory": self._memory.arrays()}

    def restore(self, state: State) -> None:
        self._memory.restore(state["memory"])
