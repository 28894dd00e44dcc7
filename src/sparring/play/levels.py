"""How hard a player thinks: by simulations, by seconds, or at one of ten levels.

At each level down, a player searches less and blurs its opinion of the moves more. The blur is
bounded, so it mixes up moves that are close, and never plays one that is far behind.
"""

from typing import NamedTuple, Self

from pydantic import Field, model_validator

from sparring.networks.models import Model, is_solved, sharpening_of
from sparring.runtime.errors import SparringError
from sparring.schema.settings import AUTO, Settings
from sparring.search.forest import MAX_SIMULATIONS

FULL = 10
_FIRST_TO_SEARCH, _THOUGHT_A_LEVEL = 3, 1.75  # each thinks this many times longer than the last
_FEWEST_SIMULATIONS, _FEWEST_PLAYOUTS = 4, 10
_BLURS = (30, 25, 21, 17, 14, 11, 8.5, 6, 3.5, 0)  # in logits, from level 1
_BLUR_BESIDE_SEARCH = 0.7  # a searcher loses strength in both ways, and so needs less of this one


class SearchBudget(NamedTuple):
    """What a policy does for a move. With no `simulations` or `seconds`, it does not search."""

    simulations: int = 0
    seconds: float | None = None
    blur: float = 0.0  # each move's logit is raised by a random amount up to this

    @property
    def searches(self) -> bool:
        return bool(self.simulations or self.seconds)

    def at_level(self, level: int) -> "SearchBudget":
        """Return what is left of this full strength at a level."""
        blur = _BLURS[level - 1] * (_BLUR_BESIDE_SEARCH if self.searches else 1)
        if level < _FIRST_TO_SEARCH:
            return SearchBudget(blur=blur)
        share = _THOUGHT_A_LEVEL ** (level - FULL)
        fewer = min(max(round(self.simulations * share), _FEWEST_SIMULATIONS), self.simulations)
        return SearchBudget(fewer, self.seconds and self.seconds * share, blur)


def playouts_at(level: int, full: int) -> int:
    """Return the simulations of `mcts` at a level. Each level has a fixed multiple of the last."""
    return round(_FEWEST_PLAYOUTS * (full / _FEWEST_PLAYOUTS) ** ((level - 1) / (FULL - 1)))


class Effort(Settings):
    """The search at full strength, by default the policy's own, and the level to play at."""

    sims: int = Field(AUTO, ge=0, le=MAX_SIMULATIONS)
    seconds: float = Field(AUTO, gt=0, le=3600)
    level: int = Field(AUTO, ge=1, le=FULL)
    seed: int = Field(AUTO, ge=0)

    @model_validator(mode="after")
    def _is_one_measure(self) -> Self:
        if self.sims is not None and self.seconds:
            raise ValueError("A search is given sims or seconds, and not both")
        return self

    @property
    def asks_for_search(self) -> bool:
        return bool(self.sims or self.seconds)

    def budget(self, model: Model, can_search: bool = True) -> SearchBudget:
        if is_solved(model):
            return SearchBudget().at_level(self.level or FULL)
        if model.memory_units and self.asks_for_search:
            raise SparringError(
                "A policy with memory cannot search, since it does not know what the other seats "
                "remember. Leave out sims and seconds."
            )
        own = 0 if model.memory_units else model.simulations
        simulations = own if self.sims is None else self.sims
        full = SearchBudget(seconds=self.seconds) if self.seconds else SearchBudget(simulations)
        budget = (full if can_search else SearchBudget()).at_level(self.level or FULL)
        return budget._replace(blur=budget.blur * sharpening_of(model))


NO_SEARCH = Effort(sims=0)
