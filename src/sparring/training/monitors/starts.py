"""Showing a detector of change how each episode begins."""

from sparring.games.protocol import Games, Indices
from sparring.learning.novelty import EpisodeStarts
from sparring.storage.archive import State
from sparring.training.monitors.monitor import Monitor


class StartsMonitor(Monitor):
    def __init__(self, starts: EpisodeStarts) -> None:
        self._starts = starts

    def begin_episodes(self, games: Games, tables: Indices) -> None:
        self._starts.add(tuple(leaf[tables] for leaf in games.turn.observation))

    def state(self) -> State:
        return self._starts.state()

    def restore(self, state: State) -> None:
        self._starts.restore(state)
