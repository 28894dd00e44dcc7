"""The settings of a run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, field_validator
from pydantic.fields import FieldInfo

from sparring.config import tasks
from sparring.config.budget import MAX_STEPS, Budget
from sparring.config.continual import ContinualSettings
from sparring.config.evaluation import EvalSettings
from sparring.config.league import LeagueSettings
from sparring.config.logging import CheckpointSettings, LogSettings
from sparring.games.catalog import game_settings, game_table
from sparring.games.settings import GameSettings
from sparring.methods.registry import DEFAULT_METHOD, METHODS
from sparring.methods.settings import AgentSettings
from sparring.methods.terms.demonstration_settings import DemonstrationSettings
from sparring.methods.terms.teacher_settings import TeacherSettings
from sparring.runtime.errors import SparringError, brief
from sparring.runtime.seeds import MAX_SEED
from sparring.schema.peer_names import translation
from sparring.schema.settings import AUTO, Free, RawSettings, Settings
from sparring.usercode.code import Code, CodeSetting, names_a_file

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
    """The same for `episodes`. Schedules follow the horizon that it is nearer to."""
    minutes: float = Field(0.0, ge=0, le=MAX_MINUTES)
    """Minutes on the clock after which the run has ended, [with everything included](runs.md#budgets). 0 sets no limit."""  # noqa: E501
    minute_horizon: float = Field(AUTO, gt=0, le=MAX_MINUTES)
    """The same for `minutes`."""
    work: float = Field(AUTO, ge=0, le=60 * MAX_MINUTES)
    """Estimated seconds of training after which the run ends. They are counted, so the run repeats exactly. A method may choose it if no budget is given. 0 sets no limit."""  # noqa: E501
    work_horizon: float = Field(AUTO, gt=0, le=60 * MAX_MINUTES)
    """The same for `work`."""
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
    def from_table(cls, table: RawSettings) -> Self:
        table = tasks.with_game_named(table) | {"agent": _agent_settings(table.get("agent", {}))}
        if "game" not in table:  # perhaps misspelt: say so before saying that there is no game
            cls.parse(table | {"game": game_settings({"id": "pacman"})})
        game, listed = game_settings(game_table(table.get("game"))), tasks.listed_tasks(table)
        task_games = tuple(tasks.game_of(task, n, game) for n, task in enumerate(listed, 1))
        if listed:
            pairs = zip(listed, task_games, strict=True)
            held = [task | {"game": _as_held(task["game"], own)} for task, own in pairs]
            table["continual"] = {**table["continual"], "tasks": held}
        settings = cls.parse(table | {"game": game})
        settings._task_games = task_games
        changes = _as_held(settings.eval.game, settings.eval.version_of(settings.games[0]))
        # A teacher that is a callable is stored by its name alone, which would not find it again.
        bot, against = settings.teacher.function, settings.eval.against
        against = against and tuple(bot if name == bot else name for name in against)
        settings = settings.changed(eval=settings.eval.changed(game=changes, against=against))
        if not settings.start_from:
            return settings
        return settings.changed(start_from=str(Path(settings.start_from).expanduser().resolve()))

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

    def with_game(self, game: GameSettings) -> Self:
        """Return a copy with more of its game's settings chosen, which the tasks then share."""
        settings = self.changed(game=game)
        settings._task_games = tuple(tasks.as_cooperative_as(game, own) for own in self._task_games)
        return settings

    def encoded_as(self, encoding: str) -> Self:
        """Return a copy in which every plain game has this encoding."""
        settings = self.changed(game=self.game.encoded_as(encoding))
        settings._task_games = tuple(game.encoded_as(encoding) for game in self._task_games)
        return settings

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


def _as_held(changes: RawSettings, game: GameSettings) -> RawSettings:
    """Return the changes as the game holds them, so that a layout's file is read only once."""
    held = game.to_dict()
    return {key: held[key] for key in changes if key in held}


def _agent_settings(table: object) -> AgentSettings:
    if not isinstance(table, Mapping):
        raise SparringError(
            f"agent = {brief(table)}: this is a group of settings, such as agent.kind."
        )
    classes = {k: m.settings for k, m in METHODS.items()}
    owners = {key: [k for k in classes if key in classes[k].model_fields] for key in table}
    kind = str(table.get("kind", _implied_by(owners.values())))
    if kind not in classes:
        kinds = ", ".join(classes)
        raise SparringError(f"agent.kind = {brief(kind)}: it should be one of {kinds}.")
    for key in table.keys() - classes[kind].model_fields.keys():
        if owners[key]:
            raise SparringError(
                f"agent.{key} is a setting of {', '.join(owners[key])}, but agent.kind is {kind}."
                + translation(key, classes[kind].is_on_policy)
            )
    possible = () if "kind" in table else classes.values()  # the game may yet choose any of them
    others = (key for each in possible for key, _ in each.declared("agent."))
    return classes[kind].parse(table, "agent.", others)


def _implied_by(owners: Iterable[list[str]]) -> str:
    """Return the method that a setting belongs to alone, if it is the default for some games."""
    sole = (kinds[0] for kinds in owners if len(kinds) == 1)
    return next((kind for kind in sole if METHODS[kind].settings.default_for), DEFAULT_METHOD)


def with_short_forms_spelt_out(table: Mapping[str, Any], place: str = "") -> RawSettings:
    """Write `teacher=X` as `teacher.policies=X`, and so on. Keys may be nested or dotted."""
    spelt: RawSettings = {}
    for key, value in table.items():
        path = f"{place}{key}".removeprefix("teacher.run.")
        if isinstance(value, Mapping):
            value = with_short_forms_spelt_out(value, f"{place}{key}.")
        elif path == "teacher":
            is_code = callable(value) or (isinstance(value, str) and names_a_file(value))
            value = {"function" if is_code else "policies": value}
        elif path == "demonstrations":
            value = {"games": value}
        elif path == "agent.network" and (callable(value) or names_a_file(str(value))):
            value = {"code": value}
        spelt[key] = value
    return spelt
