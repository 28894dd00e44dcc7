"""Walking through a plain game. Its luck is listed by playing each move with every script."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import inf, prod
from typing import Any

from sparring.games.adapters.copying import Luck
from sparring.games.plain import costs
from sparring.games.plain.copies import copier_for
from sparring.games.plain.encoding import NO_MOVES, Encoding
from sparring.games.plain.rules import Rules, mover_of, moves_of, rewards_for, scores_of
from sparring.games.plain.simulator import Position
from sparring.games.plain.values import text_of
from sparring.games.protocol import GameSpec, Mask
from sparring.games.spaces import Observations
from sparring.games.walker import Look, UnlistedLuckError, Walker

_MICROSECONDS_BESIDE = 60


class _ScriptedLuck(Luck):
    """Each choice among some things follows the script, and past its end takes the first.

    With no script it is random. `was_drawn` tells only of other draws, such as `random()`.
    """

    def follow(self, script: list[int] | None) -> None:
        self.script, self.sizes, self.probability = script, list[int](), 1.0

    def _pick(self, count: int, weights: Sequence[float] | None = None) -> int:
        self.sizes.append(count)
        if self.script is None:
            was_drawn = self.was_drawn
            pick = super().choices(range(count), weights)[0] if weights else self._any_below(count)
            self.was_drawn = was_drawn
            return pick
        if len(self.script) < len(self.sizes):
            self.script.append(0)
        pick = self.script[len(self.sizes) - 1]
        self.probability *= weights[pick] / sum(weights) if weights else 1 / count
        return pick

    def _any_below(self, count: int) -> int:
        return self.getrandbits(count.bit_length() + 32) % count

    def _randbelow(self, n: int) -> int:
        return self._pick(n)

    def choices(
        self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1
    ) -> list[Any]:
        if weights is not None:
            cum_weights = list(accumulate(weights))
        weights = cum_weights and [high - low for low, high in pairwise([0, *cum_weights])]
        return [population[self._pick(len(population), weights)] for _ in range(k)]


class PlainWalker(Walker):
    def __init__(self, rules: Rules, encoding: Encoding, spec: GameSpec, pays_the_win: bool):
        self._rules, self._encoding, self.spec = rules, encoding, spec
        self._pays_the_win, self._luck = pays_the_win, _ScriptedLuck(0)
        opening = costs.opening_positions(rules)
        self._copier = copier_for(opening[0], 0, self._luck)
        own = costs.rules_microseconds(opening) + costs.copy_microseconds(opening[-1])
        self.microseconds = own + _MICROSECONDS_BESIDE

    def _after(self, position: Position | None, action: int, script: list[int] | None) -> Position:
        self._luck.follow(script)
        number = self._encoding.moves.number
        if position is None:
            game = self._rules.game_with(self._luck)
        else:
            game, legal = self._copier.copy_again(position[0]), position[1]
            game.play((legal if legal.are_constant else number(moves_of(game)))[action])
        return game, number(moves_of(game)) if game.scores() is None else NO_MOVES

    def sample(self, position: Any, action: int, seed: int) -> tuple[float, Any]:
        self._luck.seed(seed)
        reached = self._after(position, action, None)
        return inf if self._copier.was_drawn_from() else prod(map(float, self._luck.sizes)), reached

    def outcomes(self, position: Any, action: int) -> Iterator[tuple[float, Any]]:
        script: list[int] = []
        while True:
            reached = self._after(position, action, script)
            if self._copier.was_drawn_from():
                raise UnlistedLuckError
            sizes, probability = self._luck.sizes, self._luck.probability
            if probability:
                yield probability, reached
            while script and script[-1] + 1 == sizes[len(script) - 1]:
                script.pop()
            if not script:
                return
            script[-1] += 1

    def look(self, position: Position) -> Look:
        game, legal = position
        if (scores := scores_of(game, self.spec.seats)) is not None:
            return Look(returns=rewards_for(scores, self._pays_the_win))
        player, actions = mover_of(game, self.spec.seats), sorted(legal)
        return Look(player, (text_of(game.observe(player)), *actions), actions)

    def view(self, position: Position) -> tuple[Observations, Mask]:
        game, legal = position
        seen, mask = self._encoding.alone(game.observe(game.player), game.player, legal)
        return seen, mask[0]
