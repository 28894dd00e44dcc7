"""The settings of a run."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from sparring.agents.dqn_settings import DQNSettings
from sparring.base.seeds import MAX_SEED
from sparring.base.settings import AUTO, Free, Settings, Table
from sparring.games.catalog import game_settings, game_table
from sparring.games.settings import GameSettings

MAX_STEPS = 10**12
AGENTS = {"dqn": DQNSettings}


class EvalSettings(Settings):
    every: int = Field(AUTO, ge=1)
    """Steps between evaluations. One more is made at the end."""
    episodes: int = Field(AUTO, ge=1, le=100_000)
    """Episodes in each, always on the same seeds, which training never uses."""
    metric: str = "return"
    """What picks the best policy: `return`, `length`, or a figure of the game, such as `win`."""


class CheckpointSettings(Settings):
    seconds: Annotated[float, Free] = Field(60.0, ge=0)
    """Time between checkpoints. A run also saves when it starts, ends or is stopped."""
    keep: Annotated[int, Free] = Field(2, ge=1)
    """How many of the latest checkpoints stay."""


class LogSettings(Settings):
    every: Annotated[int, Free] = Field(AUTO, ge=1)
    """Steps between lines of `metrics.jsonl`."""
    tensorboard: Annotated[bool, Free] = True
    """Write the same figures to `tensorboard/`."""
    histograms: Annotated[bool, Free] = False
    """Add histograms of each layer's weights and gradients to TensorBoard."""


class RunSettings(Settings):
    steps: int = Field(AUTO, ge=1, le=MAX_STEPS)
    """Moves played over all games, rounded up to a whole step of the batch."""
    horizon: int = Field(AUTO, ge=1, le=MAX_STEPS)
    """The steps that schedules span: `steps` when the run began, however it is extended."""
    seed: int = Field(0, ge=0, le=MAX_SEED)
    """The source of all randomness."""
    parallel_games: int = Field(AUTO, ge=1, le=16_384)
    """Games played side by side."""
    threads: int = Field(AUTO, ge=1, le=1024)
    """Threads for learning. The count changes the last bits of results, so a resume keeps it."""
    start_from: str = ""
    """A policy file to take weights from, or a run folder to take all its networks from."""

    game: GameSettings
    agent: DQNSettings = DQNSettings()
    eval: EvalSettings = EvalSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    log: LogSettings = LogSettings()

    @classmethod
    def from_table(cls, table: Table) -> Self:
        if "game" not in table:  # perhaps misspelt: say so before saying that there is no game
            cls.parse(table | {"game": game_settings({"id": "pacman"})})
        settings = cls.parse(table | {"game": game_settings(game_table(table.get("game")))})
        if not settings.start_from:
            return settings
        return settings.changed(start_from=str(Path(settings.start_from).expanduser().resolve()))

    def free_keys(self) -> set[str]:
        declared: list[Any] = [*self.declared(), *self.game.declared("game.")]
        return {key for key, field in declared if Free in field.metadata}
