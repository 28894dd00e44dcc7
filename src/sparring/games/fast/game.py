"""A user's compiled game, as its author describes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gymnasium import spaces

from sparring.games.protocol import Picture


@dataclass(frozen=True, kw_only=True)
class Game:
    """A few plain functions over one game's record. Numba compiles them, as for a built-in game."""

    state: Mapping[str, Any]
    """The record's fields: each a NumPy type, or a `(type, shape)` pair."""
    observation_space: spaces.Box
    actions: int
    reset: Callable[..., None]
    """`reset(rules, game)` sets up an episode. The record starts as zeros."""
    step: Callable[..., int]
    """`step(rules, game, action, reward)` plays a move, and returns the game's status."""
    observe: Callable[..., None]
    """`observe(rules, game, seat, observation, mask)`. They start as zeros, and all legal."""
    rules: tuple[Any, ...] = ()
    """What all the games share and none changes: a `NamedTuple` of numbers and arrays."""
    time_limit: int = 10_000
    seats: int = 1
    hidden_information: bool | None = None
    """Whether the record holds anything that a seat may not know. Search needs it to be False."""
    reward_components: tuple[str, ...] = ("reward",)
    figures: tuple[str, ...] = ()
    report: Callable[..., None] | None = None
    """`report(rules, game, seat, figures)` writes the figures of an episode that has ended."""
    draw: Callable[[Any, Any], Picture] | None = None
    """`draw(rules, game)` gives an RGB array. It is not compiled."""
    describe: Callable[[Any, Any, int], str] | None = None
    """`describe(rules, game, seat)` gives the text for `sparring play`. It is not compiled."""
    move_names: tuple[str, ...] = ()
    """What a person is shown of each action, in place of its number."""
    frames_per_second: float = 10
