"""The settings of a run."""

from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from sparring.agents.dqn_settings import DQNSettings
from sparring.agents.teacher_settings import TeacherSettings
from sparring.base.code import Code, names_a_file
from sparring.base.errors import SparringError, situated
from sparring.base.seeds import MAX_SEED
from sparring.base.settings import AUTO, Free, PlainTable, Settings, Table
from sparring.games.catalog import game_settings, game_table
from sparring.games.protocol import Games
from sparring.games.settings import GameSettings

MAX_STEPS = 10**12
AGENTS = {"dqn": DQNSettings}
CODE_KEYS = ("agent.network.code", "agent.extra_loss", "teacher.network")
"""The settings, beside `game.id`, that may name the user's code."""


class EvalSettings(Settings):
    every: int = Field(AUTO, ge=1)
    """Steps between evaluations. One more is made at the end."""
    episodes: int = Field(AUTO, ge=1, le=100_000)
    """Episodes in each, always on the same seeds, which training never uses."""
    metric: str = "return"
    """What picks the best policy: `return`, `length`, or a figure of the game, such as `win`."""
    game: PlainTable = Field(default_factory=dict)
    """Game settings that differ in evaluation, as in `eval.game.size=64`."""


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
    curve: Annotated[bool, Free] = True
    """Keep `curve.png`, the learning curve, up to date."""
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
    teacher: TeacherSettings = TeacherSettings()
    eval: EvalSettings = EvalSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    log: LogSettings = LogSettings()

    @classmethod
    def from_table(cls, table: Table) -> Self:
        if "game" not in table:  # perhaps misspelt: say so before saying that there is no game
            cls.parse(table | {"game": game_settings({"id": "pacman"})})
        settings = cls.parse(table | {"game": game_settings(game_table(table.get("game")))})
        settings.eval_game()  # to refuse a mistake in it now
        if not settings.start_from:
            return settings
        return settings.changed(start_from=str(Path(settings.start_from).expanduser().resolve()))

    def eval_game(self) -> GameSettings:
        with situated(lambda: "This is about the setting eval.game."):
            if "id" in self.eval.game:
                raise SparringError("Evaluation plays the run's own game, so its id stays.")
            return self.game.varied(self.eval.game)

    def open_eval_games(self) -> Games:
        return self.eval_game().open(min(self.eval.episodes, max(self.parallel_games, 32)))

    def code(self) -> dict[str, Code]:
        """The user's code that these settings name, by key."""
        named = {key: attrgetter(key)(self) for key in CODE_KEYS}
        return {key: Code.of(code) for key, code in named.items() if code}

    def free_keys(self) -> set[str]:
        declared: list[Any] = [*self.declared(), *self.game.declared("game.")]
        return {key for key, field in declared if Free in field.metadata}


def with_short_forms_spelt_out(table: Mapping[str, Any], place: str = "") -> Table:
    """`teacher=X` as `teacher.policies=X` and the like, in a table with nested or dotted keys."""
    spelt: Table = {}
    for key, value in table.items():
        path = f"{place}{key}".removeprefix("teacher.run.")
        if isinstance(value, Mapping):
            value = with_short_forms_spelt_out(value, f"{place}{key}.")
        elif path == "teacher":
            value = {"policies": value}
        elif path == "agent.network" and (callable(value) or names_a_file(str(value))):
            value = {"code": value}
        spelt[key] = value
    return spelt
