"""Walking through an OpenSpiel game, whose luck lists its own outcomes."""

import random
from collections.abc import Iterator
from typing import Any

from sparring.games.adapters.open_spiel import OpenSpielGame
from sparring.games.protocol import GameSpec, Mask
from sparring.games.spaces import Observations
from sparring.games.walker import Look, Walker


def can_be_walked(game: Any) -> bool:
    kind = game.get_type()
    draws_own_luck = kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC
    return kind.provides_information_state_string and not draws_own_luck


class OpenSpielWalker(Walker):
    microseconds = 25.0

    def __init__(self, game: Any, spec: GameSpec) -> None:
        self._game, self._seated, self.spec = game, OpenSpielGame(game), spec

    def _after(self, position: Any, action: int) -> Any:
        return self._game.new_initial_state() if position is None else position.child(action)

    def sample(self, position: Any, action: int, seed: int) -> tuple[float, Any]:
        state, ways = self._after(position, action), 1.0
        rng = random.Random(seed) if state.is_chance_node() else random
        while state.is_chance_node():
            actions, probs = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(rng.choices(actions, probs)[0])
            ways *= len(actions)
        return ways, state

    def outcomes(self, position: Any, action: int) -> Iterator[tuple[float, Any]]:
        if not (state := self._after(position, action)).is_chance_node():
            yield 1.0, state
            return
        for outcome, prob in state.chance_outcomes():
            yield from ((prob * later, end) for later, end in self.outcomes(state, outcome))

    def look(self, position: Any) -> Look:
        if position.is_terminal():
            return Look(returns=position.returns())
        known = position.information_state_string()
        return Look(position.current_player(), known, position.legal_actions())

    def view(self, position: Any) -> tuple[Observations, Mask]:
        seen, mask = self._seated.seen_in(position, position.current_player())
        return tuple(x.take_from(seen).astype(x.dtype)[None] for x in self.spec.leaves), mask
