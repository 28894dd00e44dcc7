"""What the settings of every agent have in common."""

from typing import ClassVar, Literal, Self

import numpy as np
from jaxtyping import Float
from pydantic import Field, field_validator

from sparring.base.code import CodeSetting
from sparring.base.settings import AUTO, Settings
from sparring.learning.schedules import Amount, Schedule
from sparring.models.settings import NetworkSettings

_TYPICAL_VALUE = 5.0  # what the reward scale makes of a large return


class AgentSettings(Settings):
    summary: ClassVar[str]

    kind: str
    """The learning method: `dqn`, which is the default, `bdpi`, `a2c` or `ppo`."""
    gamma: float = Field(0.99, ge=0, le=1)
    """The discount."""
    reward_scale: float = Field(AUTO, gt=0)
    """Multiplies rewards, for learning only."""
    reward_clip: tuple[float, ...] = ()
    """`[low, high]` in the game's units, applied before the scale, for learning only."""
    input_scaling: Literal["measured", "bounds", "none"] = "measured"
    """Bring observations to about unit size: as seen in random play, or by the space's bounds."""
    frames: int = Field(1, ge=1, le=64)
    """How many of the latest observations the network sees."""
    network: NetworkSettings = NetworkSettings()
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


class ReplaySettings(AgentSettings):
    """Of the agents that learn from replay."""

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
