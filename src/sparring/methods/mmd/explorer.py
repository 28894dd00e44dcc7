"""Exploring by doing without something for a whole game.

A player that draws each move afresh sooner or later opens a pile of every suit, and so never learns
what a game with one pile fewer is worth.
"""

from collections.abc import Callable

import numpy as np

from sparring.games.plain.wiring import wiring_of
from sparring.games.protocol import Actions, Indices
from sparring.learning.experience.rollouts import Outputs, Rollouts
from sparring.learning.experience.streams import Decisions
from sparring.methods.actor_critic.learner import Sampling
from sparring.methods.mmd.settings import MMDSettings
from sparring.storage.archive import State

RULED_OUT = np.float32(-1e9)  # in place of a move's logit


class Abstaining(Sampling):
    """In each game, a seat gives up some uses of some suits, as far as other moves are legal."""

    settings: MMDSettings

    def __init__(
        self,
        settings: MMDSettings,
        experience: Rollouts,
        rng: np.random.Generator,
        predict: Callable[..., Outputs],
    ) -> None:
        super().__init__(settings, experience, rng, predict)
        wiring = wiring_of(spec := experience.layout.spec)
        assert wiring
        assert wiring.deck
        deck, (suits, _, ranks) = wiring.deck, wiring.deck.planes.shape
        # Each is counted from 1, by part. The leaf is that of the slots.
        self._suits = np.where(deck.named < suits * ranks, deck.named // ranks + 1, 0)
        self._uses = np.zeros(wiring.parts, int)
        self._uses[deck.uses], self._leaf = 1 + np.arange(len(deck.uses)), len(spec.leaves) - 1
        self._luck = np.ones((experience.layout.streams, 1 + len(deck.uses), 1 + suits), "f")

    def begin_episodes(self, streams: Indices) -> None:
        drawn = self._luck[streams, 1:, 1:]
        self._luck[streams, 1:, 1:] = self.rng.random(drawn.shape)

    def explore(self, decisions: Decisions, outputs: Outputs) -> Actions:
        rows, actions = decisions.mask.nonzero()
        parts = decisions.stacks[self._leaf][rows, -1, actions]
        suits = self._suits[parts].max(axis=-1, keepdims=True)
        luck = self._luck[decisions.streams[rows, None], self._uses[parts], suits].min(axis=-1)
        is_given_up = luck < self.settings.abstains.at(*self.experience.now)
        is_given_up &= np.bincount(rows, ~is_given_up)[rows] > 0
        outputs = outputs.copy()
        outputs[rows[is_given_up], actions[is_given_up]] = RULED_OUT
        self.experience.note(decisions.streams, outputs)
        noisy = np.full(decisions.mask.shape, -np.inf, np.float32)  # few of the slots are legal
        noisy[rows, actions] = outputs[rows, actions] + self.rng.gumbel(size=len(rows))
        return noisy.argmax(axis=-1)

    def state(self) -> State:
        return {"luck": self._luck}

    def restore(self, state: State) -> None:
        self._luck[:] = state["luck"]
