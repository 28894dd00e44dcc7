"""The settings of a run."""

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, field_validator
from pydantic.fields import FieldInfo

from sparring.config import tasks
from sparring.config.budget import MAX_STEPS, Budget
from sparring.config.continual import ContinualSettings
from sparring.config.evaluation import EvalSettings
from sparring.config.league import LeagueSettings
from sparring.config.logging import CheckpointSettings, LogSettings
from sparring.games.settings import GameSettings
from sparring.methods.registry import METHODS
from sparring.methods.settings import AgentSettings
from sparring.methods.terms.demonstration_settings import DemonstrationSettings
from sparring.methods.terms.teacher_settings import TeacherSettings
from sparring.runtime.seeds import MAX_SEED
from sparring.schema.settings import AUTO, Free, Settings
from sparring.usercode.code import Code, CodeSetting

MAX_EPISODES, MAX_MINUTES = 10**9, 10**6
_SAVING_SHARE = 0.01  # of `minutes`
CODE_KEYS = (
    "agent.network.code",
    "agent.extra_loss",
    "teacher.network",
    "teacher.function",
    "override",
)
"""The settings, beside `game.id`, that may name the user's code."""


class RunSettings(Settings):
    steps: int = Field(AUTO, ge=1, le=MAX_STEPS)
    """Moves played over all games, rounded up to a whole step of the batch."""
    horizon: int = Field(AUTO, ge=1, le=MAX_STEPS)
    """The steps that schedules span. It follows `steps`, also when a run is extended. Where only time limits the steps, it is an estimate of them, for choosing sizes."""  # noqa: E501
    episodes: int = Field(0, ge=0, le=MAX_EPISODES)
    """Training episodes after which the run ends, unless `steps` ends it first. 0 sets no limit."""
    episode_horizon: int = Field(AUTO, ge=1, le=MAX_EPISODES)
    """The episodes that schedules span. They follow whichever horizon is nearest."""
    minutes: float = Field(0.0, ge=0, le=MAX_MINUTES)
    """Minutes on the clock after which the run has ended, [with everything included](runs.md#budgets). 0 sets no limit."""  # noqa: E501
    minute_horizon: float = Field(AUTO, gt=0, le=MAX_MINUTES)
    """The minutes that schedules span."""
    work: float = Field(AUTO, ge=0, le=60 * MAX_MINUTES)
    """Estimated seconds of training after which the run ends. They are counted, so the run repeats exactly. A method may choose it if no budget is given. 0 sets no limit."""  # noqa: E501
    work_horizon: float = Field(AUTO, gt=0, le=60 * MAX_MINUTES)
    """The `work` that schedules span."""
    cut_aimless: float = Field(AUTO, ge=0, le=1000)
    """A game among rivals is [cut as a draw](runs.md#aimless-games) at this many times the length of recent ones. It is 3 for methods that learn by self-play. 0 cuts none."""  # noqa: E501
    seed: int = Field(0, ge=0, le=MAX_SEED)
    """The source of all randomness."""
    parallel_games: int = Field(AUTO, ge=1, le=16_384)
    """Games played side by side."""
    threads: int = Field(AUTO, ge=1, le=1024)
    """Threads for learning. The count changes the last bits of results, so a resume keeps it."""
    device: Literal["cpu", "gpu"] = "cpu"
    """Where the networks compute. Games always run on the CPU. `gpu` needs the `cuda` extra."""
    processes: int = Field(1, ge=1, le=1024)
    """Processes that share the games, the replay and each batch, and average their gradients."""
    start_from: str = ""
    """A policy file to take weights from, or a run folder to take all its networks from."""
    override: CodeSetting = ""
    """`FILE.py:NAME` of a function that may replace the agent's moves in training."""

    game: GameSettings
    agent: AgentSettings
    teacher: TeacherSettings = TeacherSettings()
    demonstrations: DemonstrationSettings = DemonstrationSettings()
    continual: ContinualSettings = ContinualSettings()
    league: LeagueSettings = LeagueSettings()
    eval: EvalSettings = EvalSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    log: LogSettings = LogSettings()

    _task_games: tuple[GameSettings, ...] = PrivateAttr(())

    @field_validator("cut_aimless")
    @classmethod
    def _can_grow(cls, factor: float) -> float:
        if 0 < factor < 2:
            raise ValueError("it should be 0, or at least 2, or it would cut games of usual length")
        return factor

    @classmethod
    def declared(cls, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
        yield from super().declared(prefix)
        for method in METHODS.values():
            yield from method.settings.declared(f"{prefix}agent.")

    @property
    def games(self) -> tuple[GameSettings, ...]:
        """Each task's game, or else the run's one game."""
        return self._task_games or (self.game,)

    @property
    def budget(self) -> Budget:
        closing = (self.eval.share or 0) * self.eval.closing_part(bool(self.continual.tasks))
        limits = {name: getattr(self, name) for name in Budget._fields if name != "closing"}
        return Budget(**limits, closing=closing + _SAVING_SHARE)

    @property
    def counts_work(self) -> bool:
        """Whether a budget or the size of its evaluations depends on its estimated work."""
        return bool(self.work_horizon or (self.eval.share and not self.minutes))

    def with_task_games(self, games: Iterable[GameSettings]) -> Self:
        settings = self.changed()
        settings._task_games = tuple(games)
        return settings

    def with_game(self, game: GameSettings) -> Self:
        """Return a copy with more of its game's settings chosen, which the tasks then share."""
        games = (tasks.as_cooperative_as(game, own) for own in self._task_games)
        return self.changed(game=game).with_task_games(games)

    def encoded_as(self, encoding: str) -> Self:
        """Return a copy in which every plain game has this encoding."""
        games = (game.encoded_as(encoding) for game in self._task_games)
        return self.changed(game=self.game.encoded_as(encoding)).with_task_games(games)

    def override_function(self) -> Callable[..., Any] | None:
        return Code.of(self.override).load("override", "override") if self.override else None

    def code(self) -> dict[str, Code]:
        """Return the user's code that these settings name, by key."""
        named = {key: attrgetter(key)(self) for key in CODE_KEYS}
        return {key: Code.of(code) for key, code in named.items() if code}

    def free_keys(self) -> set[str]:
        declared: list[Any] = [*self.declared(), *self.game.declared("game.")]
        return {key for key, field in declared if Free in field.metadata}

    def incidental_keys(self) -> set[str]:
        """Return the free keys that change no score either, so that they tell no runs apart."""
        return {key for key in self.free_keys() if not key.startswith("eval.")}
