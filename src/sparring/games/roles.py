"""Seats whose observations or actions differ, as one pair of spaces that holds them all.

Each kind of observation is a part of a dict, which is blank but for the seats that have that kind.
Actions count from 0 up to the most that any seat has, and a mask hides the rest.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from sparring.games.protocol import Mask
from sparring.games.spaces import Leaf, games_own_form, read_action_space, read_leaves, read_mask

SEAT = "seat"


class Role(NamedTuple):
    name: str  # of the seat's agent
    part: str  # of the observation
    actions: int
    first_action: int


class Roles:
    def __init__(self, text: str, leaves: Sequence[Leaf]) -> None:
        """`text` is as a `GameSpec` holds it."""
        self.text, self.by_seat = text, [Role(*each) for each in json.loads(text)]
        self.actions = max(role.actions for role in self.by_seat)
        self._blank = games_own_form(leaves, [np.zeros(x.shape, x.dtype) for x in leaves])

    def observation(self, seat: int, own: Any) -> dict[str, Any]:
        return self._blank | {self.by_seat[seat].part: own, SEAT: seat}

    def mask(self, seat: int, own: Any) -> Mask:
        """Widen a seat's mask, which is None if all its actions are legal."""
        mask, actions = np.zeros(self.actions, bool), self.by_seat[seat].actions
        mask[:actions] = True if own is None else read_mask(own, actions)
        return mask


def joined(by_agent: Mapping[Any, tuple[spaces.Space, spaces.Space]]) -> tuple[Roles, spaces.Dict]:
    """Join the agents' observation and action spaces. Return the observation space too."""
    parts: dict[str, spaces.Space] = {}
    roles = []
    for agent, (seen, actions) in by_agent.items():
        alike = (name for name, space in parts.items() if space == seen)
        part = next(alike, f"{agent}_" if agent in (SEAT, "action_mask") else str(agent))
        parts[part] = seen
        roles.append(Role(str(agent), part, *read_action_space(actions)))
    space = spaces.Dict(parts | {SEAT: spaces.Discrete(len(roles))})
    return Roles(json.dumps(roles), read_leaves(space)), space
