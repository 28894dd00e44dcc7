"""The settings of ViZDoom games."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from sparring.games.adapters.sources import EnvSource
from sparring.games.outside.batch import OutsideGames
from sparring.games.outside.threads import ThreadedGroup
from sparring.games.protocol import Games
from sparring.games.settings import MAX_TIME_LIMIT, GameSettings
from sparring.schema.settings import AUTO, Free


class DoomSettings(GameSettings):
    """What every game in the engine has."""

    screen: Literal["rgb", "gray", "none"] = "rgb"
    """How the agent sees the screen."""
    resolution: str = "160x120"
    """What the engine draws: one of ViZDoom's sizes, of which this is the smallest."""
    crop: tuple[float, ...] = (0, 1)
    """`[top, bottom]` of the rows that are kept, as shares of the height."""
    shrink: int = Field(2, ge=1, le=64)
    """Each square of this side is averaged into one pixel."""
    variables: tuple[str, ...] = AUTO
    """Game variables that the agent sees, such as `HEALTH`. By default, the scenario's own."""
    frame_skip: int = Field(4, ge=1, le=1000)
    """Tics for which each move is held."""
    time_limit: int = Field(AUTO, ge=1, le=MAX_TIME_LIMIT)
    """Moves after which an episode is cut: the scenario's timeout, or else 10,000."""
    threads: Annotated[int, Free] = Field(4, ge=1, le=1024)
    """Engines that may run at the same moment."""
    timeout: Annotated[float, Free] = Field(120.0, gt=0, le=86_400)
    """Seconds to wait for the engines."""

    @field_validator("crop")
    @classmethod
    def _keeps_some_rows(cls, crop: tuple[float, ...]) -> tuple[float, ...]:
        if len(crop) != 2 or not 0 <= crop[0] < crop[1] <= 1:
            raise ValueError("it should be [top, bottom], between 0 and 1, with top the smaller")
        return crop

    @field_validator("variables", mode="before")
    @classmethod
    def _one_variable(cls, given: object) -> object:
        return given.split(",") if isinstance(given, str) else given

    def make(self, count: int, drawing: bool, training: bool) -> Games:
        source = EnvSource(self.id, {}, self.environment, self.time_limit, drawing)
        return OutsideGames(ThreadedGroup(source, count, self.threads, self.timeout))

    def environment(self) -> Any:
        """Make one game, as a Gymnasium environment."""
        return resolve_name(self.maker)(self)


class ScenarioSettings(DoomSettings):
    summary = "A ViZDoom scenario: your own, or one of ViZDoom's such as basic.cfg (doom extra)"
    maker = "sparring.games.builtin.doom.env:ScenarioEnv"

    max_buttons: int = Field(1, ge=1, le=64)
    """A move presses up to this many of the scenario's buttons, or none."""

    def located(self, folder: Path) -> Self:
        path = folder / Path(self.id).expanduser()
        is_of_vizdoom = Path(self.id).name == self.id and not path.exists()
        return self if is_of_vizdoom else self.changed(id=str(path.resolve()))


class CRLMazeSettings(DoomSettings):
    summary = "Gather good objects in a ViZDoom maze whose look changes (doom extra)"
    maker = "sparring.games.builtin.doom.env:MazeEnv"

    scenario: Literal["light", "texture", "object", "all"] = "all"
    """What differs between the three maps."""
    map: int = Field(1, ge=1, le=3)
    """Which of them to play."""
