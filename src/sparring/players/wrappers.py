"""A user's function that has the last word on an agent's moves: a safety rule, or an adviser."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from sparring.base.code import blamed_on
from sparring.base.errors import SparringError, brief
from sparring.games.protocol import Actions, Games
from sparring.games.spaces import games_own_form

Override = Callable[[Any, Any, int], int | None]
"""From the observation, mask and chosen action, in the game's own terms, to another or None."""


def overridden(override: Override, games: Games, actions: Actions) -> Actions:
    spec, turn, actions = games.spec, games.turn, actions.copy()
    for game in np.flatnonzero(turn.mask.any(axis=-1)):
        observation = games_own_form(spec.leaves, [leaf[game] for leaf in turn.observation])
        mask, chosen = turn.mask[game], int(actions[game]) + spec.first_action
        with blamed_on("The override"):
            answer = override(observation, mask.copy(), chosen)
        if answer is None:
            continue
        legal = (mask.nonzero()[0] + spec.first_action).tolist()
        if not isinstance(answer, Integral) or isinstance(answer, bool) or answer not in legal:
            raise SparringError(
                f"The override gave {brief(answer)}. It should give None or one of the legal "
                f"actions, which are {brief(legal)}."
            )
        actions[game] = answer - spec.first_action
    return actions
