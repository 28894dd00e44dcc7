"""A batch of plain games whose episodes are shared among the cores.

An episode's seed and moves decide all that happens in it, so no result depends on where it is
played. That lets the clock decide: workers start only once the game has proved slow, and each new
episode goes to a process that has been finishing its part first.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from jaxtyping import Bool

from sparring.games.adapters.sources import EnvSource
from sparring.games.outside.batch import OutsideGames
from sparring.games.outside.worker import Call, Worker
from sparring.games.plain.group import PlainGroup
from sparring.games.protocol import IDLE, Actions, Indices, Roots, Seeds, Steps, Turn
from sparring.runtime.errors import GameError

SECONDS_ALONE = 2.0  # of playing. It is about what a worker needs to start.
SLOW_SECONDS = 0.0015  # for the batch. A quicker call would lose its gain in the pipe.
_RATE = 0.125  # at which a helper's lateness follows what happens

Flags = Bool[np.ndarray, " some"]


@dataclass(eq=False)
class _Helper:
    worker: Worker
    lateness: float = 0  # about how often it has lately kept this process waiting
    unbegun: dict[int, int] = field(default_factory=dict)  # the seeds that it has yet to hear of


class SharedGames(OutsideGames):
    """Each episode is begun here too, so that it can be brought back by playing its moves again."""

    def __init__(self, own: PlainGroup, source: EnvSource, timeout: float) -> None:
        super().__init__(own, timeout)
        self._own, self._timeout = own, timeout
        self._source = replace(source, encoding=self.spec.encoding)
        self._unstarted, self._slow_seconds = 0, 0.0
        self._starting, self._helpers = list[Worker](), list[_Helper]()
        self._places = np.zeros(self.count, np.int64)  # 0 is here, and then come the helpers

    def share_among(self, cores: int) -> None:
        self._unstarted = min(cores, self.count) - 1

    def reset(self, which: Indices, seeds: Seeds) -> None:
        super().reset(which, seeds)
        self._take_on_helpers()
        for game, seed in zip(which.tolist(), seeds.tolist(), strict=True):
            self._places[game] = 0
            earliest = min(self._helpers, key=lambda helper: helper.lateness, default=None)
            # The first stays, as questions about the game itself go to that one.
            if game and earliest and earliest.lateness < 0.5:
                earliest.unbegun[game] = seed
                earliest.lateness += _RATE / 4  # or many that end together would all go there
                self._places[game] = 1 + self._helpers.index(earliest)

    def _play(self, actions: Actions) -> None:
        def call_for(is_there: Flags) -> Call:
            own = np.where(is_there, actions, IDLE)
            return methodcaller("step", own) if is_there[0] else partial(_step, own)

        _, *answers = self._shared(self.everyone, call_for)  # ours are in `turn` already
        for is_there, news in answers:
            for whole, part in zip(_news_in(self.turn, has_cuts=True), news, strict=False):
                whole[is_there & (actions != IDLE)] = part

    def afterstates(self, games: Indices, actions: Actions, seed: int) -> Steps:
        def call_for(is_there: Flags) -> Call:
            return methodcaller("afterstates", games[is_there], actions[is_there], seed)

        parts = self._shared(games, call_for)
        order = np.concatenate([np.flatnonzero(is_there) for is_there, _ in parts]).argsort()
        return Steps.joined([steps for _, steps in parts]).of(order)

    def roots(self, which: Indices) -> list[Roots]:
        self._bring_back(which)
        return super().roots(which)

    def move_microseconds(self, game: int | None = None) -> float:
        if game is None:
            self._bring_back(self.everyone)
        return super().move_microseconds(game)

    def close(self) -> None:
        for worker in (*self._starting, *(helper.worker for helper in self._helpers)):
            worker.end(0)  # a plain game has nothing to close
        self._starting, self._helpers = [], []
        super().close()

    def _ask(self, game: int, method: str, *arguments: Any) -> Any:
        if not (place := self._places[game]):
            return super()._ask(game, method, *arguments)
        _send(helper := self._helpers[place - 1], methodcaller("ask", game, method, *arguments))
        return helper.worker.answer(self._timeout)

    def _shared(self, games: Indices, call_for: Callable[[Flags], Call]) -> list[tuple[Flags, Any]]:
        """Make a call wherever some of the games are. Return flags for those, and each answer."""
        here, *elsewhere = (self._places[games] == n for n in range(1 + len(self._helpers)))
        for helper, is_there in zip(self._helpers, elsewhere, strict=True):
            if is_there.any():
                _send(helper, call_for(is_there))
        start = time.perf_counter()
        with self._watchdog:
            answers = [(here, call_for(here)(self._own))] if here.any() else []
        if (seconds := time.perf_counter() - start) >= SLOW_SECONDS:
            self._slow_seconds += seconds
        for helper, is_there in zip(self._helpers, elsewhere, strict=True):
            is_late = is_there.any() and not helper.worker.has_answered
            helper.lateness += _RATE * (is_late - helper.lateness)
        for helper, is_there in zip(self._helpers, elsewhere, strict=True):
            if is_there.any():
                answers.append((is_there, helper.worker.answer(self._timeout)))
        return answers

    def _take_on_helpers(self) -> None:
        """A game that cannot be sent to a worker, or plays otherwise there, is not shared."""
        while self._unstarted and self._slow_seconds >= SECONDS_ALONE:
            self._unstarted -= 1
            with suppress(GameError, OSError, AssertionError):  # the last: a daemon has no children
                self._starting.append(Worker(len(self._starting), self._source, self.count))
        for worker in [worker for worker in self._starting if worker.has_answered]:
            self._starting.remove(worker)
            with suppress(GameError):
                # The spec has a checksum of some random games.
                if worker.answer(self._timeout).spec == self.spec:
                    worker.give_way()
                    self._helpers.append(_Helper(worker))
                    continue
            worker.end(0)

    def _bring_back(self, which: Indices) -> None:
        for game in which[self._places[which] > 0].tolist():
            self._places[game] = 0
            self._ask(game, "play_an_episode_again", self._actions[game])


def _send(helper: _Helper, call: Call) -> None:
    helper.worker.ask(partial(_begin_and_call, helper.unbegun, call))
    helper.unbegun = {}


def _begin_and_call(seeds: dict[int, int], call: Call, group: PlainGroup) -> Any:
    if seeds:
        group.reset(np.array(list(seeds)), np.array(list(seeds.values())))
    return call(group)


def _step(actions: Actions, group: PlainGroup) -> list[np.ndarray]:
    """Return what has changed in the games that moved."""
    turn = group.step(actions)
    return [array[actions != IDLE] for array in _news_in(turn, bool(turn.truncated.any()))]


def _news_in(turn: Turn, has_cuts: bool) -> list[np.ndarray]:
    """Final observations are large, and matter only where an episode was cut."""
    finals = [*turn.final_observation, turn.final_mask] if has_cuts else []
    results = turn.reward, turn.terminated, turn.truncated, turn.over, turn.figures
    return [*turn.next_move(), *results, *finals]
