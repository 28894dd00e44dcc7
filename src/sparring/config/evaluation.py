"""The settings of evaluation during training."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from sparring.games.settings import GameSettings
from sparring.runtime.errors import SparringError, error_context
from sparring.schema.settings import AUTO, Free, OneOrMore, PlainDict, Settings
from sparring.usercode.code import CALLABLE, located, names_a_file

RATING = "rating"
USUAL_SHARE = 0.1  # where evaluation is limited
_CLOSING_WITH_MATCH, _CLOSING_WITHOUT = 0.6, 0.15


class EvalSettings(Settings):
    every: Annotated[int, Free] = Field(AUTO, ge=1)
    """Steps between evaluations. One more is made at the end. With a budget of time, by default there are 10 over that time."""  # noqa: E501
    every_episodes: Annotated[int, Free] = Field(AUTO, ge=1)
    """Training episodes between evaluations. Chosen only for a run with a budget of `episodes`."""
    episodes: Annotated[int, Free] = Field(AUTO, ge=1, le=100_000)
    """Episodes in each, always on the same seeds, which training never uses."""
    share: float = Field(AUTO, ge=0, le=0.5)
    """The most of a run's time that evaluation takes: it plays fewer episodes, searches less or is skipped [to fit](runs.md#the-cost-of-evaluation). 0 sets no limit."""  # noqa: E501
    metric: Annotated[str, Free] = AUTO
    """What picks the best policy: `return`, `length`, a game's figure, or among rivals `rating`."""
    keep: Annotated[Literal["best", "latest"], Free] = AUTO
    """Which evaluation's policy counts as the best. It is `best`, but for methods that learn by self-play among rivals, unless you name a metric or an opponent."""  # noqa: E501
    against: Annotated[tuple[str, ...], OneOrMore, Free] = Field(AUTO, min_length=1, max_length=64)
    """Who fills the other seats, where a game has several: bots, `random`, `self` or policies. By default it is the bot that is the `teacher`, if there is one."""  # noqa: E501
    sample: Annotated[bool, Free] = False
    """The policy draws its moves from its distribution instead of taking the best. One that mixes always does."""  # noqa: E501
    simulations: Annotated[int, Free] = Field(AUTO, ge=0, le=100_000)
    """The policy searches with this many. By default, only `alphazero` does, as in its training."""
    game: Annotated[PlainDict, Free] = Field(default_factory=dict)
    """Game settings that differ in evaluation, as in `eval.game.size=64`."""
    override: Annotated[bool, Free] = False
    """Keep the `override` in force in evaluation, as a safety rule needs."""

    @field_validator("against")
    @classmethod
    def _found_from_anywhere(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        """Make the paths absolute, since a resume reads them again, perhaps in another folder."""
        return tuple(map(_located_if_saved, names))

    @property
    def played_metric(self) -> str:
        """The metric as episodes report it. A rating rests on wins."""
        return "win" if self.metric == RATING else self.metric

    @property
    def opponents_in_words(self) -> str:
        """The names of `against`, with each function's own name in place of its whole id."""
        return " and ".join(map(_short_name, self.against))

    def closing_part(self, has_tasks: bool) -> float:
        """Return how much of `share` is kept for the end, where a verdict may need a match."""
        return _CLOSING_WITH_MATCH if self.against and not has_tasks else _CLOSING_WITHOUT

    def version_of(self, game: GameSettings) -> GameSettings:
        """Return the game as evaluation plays it."""
        with error_context(lambda: "This is about the setting eval.game."):
            if "id" in self.game:
                raise SparringError("eval.game may change the game's settings, but not its id.")
            return game.varied(self.game)


def _short_name(player: str) -> str:
    is_code = names_a_file(player) or player.startswith(CALLABLE)
    return player.rpartition(":")[2] if is_code else player


def _located_if_saved(player: str) -> str:
    if names_a_file(player):
        return located(player)
    # A bare word is left alone, as a folder may chance to have the name of a bot.
    path = Path(player).expanduser()
    is_saved = path.parent != Path() or path.suffix == ".safetensors"
    return str(path.resolve()) if is_saved else player
