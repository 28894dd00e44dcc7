"""The settings of learning from recorded games."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from sparring.learning.schedules import Amount, Schedule
from sparring.schema.settings import AUTO, Settings, path_names

MINARI = "minari:"


class DemonstrationSettings(Settings):
    games: tuple[str, ...] = ()
    """Files, folders or globs from `sparring play --save`, the folders of Minari datasets, or `minari:ID` for one on this machine. `demonstrations=X` is short for it."""  # noqa: E501
    pretraining: int = Field(500, ge=0, le=10**6)
    """Gradient steps of pure imitation before the first move of training."""
    weight: Amount = Schedule(start=0.5, end=0, over=0.5)
    """Weight of imitation beside the method's own loss. It fades, so that the agent can do better than its examples."""  # noqa: E501
    fades_above: float = AUTO
    """The weight fades only while training's recent returns are above this. For one player and the default `weight`, it is the mean return of the examples."""  # noqa: E501
    batch_size: int = Field(128, ge=1, le=2**16)
    """Recorded moves in each gradient step."""

    @field_validator("games", mode="before")
    @classmethod
    def _from_anywhere(cls, given: Any) -> Any:
        return [
            name if name.startswith(MINARI) else str(Path(name).expanduser().resolve())
            for name in path_names(given, "a file, a folder, a glob or minari:ID")
        ]
