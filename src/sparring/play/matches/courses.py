"""Telling games apart by how they went, to find those that only repeat each other."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from jaxtyping import UInt64

from sparring.games.protocol import Actions, Indices, Turn
from sparring.play.matches.intervals import Repeats
from sparring.play.matches.seating import Seating
from sparring.runtime.seeds import stream

HOW_TO_VARY = "To vary them, let a policy sample (PLAYER@sample) or give a strength (PLAYER@0.9)."

# Luck with few outcomes repeats games too, but in its true proportions, so they all count.
# A lineup is only said to repeat itself if one course takes nearly all of its games.
NEARLY_ALL = 0.9
_BEYOND_CHANCE = 10  # repeats of one game
_MIXER, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class Courses:
    """A fingerprint of each episode: all that its players saw, did and were paid."""

    def __init__(self, episodes: int, seats: int) -> None:
        self._lineups = np.zeros((episodes, seats), np.int8)
        self._prints: UInt64[np.ndarray, " episodes"] = np.zeros(episodes, np.uint64)
        self._factors: UInt64[np.ndarray, " words"] = np.zeros(0, np.uint64)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        whole = cls(0, 0)
        whole._lineups = np.concatenate([part._lineups for part in parts])
        whole._prints = np.concatenate([part._prints for part in parts])
        return whole

    def note_moves(
        self, seating: Seating, actions: Actions, playing: Indices, episodes: Indices
    ) -> None:
        self._lineups[episodes] = seating.who[playing]
        for array in (actions + 1, *seating.games.turn.observation):
            self._note(array[playing], episodes)

    def note_rewards(self, turn: Turn, playing: Indices, episodes: Indices) -> None:
        self._note(turn.reward[playing], episodes)

    @property
    def distinct(self) -> int:
        return len(np.unique(self._prints))

    @property
    def distinct_in_words(self) -> str:
        return f"{self.distinct:,} {'was' if self.distinct == 1 else 'were'} distinct"

    def repeats(self, aliases: Sequence[int] = ()) -> Repeats:
        """Return which games their lineup played over and over.

        Where a player was named more than once, `aliases` has each one's first number.
        """
        lineups = np.take(aliases, self._lineups) if aliases else self._lineups
        lineup = np.unique(lineups, axis=0, return_inverse=True)[1].ravel()
        course = np.unique(self._prints, return_inverse=True)[1]
        _, game, counts = np.unique(
            lineup * len(course) + course, return_inverse=True, return_counts=True
        )
        times = counts[game]
        is_repeat = (times > 1) & (times >= NEARLY_ALL * np.bincount(lineup)[lineup])
        most = times[is_repeat].max(initial=0)
        is_chance = most < _BEYOND_CHANCE and is_repeat.mean() < NEARLY_ALL
        return is_repeat & (not is_chance)

    def notice(self) -> str:
        """Return what to tell the user if any games were repeats."""
        return (
            f"Of {len(self._prints):,} games, {self.distinct_in_words}. The intervals count the "
            f"games that were played over and over as a single deal. {HOW_TO_VARY}"
        )

    def _note(self, array: np.ndarray, episodes: Indices) -> None:
        words = np.ascontiguousarray(array).reshape(len(array), -1)
        words = words.view(f"u{min(words.itemsize, 4)}")
        if (size := words.shape[1]) > len(self._factors):  # a longer draw starts like a shorter
            self._factors = stream(0, "courses").integers(2**64, size=size, dtype=np.uint64)
        digest = np.einsum("gw,w->g", words, self._factors[:size])
        mixed = (self._prints[episodes] + digest) * _MIXER
        self._prints[episodes] = mixed ^ (mixed >> _HALF)
