"""Testing that a search learns nothing which its seat could not know.

A random game is varied in one thing: one draw of luck, or one move. If a seat has seen the same in
both ever since, then the copies that its search plays in must go on alike from both.
"""

import random
import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import cycle, islice, product, starmap
from typing import Any, NamedTuple

import numpy as np

from sparring.games.adapters.copying import Luck
from sparring.games.plain.attributes import differing, digests_of, quoted
from sparring.games.plain.copies import copier_for, redeal
from sparring.games.plain.quota import Quota
from sparring.games.plain.records import kind_of, records_in
from sparring.games.plain.rules import Rules, moves_by_text, scores_of
from sparring.games.plain.values import checksum, text_of
from sparring.runtime.errors import GameError
from sparring.usercode.importing import is_library_file

_LONGEST_GAME, _LONGEST_FUTURE, _TRIES_TO_PROLONG = 1000, 200, 8
_FEWEST_TRIALS, _TRIALS_A_GROUP, _MOVES_A_TRIAL, _MOVES_A_COMPARISON = 8, 4, 2, 10
# Where luck follows, two positions differ if some fact is this much likelier from one of them.
# After the last of these samples, chance alone gives that once in a billion times.
_GAP, _SAMPLES = 0.4, (8, 16, 32, 64, 128)
_MOVES_COMPARED, _PLAYOUTS, _CLEAR_LEAD = 6, 48, 0.25  # the last is a share of the win

Facts = frozenset[Hashable]


class _Draws(Luck):
    """Luck in which one draw can turn out otherwise, with all the others as they were."""

    def __init__(self, seed: int, altered: int | None = None) -> None:
        super().__init__(seed)
        self._altered, self.lines = altered, list[Hashable]()  # of the game's, for each draw

    def random(self) -> float:
        return self.getrandbits(53) / 2**53

    def getrandbits(self, k: int, /) -> int:
        bits, frame = super().getrandbits(k), sys._getframe()
        if len(self.lines) == self._altered:
            bits = random.Random(bits).getrandbits(k)
        while frame.f_back and is_library_file(frame.f_code.co_filename):
            frame = frame.f_back
        self.lines.append((frame.f_code, frame.f_lineno))
        return bits

    def _randbelow(self, n: int) -> int:
        """Always draw once. Python's own may draw again, and so shift all that follows."""
        return self.getrandbits(n.bit_length() + 32) % n


class _Step(NamedTuple):
    """How a position came about. The first has no move."""

    move: str | None
    seed: int
    altered: int | None = None


class _Score(NamedTuple):
    seat: int
    points: float


class _History(NamedTuple):
    steps: list[_Step]
    positions: list[Any]  # after each step
    lines: list[list[Hashable]]  # that drew luck in each step


