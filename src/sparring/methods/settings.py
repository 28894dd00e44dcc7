"""What the settings of every method have in common. They also declare what it needs and offers."""

from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float
from pydantic import Field, field_validator

from sparring.games.protocol import GameSpec
from sparring.games.settings import Information
from sparring.games.traits import Traits
from sparring.learning.schedules import Amount, Schedule
from sparring.networks.settings import TYPICAL_VALUE, NetworkSettings
from sparring.runtime.errors import SparringError
from sparring.schema.settings import AUTO, Settings
from sparring.usercode.code import CodeSetting

DWARFING, DWARFING_AT_THE_END = 10, 100  # times the size of the other rewards
_FEWEST_REPLAY_STEPS, _REPLAY_BYTES = 50_000, 1_000_000_000
_COMPRESSED_FROM_BYTES = 4096

GameClass = Literal["vectors", "boards", "pixels", "compiled", "league", "many actions", "memory"]
Output = Literal["q-values", "logits"]
Rewards = Float[np.ndarray, " samples"]


class Preset(NamedTuple):
    """A method's defaults for one class of game."""

    steps: int
    parallel_games: int
    eval_episodes: int
    agent: dict[str, int]
    work: float = 0  # estimated seconds after which it ends, if its steps have not. 0 is no limit.


class RunSize(NamedTuple):
    """The size of a run, which a method fits its own sizes to."""

    horizon: int
    parallel_games: int
    processes: int
    seats: int
    actions: int
    observation_bytes: int
    row_bytes: float  # of one step in replay


class Needs(NamedTuple):
    """What the run around a method has to know of that method's own settings."""

    simulations: int | None = None  # for each move in training
    networks: int = 1  # trained side by side, each with its own loss terms
    shared_batch: int | None = None  # samples of one update, which processes have to split evenly
    compressed_steps: int = 0  # that its replay holds
    ruinous_penalty: float | None = None  # one that should shorten its returns
    symmetries: bool = False
    holds_random_moves: bool = False
    may_mix: bool = False  # evaluation is to decide whether its policy explores as training did
    solves: bool = False  # it works from the rules alone, and learns nothing from play
    why_no_loss_terms: str = ""  # if it has no network that a teacher or the like could train


class AgentSettings(Settings):
    summary: ClassVar[str]
    presets: ClassVar[dict[GameClass, Preset]]  # `vectors` serves for any class that is left out
    output: ClassVar[Output]  # of the network that loss terms act on
    can_start_from: ClassVar[tuple[str, ...]]  # the kinds of network, as policy files name them
    inherited: ClassVar[tuple[str, ...]] = ("reward_scale",)  # from the run that it starts from
    is_on_policy: ClassVar[bool] = False
    default_for: ClassVar[Information | None] = None  # the games of several players that get it
    searches: ClassVar[bool] = False  # in training
    searches_at_play: ClassVar[bool] = False  # so it values a position for every seat
    can_remember: ClassVar[bool] = False  # whether it can train a recurrent network
    plays_itself: ClassVar[bool] = False  # and not its own past, unless it is told to
    unused: ClassVar[tuple[str, ...]] = ()  # those of the settings below that it has no use for
    instead: ClassVar[str] = ""  # the method for its games where it cannot do what is asked
    steady: ClassVar[dict[str, Schedule]] = {"learning_rate": Schedule.constant(1e-3)}

    kind: str
    """The learning method: `dqn`, `bdpi`, `a2c`, `ppo`, `alphazero`, `klent`, `mmd` or `cfr`. [Which is the default](methods.md)."""  # noqa: E501
    gamma: float = Field(0.99, ge=0, le=1)
    """The discount."""
    reward_scale: float = Field(AUTO, gt=0)
    """Multiplies rewards, for learning only."""
    reward_clip: tuple[float, ...] = ()
    """`[low, high]` in the game's units, applied before the scale, for learning only."""
    input_scaling: Literal["measured", "centred", "bounds", "none"] = "measured"
    """Bring observations to about unit size: as seen in random play, or by the space's bounds. `centred` is `measured`, but also takes the mean from images, which suits photographs."""  # noqa: E501
    sees_noise: bool = False
    """Learn from the move that `game.action_noise` played, and not from the one that was chosen."""
    frames: int = Field(1, ge=1, le=64)
    """How many of the latest observations the network sees."""
    network: NetworkSettings = NetworkSettings()
    learning_rate: Amount = Schedule.constant(1e-3)
    """Adam's step size."""
    extra_loss: CodeSetting = ""
    """`FILE.py:NAME` of a loss term of your own."""
    extra_weight: Amount = Schedule.constant(1)
    """Its weight."""

    @field_validator("reward_clip")
    @classmethod
    def _is_a_range(cls, clip: tuple[float, ...]) -> tuple[float, ...]:
        if clip and (len(clip) != 2 or clip[0] >= clip[1]):
            raise ValueError("it should be [low, high] with low below high, or []")
        return clip

    @staticmethod
    def extra_heads(spec: GameSpec) -> tuple[int, ...]:
        """Return the number of outputs of each head that its network has after the first."""
        return ()

    @property
    def reward_range(self) -> tuple[float, float]:
        low, high = self.reward_clip or (-np.inf, np.inf)
        return low, high

    @property
    def measures_inputs(self) -> bool:
        return self.input_scaling in ("measured", "centred")

    @property
    def needs(self) -> Needs:
        return Needs()

    def planned(self, preset: Preset, spec: GameSpec, traits: Traits) -> tuple[Self, Preset]:
        """Fit its own settings and its preset to the game, before anything else is chosen."""
        return self, preset

    def sized_for(self, size: RunSize, preset: Preset) -> Self:
        """Choose the sizes that were left open."""
        return self.with_defaults(**preset.agent)

    def suited_to(self, rewards: Rewards, is_last: Bool[np.ndarray, " samples"]) -> Self:
        """Choose what depends on the rewards of random play, some of which ended an episode.

        The scale keeps both one large reward and a long run of usual ones within reach.
        """
        sizes = abs(rewards.clip(*self.reward_range))
        lookahead = 1 / max(1 - self.gamma, 0.001)
        if self.plays_itself:  # a large return of a whole episode becomes 1
            lookahead = min(len(sizes) / max(is_last.sum(), 1), lookahead)
            scale = 1 / (max(sizes.max(), sizes.mean() * lookahead) or 1)
        else:
            large_return = max(sizes.max(), np.median(sizes) * lookahead) or TYPICAL_VALUE
            scale = TYPICAL_VALUE / large_return
        return self.with_defaults(reward_scale=float(f"{scale:.2g}"))

    def for_a_sequence(self) -> Self:
        """Keep the rates that were left out from dying away: the last task is as new as any."""
        return self.unless_given(**self.steady)

    def exploring_harder(self) -> Self:
        """Return the settings for a game in which random play finds nothing to learn from."""
        return self

    def share(self, processes: int) -> Self:
        """Return the settings of one process among several."""
        return self


