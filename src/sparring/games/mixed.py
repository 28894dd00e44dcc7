"""Batches of different games with the same spaces, side by side as one batch."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from sparring.games.protocol import Actions, Bot, Games, Indices, Picture, Roots, Seeds
from sparring.storage.archive import State


class MixedGames(Games):
    """The caller closes the batches."""

    def __init__(self, batches: Sequence[Games]) -> None:
        first, edges = batches[0], list(accumulate((b.count for b in batches), initial=0))
        time_limit = max(batch.time_limit for batch in batches)
        super().__init__(first.spec, edges[-1], time_limit, first.observation_space)
        self.why_no_search = max(batch.why_no_search for batch in batches)
        self.hides = any(batch.hides for batch in batches)
        self._parts = [(b, slice(*ends)) for b, ends in zip(batches, pairwise(edges), strict=True)]

    def reset(self, which: Indices, seeds: Seeds) -> None:
        for batch, place in self._parts:
            if (own := (which >= place.start) & (which < place.stop)).any():
                batch.reset(which[own] - place.start, seeds[own])
                self._show(batch, place)

    def as_played(self, actions: Actions) -> Actions:
        return np.concatenate([batch.as_played(actions[place]) for batch, place in self._parts])

    def _step(self, actions: Actions) -> None:
        for batch, place in self._parts:
            batch.step(actions[place])
            self._show(batch, place)

    def bot(self, name: str, rng: np.random.Generator) -> Bot | None:
        bots = [(bot, place) for batch, place in self._parts if (bot := batch.bot(name, rng))]

        def choose(which: Indices) -> Actions:
            actions = np.zeros(len(which), np.int64)
            for bot, place in bots:
                own = (which >= place.start) & (which < place.stop)
                actions[own] = bot(which[own] - place.start)
            return actions

        return choose if len(bots) == len(self._parts) else None

    def roots(self, which: Indices) -> list[Roots]:
        return [
            roots
            for batch, place in self._parts
            if len(own := which[(which >= place.start) & (which < place.stop)])
            for roots in batch.roots(own - place.start)
        ]

    def draw(self, game: int) -> Picture:
        batch, place = next(part for part in self._parts if game < part[1].stop)
        return batch.draw(game - place.start)

    def state(self) -> State:
        return {"batches": [batch.state() for batch, _ in self._parts]}

    def restore(self, state: State) -> Indices:
        lost = []
        for (batch, place), saved in zip(self._parts, state["batches"], strict=True):
            lost.append(batch.restore(saved) + place.start)
            self._show(batch, place)
        return np.concatenate(lost)

    def _show(self, batch: Games, place: slice) -> None:
        for whole, part in zip(self.turn.arrays(), batch.turn.arrays(), strict=True):
            whole[place] = part
