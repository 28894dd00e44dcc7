"""One seat of a policy, in a game whose seats have different spaces."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Float32
from numpy.typing import ArrayLike

from sparring.games.roles import Roles
from sparring.games.spaces import MASK_KEY
from sparring.runtime.errors import SparringError, brief


class SeatPolicy:
    """It has the methods of a `Policy` that take an observation, in that seat's own spaces."""

    def __init__(self, policy: Any, seat: int | str) -> None:
        """`policy` is a `Policy` that nobody else plays with."""
        self._policy, self._roles = policy, Roles(policy.spec.roles, policy.spec.leaves)
        names = [role.name for role in self._roles.by_seat]
        if seat not in (*names, *range(len(names))):
            raise SparringError(f"seat = {brief(seat)}: the seats are {', '.join(names)}.")
        self._seat = names.index(seat) if isinstance(seat, str) else int(seat)
        self._role, self.reset = self._roles.by_seat[self._seat], policy.reset

    def act(self, observation: Any, mask: ArrayLike | None = None, **options: Any) -> int:
        return (
            self._policy.act(*self._widened(observation, mask), **options) + self._role.first_action
        )

    def values(self, observation: Any) -> Float32[np.ndarray, " actions"]:
        return self._policy.values(self._widened(observation, None)[0])[: self._role.actions]

    def probabilities(
        self, observation: Any, mask: ArrayLike | None = None
    ) -> Float32[np.ndarray, " actions"]:
        return self._policy.probabilities(*self._widened(observation, mask))[: self._role.actions]

    def state_value(self, observation: Any, mask: ArrayLike | None = None) -> float:
        return self._policy.state_value(*self._widened(observation, mask))

    def _widened(self, observation: Any, mask: ArrayLike | None) -> tuple[Any, Any]:
        if mask is None and isinstance(observation, Mapping):
            mask = observation.get(MASK_KEY)
        return self._roles.observation(self._seat, observation), self._roles.mask(self._seat, mask)
