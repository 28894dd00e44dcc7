"""DQN's settings, and those that it chooses to suit a game."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from jaxtyping import Float
from pydantic import Field, field_validator

from sparring.base.code import CodeSetting
from sparring.base.settings import AUTO, Settings
from sparring.learning.network_settings import MAX_MEMBERS, Combine, NetworkSettings
from sparring.learning.schedules import Amount, Schedule, Share

_TYPICAL_VALUE = 5.0  # what the reward scale makes of a large return


class DQNSettings(Settings):
    summary: ClassVar[str] = "Deep Q-learning: masked, double, dueling, with n-step returns"

    kind: Literal["dqn"] = "dqn"
    """The learning method."""

    members: int = Field(1, ge=1, le=MAX_MEMBERS)
    """Networks trained side by side. They share the games and the replay, and end as an ensemble."""  # noqa: E501
    combine: Combine = "product"
    """How that ensemble joins its members."""

    gamma: float = Field(0.99, ge=0, le=1)
    """The discount."""
    n_steps: Annotated[int, Field(ge=1, le=10_000)] | Literal["episode"] = 4
    """Rewards summed before a state's value takes over. `episode` gives Monte Carlo returns."""
    monte_carlo: Amount = Schedule.constant(0)
    """Weight of an extra loss toward the whole episode's return."""
    double: bool = True
    """The online network picks the next action, and the target network values it."""
    alpha: Share = Schedule.constant(1)
    """Regress on Q' + alpha (target - Q'), where Q' is the target network's value."""
    anchor: Amount = Schedule.constant(0)
    """Weight of a loss that holds the legal actions not taken at Q'."""
    td_weight: Amount = Schedule.constant(1)
    """Weight of all the losses above. With a teacher, 0 gives pure imitation."""
    extra_loss: CodeSetting = ""
    """`FILE.py:NAME` of a loss term of your own."""
    extra_weight: Amount = Schedule.constant(1)
    """Its weight."""
    loss: Literal["squared", "huber"] = "squared"
    """The penalty on an error."""
    huber_delta: float = Field(1.0, gt=0)
    """The error past which the Huber loss grows linearly."""
    target_update: Literal["soft", "hard"] = "soft"
    """The target network drifts toward the online one, or is a copy made now and then."""
    target_rate: Share = Schedule.constant(0.02)
    """The share of the way that a soft target moves after each update."""
    target_every: int = Field(250, ge=1, le=10**9)
    """Updates between hard copies."""

    reward_scale: float = Field(AUTO, gt=0)
    """Multiplies rewards, for learning only."""
    reward_clip: tuple[float, ...] = ()
    """`[low, high]` in the game's units, applied before the scale, for learning only."""
    input_scaling: Literal["measured", "none"] = "measured"
    """Bring observations to about unit size, as measured in random play before training."""
    frames: int = Field(1, ge=1, le=64)
    """How many of the latest observations the network sees."""
    network: NetworkSettings = NetworkSettings()

    epsilon: Share = Schedule(start=1, end=0.02, over=0.15)
    """The chance of a random legal move."""
    noise: Amount = Schedule.constant(0)
    """The width of uniform noise added to softmax(Q) before the best move is taken."""
    stuck_epsilon: float = Field(0.2, ge=0, le=1)
    """The least `epsilon` while a game asks for more exploration, as the maze does in a loop."""
    stuck_noise: float = Field(0.1, ge=0)
    """The least `noise` in the same moves."""
    opening_moves: int = Field(0, ge=0, le=10**6)
    """Each training episode opens with up to this many random moves."""
    warmup: int = Field(AUTO, ge=0)
    """Steps played before learning starts."""

    replay_size: int = Field(AUTO, ge=1)
    """Steps that replay holds."""
    sampling: Literal["uniform", "td-error", "reward"] = "uniform"
    """What makes a step likely to be replayed."""
    priority: float = Field(0.6, ge=0, le=1)
    """With `td-error`, a step's chance follows its latest error to this power."""
    importance: Share = Schedule(start=0.4, end=1)
    """With `td-error`, how much of that bias the loss undoes."""
    batch_size: int = Field(AUTO, ge=1, le=2**20)
    """Samples in one update of one member."""
    learn_every: int = Field(AUTO, ge=1)
    """Steps between rounds of learning."""
    updates: int = Field(AUTO, ge=1, le=2**16)
    """Updates in one round, which is one compiled call."""
    learning_rate: Amount = Schedule(start=2e-3, end=2e-5, shape="cosine")
    """Adam's step size."""
    max_grad_norm: float = Field(10.0, gt=0)
    """Longer gradients are shortened to this length."""

    @field_validator("reward_clip")
    @classmethod
    def _is_a_range(cls, clip: tuple[float, ...]) -> tuple[float, ...]:
        if clip and (len(clip) != 2 or clip[0] >= clip[1]):
            raise ValueError("it should be [low, high] with low below high, or []")
        return clip

    @property
    def reward_range(self) -> tuple[float, float]:
        low, high = self.reward_clip or (-np.inf, np.inf)
        return low, high

    def with_reward_scale_for(self, rewards: Float[np.ndarray, " samples"]) -> Self:
        """Scale so that neither one large reward nor a long run of usual ones is out of reach."""
        sizes = abs(rewards.clip(*self.reward_range))
        lookahead = 1 / max(1 - self.gamma, 0.001)
        large_return = max(sizes.max(), np.median(sizes) * lookahead) or _TYPICAL_VALUE
        return self.with_defaults(reward_scale=float(f"{_TYPICAL_VALUE / large_return:.2g}"))
