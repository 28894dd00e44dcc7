"""The settings of 7 Wonders."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, field_validator

from sparring.games.settings import GameSettings, Information
from sparring.runtime.errors import SparringError

_FEWEST, _MOST = 3, 7


class WondersSettings(GameSettings):
    summary = "7 Wonders, for 3 to 7 players"
    goal = (
        "Build the city that has the most points after three ages. In each turn, all choose a "
        "card at once, and then pass their hands on. Build the card, use it for a stage of your "
        "wonder, or sell it for 3 coins.\n\n"
        "Resources are never used up. What you lack is bought from your two neighbours, for 2 "
        "coins each. Some cards make a later one free.\n\n"
        "After each age you fight both neighbours. More shields win 1, 3 and then 5 points, and "
        "fewer lose 1. Science scores the square of each symbol's count, and 7 for each set of "
        "all three. Every 3 coins are a point."
    )
    can_be_searched = True
    compiled, maker = True, "sparring.games.builtin.wonders.game:Wonders"
    bots: ClassVar[dict[str, str]] = {
        "builder": "Builds something at random whenever it can",
        "rules": "Weighs resources, war, science and points by rules of thumb",
    }

    players: tuple[Annotated[int, Field(ge=_FEWEST, le=_MOST)], ...] = Field(
        (3, 4, 5, 6, 7), min_length=1, max_length=100
    )
    """The table size, or several from which each game draws one."""

    @field_validator("players", mode="before")
    @classmethod
    def _one_size(cls, given: object) -> object:
        return [given] if isinstance(given, int) else given

    def information(self) -> Information:
        return "hidden"

    def seating(self, players: int) -> Self:
        if players < min(self.players):
            raise SparringError(
                f"A table needs at least {min(self.players)} players here, not {players}."
            )
        return self.changed(players=(max(size for size in self.players if size <= players),))
