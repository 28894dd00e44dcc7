"""How hard a user asks a policy to think, by simulations, seconds or a level."""

from typing import Self

from pydantic import Field, model_validator

from sparring.networks.models import Model
from sparring.play.levels import FULL, SearchBudget
from sparring.runtime.errors import SparringError
from sparring.schema.settings import AUTO, Settings
from sparring.search.forest import MAX_SIMULATIONS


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
        if model.memory_units and self.asks_for_search:
            raise SparringError(
                "A policy with memory cannot search, since it does not know what the other seats "
                "remember. Leave out sims and seconds."
            )
        simulations = model.simulations if self.sims is None else self.sims
        full = SearchBudget(seconds=self.seconds) if self.seconds else SearchBudget(simulations)
        return (full if can_search else SearchBudget()).at_level(self.level or FULL)


NO_SEARCH = Effort(sims=0)
