"""The share of a run that evaluation may take, and playing matches within it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import NamedTuple

import numpy as np

from sparring.config.budget import AIMLESS_FACTOR
from sparring.config.evaluation import EvalSettings
from sparring.games.protocol import Games, Seeds
from sparring.play.matches.cutoff import Cutoff
from sparring.play.matches.evaluation import Episodes, joined, play_match
from sparring.play.matches.seating import Seating
from sparring.play.players.entrant import Entrant
from sparring.storage.archive import State
from sparring.training.listeners.costs import Cost, GameCosts, cost_of
from sparring.training.listeners.match_timer import MatchTimer
from sparring.training.loop import Loop
from sparring.usercode.code import Code

_SHORTEST_COUNTED_RUN = 20.0  # seconds. A shorter run still evaluates as if it took this long.
_FEWEST_EPISODES, _FEWEST_SIMULATIONS = 8, 4
# Of the time that is left. The first round rests on an estimate, and later ones on that round.
_FIRST_ROUND, _LATER_ROUNDS = 1 / 3, 0.7
_LEAST_CORRECTION, _BOT_SAMPLES = 0.01, 6


class StoppedError(Exception):
    """The run was told to stop in the middle of a match."""


class EvalMatch(NamedTuple):
    """One policy against the rest, at the largest size that is wanted."""

    kind: str  # matches of one kind miss their estimates alike
    games: Games
    entrants: Callable[[int], list[Entrant]]  # from the simulations to search with
    seating: Callable[[list[Entrant]], Seating]
    seeds: Seeds
    simulations: int
    opening: int = 0
    enough: int = 16  # episodes. It searches less, and not at all, before it plays fewer.
    finds_repeats: bool = False


class Played(NamedTuple):
    episodes: Episodes
    simulations: int
    is_cut_short: bool = False  # time ran out, so unfinished episodes count as they stood


class Allowance:
    """Time is on the clock in a run with `minutes`, and otherwise counted."""

    def __init__(self, settings: EvalSettings, loop: Loop, has_rivals: bool, tasks: int) -> None:
        self._share, self._loop, self._tasks = settings.share or 0, loop, tasks
        self._closing = settings.closing_part(has_tasks=bool(tasks))
        self._factor = (loop.cut_aimless or (self._share and AIMLESS_FACTOR)) if has_rivals else 0
        self._stopwatch = loop.timeline.stopwatch if loop.budget.minutes else None
        self.is_stopping: Callable[[], bool] = lambda: False
        self._spent = 0.0  # on the evaluations before the last
        self._corrections: dict[str, float] = {}  # time taken over time estimated, by kind
        self._game_costs = -1, GameCosts(0, 0, {})  # with the step at which they were counted

    @property
    def is_limited(self) -> bool:
        return bool(self._share)

    @property
    def length_limit(self) -> int | None:
        """The moves after which a game is cut as a draw."""
        return self._loop.length_limit(self._factor) if self._factor else None

    def for_evaluation(self) -> float:
        """Return the seconds that have been earned so far and not spent."""
        part = (1 - self._closing) / (2 if self._tasks else 1)
        return part * self._total() * self._loop.timeline.share_spent - self._spent

    def for_task_test(self) -> float:
        """Return the seconds for one row of a sequence's matrix."""
        return (1 - self._closing) / 2 * self._total() / (self._tasks + 1)

    def for_closing(self) -> float:
        """Return the seconds for all that follows the last step."""
        return self._closing * self._total()

    def _total(self) -> float:
        budget, timeline = self._loop.budget, self._loop.timeline
        if budget.minutes:  # another budget may be nearer its end
            pace = timeline.spent.seconds / timeline.share_spent if timeline.share_spent else np.inf
            return self._share * min(60 * budget.minutes, max(pace, _SHORTEST_COUNTED_RUN))
        work = timeline.spent.work / timeline.share_spent if timeline.share_spent else budget.work
        return self._share * max((work or 0) / (1 - self._share), _SHORTEST_COUNTED_RUN)

    def affords(self, match: EvalMatch, seconds: float) -> bool:
        """Return whether enough episodes fit to say anything, even if only without search."""
        fewest = min(_FEWEST_EPISODES, len(match.seeds))
        return not self.is_limited or self._fitting(match, 0, seconds) >= fewest

    def play(self, match: EvalMatch, seconds: float, is_charged: bool = False) -> Played:
        """Play as much of a match as fits. With no limit on evaluation, that is all of it."""
        if not self.is_limited:
            seating = match.seating(match.entrants(match.simulations))
            cutoff = self._cutoff(lambda _: False)
            episodes = play_match(seating, match.seeds, match.opening, cutoff, match.finds_repeats)
            return Played(episodes, match.simulations)
        played, taken = self._play_in_rounds(match, self._simulations(match, seconds), seconds)
        self._spent += taken if is_charged else 0
        return played

    @contextmanager
    def unstoppable(self) -> Iterator[None]:
        """Let the matches in this block end, for work that a resume could not take up again."""
        is_stopping, self.is_stopping = self.is_stopping, lambda: False
        try:
            yield
        finally:
            self.is_stopping = is_stopping

    def _cutoff(self, is_late: Callable[[int], bool]) -> Cutoff:
        def after_step(games: int) -> bool:
            if self.is_stopping():
                raise StoppedError
            return is_late(games)

        return Cutoff(self.length_limit, after_step)

    def _simulations(self, match: EvalMatch, seconds: float) -> int:
        """Halve the search until enough episodes fit, or half as many as fit without it."""
        seconds *= _LATER_ROUNDS
        wanted = min(match.enough, len(match.seeds), self._fitting(match, 0, seconds) // 2)
        simulations = match.simulations
        while simulations and self._fitting(match, simulations, seconds) < max(wanted, 1):
            simulations = simulations // 2 if simulations >= 2 * _FEWEST_SIMULATIONS else 0
        return simulations

    def _play_in_rounds(
        self, match: EvalMatch, simulations: int, seconds: float
    ) -> tuple[Played, float]:
        """Start only the episodes that should end in time, or short ones would be favoured."""
        cost, seats = self._cost(match, simulations), match.games.spec.seats
        seating, seeds = match.seating(match.entrants(simulations)), match.seeds
        rounds: list[Episodes] = []
        taken = 0.0
        while len(seeds):
            part = _LATER_ROUNDS if rounds else _FIRST_ROUND
            fitting = self._fitting(match, simulations, part * (seconds - taken))
            if self._stopwatch and not rounds:  # a bot may be far slower than any estimate
                fitting = min(fitting, _FEWEST_EPISODES)
            if rounds and fitting < min(seats, len(seeds)):
                break
            # Each seat equally often, unless that is all that is left.
            count = len(seeds) if fitting >= len(seeds) else max(fitting // seats, 1) * seats
            own, seeds = seeds[:count], seeds[count:]
            timer = MatchTimer(cost, seconds - taken, self._stopwatch)
            cutoff = self._cutoff(timer.is_late_after_step)
            episodes = play_match(seating, own, match.opening, cutoff, match.finds_repeats)
            taken += timer.seconds
            if timer.steady_seconds:
                # A round that was stopped would have taken longer.
                needed = timer.steady_seconds * (2 if cutoff.ran_out_of_time else 1)
                correction = max(needed / cost.of_episodes(len(own)), _LEAST_CORRECTION)
                self._corrections[_key(match, simulations)] = correction
            if cutoff.ran_out_of_time:
                return Played(joined(rounds or [episodes]), simulations, not rounds), taken
            rounds.append(episodes)
        return Played(joined(rounds), simulations), taken

    def _fitting(self, match: EvalMatch, simulations: int, seconds: float) -> int:
        cautious = max([1.0, self._corrections.get(_key(match, 0), 1.0)])
        correction = self._corrections.get(_key(match, simulations), cautious)
        return self._cost(match, simulations).episodes_in(seconds / correction)

    def _cost(self, match: EvalMatch, simulations: int) -> Cost:
        """Estimate it from the positions and the lengths that training's games have now."""
        loop = self._loop
        games, entrants = loop.games, match.entrants(simulations)
        if self._game_costs[0] != loop.step:
            counted = GameCosts(games.move_microseconds(), games.copy_microseconds(), {})
            self._game_costs = loop.step, counted
        own, tables = self._game_costs[1], range(min(games.count, _BOT_SAMPLES))
        # On the clock, the first round of a match corrects the estimate instead.
        for bot in (x.who for x in entrants if isinstance(x.who, Code) and not self._stopwatch):
            if bot not in own.bots:
                own.bots[bot] = fmean(games.bot_microseconds(bot, n) for n in tables)
        length = min(max(loop.mean_length, 1), match.games.time_limit * match.games.spec.choices)
        return cost_of(entrants, match.games, own, length)

    def state(self) -> State:
        return {"spent": self._spent, "corrections": dict(self._corrections)}

    def restore(self, state: State) -> None:
        self._spent, self._corrections = state["spent"], state["corrections"]


def _key(match: EvalMatch, simulations: int) -> str:
    return f"{match.kind} with search" if simulations else match.kind