class PeekingTest:
    def __init__(self, rules: Rules, quota: Quota) -> None:
        self._rules, self._quota, self._rng = rules, quota, random.Random(0)
        self._harmless: list[list[str]] = []  # attributes that were found to hold banked points

    def run(self, prolongs: bool) -> None:
        """Vary one random game in many ways. Raise if any of them shows a secret."""
        history = self._random_game(prolongs)
        # Each line that draws luck and each kind of move gets its turn, however rare it is.
        groups: dict[Hashable, list[tuple[int, int | None]]] = defaultdict(list)
        for time, (step, lines) in enumerate(zip(history.steps, history.lines, strict=True)):
            for number, line in enumerate(lines):
                groups[line].append((time, number))
            if step.move and len(legal := moves_by_text(history.positions[time - 1])) > 1:
                groups[kind_of(legal[step.move])].append((time, None))
        trials = _TRIALS_A_GROUP * len(groups) + len(history.steps) // _MOVES_A_TRIAL
        for group in islice(cycle(groups.values()), max(trials, _FEWEST_TRIALS)):
            if self._quota.is_spent:
                return
            self._vary(history, *self._rng.choice(group))

    def _random_game(self, prolongs: bool) -> _History:
        history, game = _History([], [], []), None
        while game is None or (game.scores() is None and len(history.steps) < _LONGEST_GAME):
            texts: list[Any] = [None] if game is None else sorted(moves_by_text(game))
            for _ in range(_TRIES_TO_PROLONG if prolongs else 1):
                step = _Step(self._rng.choice(texts), self._rng.getrandbits(32))
                reached, lines = self._after(game, step)
                if reached.scores() is None:
                    break
            history.steps.append(step)
            history.positions.append(game := reached)
            history.lines.append(lines)
        return history

    def _after(self, game: Any, step: _Step) -> tuple[Any, list[Hashable]]:
        """Return the next position, and the line of each draw. One line is all NumPy's luck."""
        self._quota.count_move()
        luck = _Draws(step.seed, step.altered)
        if game is None:
            return self._rules.game_with(luck), luck.lines
        # NumPy's luck can only be varied as a whole.
        copier = copier_for(game, step.seed + (step.altered is not None), luck)
        game = copier.copy(game)
        game.play(moves_by_text(game)[str(step.move)])
        return game, luck.lines or ["NumPy"] * copier.was_drawn_from()

    def _vary(self, history: _History, time: int, draw: int | None) -> None:
        step, before = history.steps[time], history.positions[time - 1] if time else None
        unaware = set(range(self._rules.seats))
        if draw is None and before is not None:
            unaware.remove(before.player)
            others = sorted(moves_by_text(before).keys() - {step.move})
            varied = step._replace(move=self._rng.choice(others))
            secret = f"whether player {before.player} chose {step.move} or {varied.move}"
        else:
            varied, secret = step._replace(altered=draw), "luck that was drawn"
        if not (pairs := list(self._alike_pairs(history, time, before, varied, unaware))):
            return
        if self._tells_apart(*(pair := self._rng.choice(pairs))):
            when = f"in move {time}" if time else "in __init__"
            raise GameError(self._explain(*pair, f"{secret} {when}"))

    def _alike_pairs(
        self, history: _History, time: int, before: Any, varied: _Step, unaware: set[int]
    ) -> Iterator[tuple[Any, Any]]:
        """Follow both games, and yield them whenever the mover has never seen a difference."""
        other, _ = self._after(before, varied)
        for now, game in enumerate(history.positions[time : time + _LONGEST_FUTURE], time):
            if now > time:
                other, _ = self._after(other, history.steps[now])
            if game.scores() is not None or other.scores() is not None:
                return
            unaware = {s for s in unaware if text_of(game.observe(s)) == text_of(other.observe(s))}
            if game.player != other.player or not unaware:
                return
            if (legal := moves_by_text(other).keys()) != moves_by_text(game).keys():
                unaware.discard(game.player)
            if game.player in unaware:
                yield game, other
            if now + 1 == len(history.steps) or history.steps[now + 1].move not in legal:
                return

    def _tells_apart(self, one: Any, other: Any) -> bool:
        """Return whether a search could tell two positions apart, and gain by it."""
        names = differing(digests_of(one), digests_of(other))
        if names in self._harmless or not (telling := self._telling_facts(one, other)):
            return False
        are_rivals_scores = all(isinstance(x, _Score) and x.seat != one.player for x in telling)
        if are_rivals_scores and self._differ_by_banked_points(one, other):
            self._harmless.append(names)
            return False
        return True

    def _telling_facts(self, one: Any, other: Any) -> list[Hashable]:
        """Return what goes differently from two positions, when the same moves are played."""
        salt, seed = self._seeds()
        both = zip(self._future(one, salt, seed), self._future(other, salt, seed), strict=False)
        length = next((n for n, (ours, theirs) in enumerate(both, 1) if ours != theirs), 0)
        self._quota.count_move(_MOVES_A_COMPARISON)
        # That may be chance: the same luck picks another card from a bag in another order.
        gaps, telling = Counter[tuple[int, Hashable]](), []
        for samples in range(1, _SAMPLES[-1] + 1 if length else 0):
            for game, count in ((one, gaps.update), (other, gaps.subtract)):
                future = islice(self._future(game, salt, self._seeds()[1]), length)
                count((time, fact) for time, facts in enumerate(future) for fact in facts)
            if samples in _SAMPLES:
                telling = [fact for (_, fact), gap in gaps.items() if abs(gap) >= _GAP * samples]
                if not telling:
                    break
        return telling

    def _differ_by_banked_points(self, one: Any, other: Any) -> bool:
        """Return whether rivals merely have more points in one, which makes no move the better."""
        moves, seat = sorted(moves_by_text(one)), one.player
        moves = self._rng.sample(moves, min(len(moves), _MOVES_COMPARED))
        scores = np.zeros((2, len(moves), _PLAYOUTS, self._rules.seats))
        for (number, move), playout in product(enumerate(moves), range(_PLAYOUTS)):
            salt, seed = self._seeds()
            for side, game in enumerate((one, other)):
                *_, end = self._future(game, salt, seed, move)
                for fact in (fact for fact in end if isinstance(fact, _Score)):
                    scores[side, number, playout, fact.seat] = fact.points
        if np.ptp(np.delete(scores[0] - scores[1], seat, axis=-1), axis=(0, 1)).any():
            return False
        is_best = scores == scores.max(axis=-1, keepdims=True)
        wins = (is_best[..., seat] / is_best.sum(axis=-1)).mean(axis=-1)
        leads = wins[:, :, None] - wins[:, None]  # of each move over each other, in both positions
        return not ((leads[0] > _CLEAR_LEAD) & (leads[1] < -_CLEAR_LEAD)).any()

    def _seeds(self) -> tuple[int, int]:
        """Return one for the moves of a future, and one for its luck."""
        return self._rng.getrandbits(32), self._rng.getrandbits(32)

    def _future(self, game: Any, salt: int, seed: int, first: str = "") -> Iterator[Facts]:
        """Play on in a copy as a search gets it, and yield what its seat could see there."""
        game, seat = self._searchers_copy(game, seed), game.player
        for time in range(_LONGEST_FUTURE):
            if (scores := scores_of(game, self._rules.seats)) is not None:
                yield frozenset(starmap(_Score, enumerate(map(float, scores))))
                return
            moves = moves_by_text(game)
            yield frozenset((game.player, *moves, *_facts_in(game.observe(seat))))
            # So two copies choose alike wherever they can.
            chosen = min(moves, key=lambda text: checksum(f"{salt} {time} {text}"))
            game.play(moves[first if first and not time else chosen])

    def _searchers_copy(self, game: Any, seed: int) -> Any:
        game = (copier := copier_for(game, seed)).copy(game)
        if self._rules.hides:
            redeal(game, copier.luck)
        return game

    def _explain(self, one: Any, other: Any, secret: str) -> str:
        ours = digests_of(one)
        names, player = differing(ours, digests_of(other)), one.player
        if not self._rules.hides:
            return (
                f"The game says hidden_information = False, but observe({player}) does not show "
                f"{secret}. A search would read it from {quoted(names)}. Show it, or draw luck "
                "only when it is needed, or set hidden_information = True."
            )
        dealt = (digests_of(self._searchers_copy(one, seed)) for seed in range(_SAMPLES[0]))
        redealt = {name for digests in dealt for name in differing(ours, digests)}
        kept = [name for name in names if name not in redealt] or names
        return (
            f"The game's resample({player}) leaves something in {quoted(kept)} as it was, which "
            f"observe({player}) does not show: {secret}. A search would read it. Deal that afresh "
            "too, or show it."
        )


def _facts_in(observation: Any) -> Iterator[Hashable]:
    for path, record in records_in(observation, "", ()):
        yield from ((path, field, text_of(item)) for field, item in record.items())
