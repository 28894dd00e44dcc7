"""The ten levels: how much a player thinks at each, and how roughly it judges its moves.

Going down from full strength, a player first searches less. Then it blurs its opinion of each move
by a bounded amount, so it mixes up moves that are close, and never plays one that is far behind.
"""

from typing import NamedTuple

FULL = 10
_SEARCHING_LEVELS, _THOUGHT_A_LEVEL = 3, 3.5  # each thinks this many times longer than the last
_FEWEST_SIMULATIONS, _FEWEST_PLAYOUTS = 4, 10
_WIDEST_BLUR, _LEAST_BLUR, _BLUR_BEND = 24.0, 1.0, 1.6  # in logits


class Thought(NamedTuple):
    """What a policy does for a move. With no `simulations` or `seconds`, it does not search."""

    simulations: int = 0
    seconds: float | None = None
    blur: float = 0.0  # each move's logit is raised by a random amount up to this

    @property
    def searches(self) -> bool:
        return bool(self.simulations or self.seconds)

    def at_level(self, level: int) -> "Thought":
        """Return what is left of this full strength at a level."""
        if level == FULL:
            return self
        bare = FULL - _SEARCHING_LEVELS * self.searches  # the level of its network alone
        if level <= bare:
            weakness = ((bare - level) / (bare - 1)) ** _BLUR_BEND
            return Thought(blur=_LEAST_BLUR + (_WIDEST_BLUR - _LEAST_BLUR) * weakness)
        share = _THOUGHT_A_LEVEL ** (level - FULL)
        fewer = min(max(round(self.simulations * share), _FEWEST_SIMULATIONS), self.simulations)
        return Thought(fewer, self.seconds and self.seconds * share, _LEAST_BLUR)


def playouts_at(level: int, full: int) -> int:
    """Return the simulations of `mcts` at a level. Each level has a fixed multiple of the last."""
    return round(_FEWEST_PLAYOUTS * (full / _FEWEST_PLAYOUTS) ** ((level - 1) / (FULL - 1)))
