"""Ratings from played games, by the Plackett-Luce model of Weng and Lin (2011)."""

from collections.abc import Sequence
from math import isnan
from typing import Any

from openskill.models import PlackettLuce

from sparring.storage.archive import State

Result = Sequence[float]
"""A seat's share of the win, its score, and any other figures."""


def standing(result: Result) -> tuple[float, ...]:
    """Return what ranks a seat: the win, and then the score. One not reported counts as 0."""
    return tuple(0.0 if isnan(figure) else figure for figure in result[:2])


class Ratings:
    """Everybody starts at 25."""

    def __init__(self, players_change: bool) -> None:
        self._model = PlackettLuce() if players_change else PlackettLuce(tau=0)
        self._ratings: dict[int, Any] = {}

    def __getitem__(self, player: int) -> float:
        return float(self._of(player).mu)

    def add_game(self, players: Sequence[int], results: Sequence[Result]) -> None:
        """Take in a game's result. A player who has several seats counts with the last of them.

        A game that has no winner or loser, as a cooperative one, rates nobody.
        """
        outcome = dict(zip(players, map(standing, results), strict=True))
        if len(outcome) > 1 and not all(isnan(result[0]) for result in results):
            ranks: Any = [sum(x > own for x in outcome.values()) for own in outcome.values()]
            rated = self._model.rate([[self._of(player)] for player in outcome], ranks=ranks)
            self._ratings |= {player: team[0] for player, team in zip(outcome, rated, strict=True)}

    def copy(self, player: int, heir: int) -> None:
        self._ratings[heir] = self._model.rating(self._of(player).mu, self._of(player).sigma)

    def state(self) -> State:
        return {str(player): [r.mu, r.sigma] for player, r in self._ratings.items()}

    def restore(self, state: State) -> None:
        self._ratings = {int(player): self._model.rating(*r) for player, r in state.items()}

    def _of(self, player: int) -> Any:
        return self._ratings.get(player) or self._model.rating()
