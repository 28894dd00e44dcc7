"""Players that change the moves of another."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from sparring.games.protocol import Actions, Games, Indices
from sparring.games.spaces import games_own_form
from sparring.learning.exploration import weakened
from sparring.play.players.player import Player
from sparring.runtime.errors import SparringError, brief, error_context
from sparring.storage.archive import State
from sparring.usercode.code import blamed_on

Override = Callable[[Any, Any, int], int | None]
"""From the observation, mask and chosen action, in the game's own terms, to another or None."""


class Wrapper(Player):
    def __init__(self, player: Player) -> None:
        self._player = player

    def begin_episodes(self, streams: Indices) -> None:
        self._player.begin_episodes(streams)

    def note_moves(self, streams: Indices, actions: Actions) -> None:
        self._player.note_moves(streams, actions)

    def state(self) -> State:
        return self._player.state()

    def restore(self, state: State) -> None:
        self._player.restore(state)


class Weakened(Wrapper):
    """Keeps each move with a probability of `strength`, and otherwise plays a random one."""

    def __init__(self, player: Player, strength: float, rng: np.random.Generator) -> None:
        super().__init__(player)
        self._strength, self._rng = strength, rng

    def choose(self, games: Games, which: Indices) -> Actions:
        actions = self._player.choose(games, which)
        actions = weakened(self._rng, actions, games.turn.mask[which], self._strength)
        self.note_moves(games.movers()[which], actions)
        return actions


class Overridden(Wrapper):
    """Gives a user's function the last word on each move, as a safety rule or an adviser."""

    def __init__(self, player: Player, override: Override, counts: list[int] | None = None) -> None:
        """It adds to `counts` how many moves were replaced, and how many there were."""
        super().__init__(player)
        self._override, self._counts = override, counts or [0, 0]

    def choose(self, games: Games, which: Indices) -> Actions:
        chosen = self._player.choose(games, which)
        actions = chosen.copy()
        for row in np.flatnonzero(games.turn.mask[which].any(axis=-1)):
            own = games.spec.own_action(int(chosen[row]))
            if (
                answer := answer_of(self._override, "override", games, which[row], own)
            ) is not None:
                actions[row] = answer
        self._counts[0] += int((actions != chosen).sum())
        self._counts[1] += len(which)
        self.note_moves(games.movers()[which], actions)
        return actions


def answer_of(
    function: Callable[..., Any], role: str, games: Games, game: int, *more: Any
) -> int | None:
    """Ask a user's function for a legal move or None, all in the game's own terms."""
    spec, mask = games.spec, games.turn.mask[game]
    observation = games_own_form(spec.leaves, [leaf[game] for leaf in games.turn.observation])
    with blamed_on(f"The {role}"):
        answer = function(observation, mask.copy(), *more)
    if answer is None:
        return None
    if spec.compound and not spec.compound.in_turn:
        with error_context(lambda: f"This is about {brief(answer)}, which the {role} gave."):
            answer = spec.compound.number_of(answer)
    legal = (mask.nonzero()[0] + spec.first_action).tolist()
    if not isinstance(answer, Integral) or isinstance(answer, bool) or answer not in legal:
        raise SparringError(
            f"The {role} gave {brief(answer)}. It should give None or one of the legal "
            f"actions, which are {brief(legal)}."
        )
    return int(answer) - spec.first_action
