"""The settings of a run."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, field_validator

from sparring.base.code import Code, CodeSetting, names_a_file
from sparring.base.errors import SparringError, brief, situated
from sparring.base.seeds import MAX_SEED
from sparring.base.settings import AUTO, Free, OneOrMore, PlainTable, Settings, Table
from sparring.games.catalog import game_settings, game_table
from sparring.games.protocol import Games
from sparring.games.settings import GameSettings
from sparring.methods.actor_critic.settings import A2CSettings, PPOSettings
from sparring.methods.bdpi.settings import BDPISettings
from sparring.methods.dqn.settings import DQNSettings
from sparring.methods.settings import AgentSettings
from sparring.methods.terms.teacher_settings import TeacherSettings
from sparring.training.continual.settings import ContinualSettings
from sparring.training.continual.tasks import game_of, listed_tasks, with_game_named
from sparring.training.league.settings import LeagueSettings

MAX_STEPS = 10**12
MAX_EPISODES = 10**9
AGENTS: dict[str, type[AgentSettings]] = {
    "dqn": DQNSettings,
    "bdpi": BDPISettings,
    "a2c": A2CSettings,
    "ppo": PPOSettings,
}
CODE_KEYS = ("agent.network.code", "agent.extra_loss", "teacher.network", "override")
"""The settings, beside `game.id`, that may name the user's code."""