class ReplaySettings(AgentSettings):
    """The settings of methods that learn from replay."""

    warmup: int = Field(AUTO, ge=0)
    """Steps played before learning starts."""
    learn_every: int = Field(AUTO, ge=1)
    """Steps between rounds of learning. A round is one compiled call."""
    batch_size: int = Field(AUTO, ge=1, le=2**20)
    """Samples in one update of one network."""
    replay_size: int = Field(AUTO, ge=1)
    """Steps that replay holds."""
    replay_compression: bool = AUTO
    """Compress observations in replay, without loss. Chosen where one takes 4 kB or more."""

    @property
    def needs(self) -> Needs:
        compressed = self.replay_size if self.replay_compression else 0
        return Needs(shared_batch=self.batch_size, compressed_steps=compressed)

    def sized_for(self, size: RunSize, preset: Preset) -> Self:
        smallest = 4 * size.parallel_games * size.seats * (self.frames + 1)
        usual = usual_replay_size(size.horizon)
        sized = self.with_defaults(
            batch_size=evened(preset.agent["batch_size"], size.processes),
            replay_size=max(min(usual, int(_REPLAY_BYTES / size.row_bytes)), smallest),
            replay_compression=size.observation_bytes >= _COMPRESSED_FROM_BYTES,
            warmup=min(1000, size.horizon // 10),
        )
        if sized.replay_size < smallest:
            raise SparringError(
                f"agent.replay_size = {sized.replay_size}: it should be at least {smallest} "
                f"for {size.parallel_games} parallel games."
            )
        return sized.with_defaults(**preset.agent)

    def share(self, processes: int) -> Self:
        return self.changed(
            batch_size=self.batch_size // processes, replay_size=self.replay_size // processes
        )


class QLearningSettings(ReplaySettings):
    """The settings of methods that learn each action's value from n-step returns."""

    n_steps: Annotated[int, Field(ge=1, le=10_000)] | Literal["episode"] = AUTO
    ruinous_penalty: float = Field(AUTO, ge=0)
    """If training meets a penalty this large, or ten times that at an episode's end, `n_steps` becomes 1. It is chosen with `n_steps`, as ten times the usual reward. 0 never changes it."""  # noqa: E501

    @property
    def needs(self) -> Needs:
        return super().needs._replace(ruinous_penalty=self.ruinous_penalty)

    def suited_to(self, rewards: Rewards, is_last: Bool[np.ndarray, " samples"]) -> Self:
        suited = super().suited_to(rewards, is_last)
        if self.n_steps is not AUTO:
            return suited
        if has_dwarfing_penalty(rewards := rewards.clip(*self.reward_range), is_last):
            return suited.changed(n_steps=1)
        usual = 0 if self.reward_clip else _usual_size(rewards[rewards != 0])
        return suited.with_defaults(ruinous_penalty=float(f"{DWARFING * usual:.2g}"))


def usual_replay_size(steps: int) -> int:
    """Keep part of the run, so that the network is not spent on states that poor play led to."""
    return max(steps * 3 // 10, _FEWEST_REPLAY_STEPS)


def evened(total: int, processes: int) -> int:
    """Round up to a number that the processes can share equally."""
    return -(-total // processes) * processes


def has_dwarfing_penalty(rewards: Rewards, is_last: Bool[np.ndarray, " samples"]) -> bool:
    """Return whether an exploring move can cost so much that it would drown the rewards before it.

    A penalty that ends the episode has to be larger, as it is seldom the last move's fault alone.
    """
    worst = rewards.min()
    others = rewards[(rewards > worst / 2) & (rewards != 0)]
    if worst >= 0 or not len(others):
        return False
    factors = np.where(is_last, DWARFING_AT_THE_END, DWARFING)
    return bool((-rewards >= factors * _usual_size(others)).any())


def _usual_size(rewards: Rewards) -> float:
    return float(max(rewards.max(), np.median(abs(rewards)))) if len(rewards) else 0