class EvalSettings(Settings):
    every: int = Field(AUTO, ge=1)
    """Steps between evaluations. One more is made at the end."""
    every_episodes: int = Field(AUTO, ge=1)
    """The same in training episodes. Chosen only for a run with a budget of `episodes`."""
    episodes: int = Field(AUTO, ge=1, le=100_000)
    """Episodes in each, always on the same seeds, which training never uses."""
    metric: str = AUTO
    """What picks the best policy: `return`, `length` or a game's figure. Rivals use `win`."""
    against: Annotated[tuple[str, ...], OneOrMore] = Field(AUTO, min_length=1, max_length=64)
    """Who fills the other seats, where a game has several: bots, `random`, `self` or policies."""
    sample: bool = False
    """The policy draws its moves from the softmax of their ratings instead of taking the best."""
    game: PlainTable = Field(default_factory=dict)
    """Game settings that differ in evaluation, as in `eval.game.size=64`."""
    override: bool = False
    """Keep the `override` in force in evaluation, as a safety rule needs."""

    @field_validator("against")
    @classmethod
    def _found_from_anywhere(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        """A resume reads them again, perhaps in another working folder."""
        return tuple(map(_located_if_saved, names))


class CheckpointSettings(Settings):
    seconds: Annotated[float, Free] = Field(60.0, ge=0)
    """Time between checkpoints. A run also saves when it starts, ends or is stopped."""
    keep: Annotated[int, Free] = Field(2, ge=1)
    """How many of the latest checkpoints stay."""


class LogSettings(Settings):
    every: Annotated[int, Free] = Field(AUTO, ge=1)
    """Steps between lines of `metrics.jsonl`."""
    every_episodes: Annotated[int, Free] = Field(AUTO, ge=1)
    """The same in training episodes. Chosen only for a run with a budget of `episodes`."""
    tensorboard: Annotated[bool, Free] = True
    """Write the same figures to `tensorboard/`."""
    curve: Annotated[bool, Free] = True
    """Keep `curve.png`, the learning curve, up to date."""
    histograms: Annotated[bool, Free] = False
    """Add histograms of each layer's weights and gradients to TensorBoard."""
    wandb: Annotated[str, Free] = ""
    """The Weights & Biases project to log to, as `PROJECT` or `ENTITY/PROJECT` (`wandb` extra)."""
    wandb_offline: Annotated[bool, Free] = False
    """Write that log only to `wandb/` in the run folder, for `wandb sync` to send later."""


class RunSettings(Settings):
    steps: int = Field(AUTO, ge=1, le=MAX_STEPS)
    """Moves played over all games, rounded up to a whole step of the batch."""
    horizon: int = Field(AUTO, ge=1, le=MAX_STEPS)
    """The steps that schedules span: `steps` when the run began, however it is extended."""
    episodes: int = Field(0, ge=0, le=MAX_EPISODES)
    """Training episodes after which the run ends, unless `steps` ends it first. 0 sets no limit."""
    episode_horizon: int = Field(AUTO, ge=1, le=MAX_EPISODES)
    """`episodes` when the run began. Schedules follow the horizon that it is nearer to."""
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
    agent: DQNSettings | BDPISettings | A2CSettings | PPOSettings = DQNSettings()
    teacher: TeacherSettings = TeacherSettings()
    continual: ContinualSettings = ContinualSettings()
    league: LeagueSettings = LeagueSettings()
    eval: EvalSettings = EvalSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    log: LogSettings = LogSettings()

    _task_games: tuple[GameSettings, ...] = PrivateAttr(())

    @classmethod
    def from_table(cls, table: Table) -> Self:
        table = with_game_named(table) | {"agent": _agent_settings(table.get("agent", {}))}
        if "game" not in table:  # perhaps misspelt: say so before saying that there is no game
            cls.parse(table | {"game": game_settings({"id": "pacman"})})
        game, tasks = game_settings(game_table(table.get("game"))), listed_tasks(table)
        task_games = tuple(game_of(task, number, game) for number, task in enumerate(tasks, 1))
        if tasks:
            pairs = zip(tasks, task_games, strict=True)
            held = [task | {"game": _as_held(task["game"], own)} for task, own in pairs]
            table["continual"] = {**table["continual"], "tasks": held}
        settings = cls.parse(table | {"game": game})
        settings._task_games = task_games
        changes = _as_held(settings.eval.game, settings.eval_game(settings.games[0]))
        settings = settings.changed(eval=settings.eval.changed(game=changes))
        if not settings.start_from:
            return settings
        return settings.changed(start_from=str(Path(settings.start_from).expanduser().resolve()))

    @property
    def games(self) -> tuple[GameSettings, ...]:
        """Each task's game, or else the run's one game."""
        return self._task_games or (self.game,)

    def eval_game(self, game: GameSettings) -> GameSettings:
        with situated(lambda: "This is about the setting eval.game."):
            if "id" in self.eval.game:
                raise SparringError("Evaluation plays the run's own game, so its id stays.")
            return game.varied(self.eval.game)

    def open_eval_games(self, game: GameSettings) -> Games:
        episodes = max(self.eval.episodes, self.continual.episodes or 0)
        return self.eval_game(game).open(min(episodes, max(self.parallel_games, 32)))

    def override_function(self, evaluating: bool) -> Callable[..., Any] | None:
        if not self.override or (evaluating and not self.eval.override):
            return None
        return Code.of(self.override).load("override", "override")

    def is_spent(self, step: int, episodes: int) -> bool:
        return step >= self.steps or 0 < self.episodes <= episodes

    def code(self) -> dict[str, Code]:
        """The user's code that these settings name, by key."""
        named = {key: attrgetter(key)(self) for key in CODE_KEYS}
        return {key: Code.of(code) for key, code in named.items() if code}

    def free_keys(self) -> set[str]:
        declared: list[Any] = [*self.declared(), *self.game.declared("game.")]
        return {key for key, field in declared if Free in field.metadata}


def _located_if_saved(player: str) -> str:
    # A bare word is left alone, as a folder may chance to have the name of a bot.
    path = Path(player).expanduser()
    is_saved = path.parent != Path() or path.suffix == ".safetensors"
    return str(path.resolve()) if is_saved else player


def _as_held(changes: Table, game: GameSettings) -> Table:
    """As the game holds them, so that a layout's file is read once, as it is for `game`."""
    held = game.table()
    return {key: held[key] for key in changes if key in held}


def _agent_settings(table: object) -> AgentSettings:
    if not isinstance(table, Mapping):
        raise SparringError(
            f"agent = {brief(table)}: this is a group of settings, such as agent.kind."
        )
    kind = str(table.get("kind", "dqn"))
    if kind not in AGENTS:
        raise SparringError(f"agent.kind = {brief(kind)}: it should be one of {', '.join(AGENTS)}.")
    for key in table.keys() - AGENTS[kind].model_fields.keys():
        if owners := [other for other in AGENTS if key in AGENTS[other].model_fields]:
            raise SparringError(
                f"agent.{key} is a setting of {' and '.join(owners)}, and agent.kind is {kind}."
            )
    return AGENTS[kind].parse(table, "agent.")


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
