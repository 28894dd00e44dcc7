"""KLENT's settings, and the sizes that suit a game."""

from typing import ClassVar, Literal, Self

import numpy as np
from jaxtyping import Bool
from pydantic import Field

from sparring.base.settings import AUTO
from sparring.games.protocol import GameSpec
from sparring.games.traits import Traits
from sparring.learning.schedules import Amount, Schedule, Share
from sparring.methods.settings import AgentSettings, GameClass, Plan, Rewards, scale_of_returns
from sparring.models.settings import NetworkSettings


class KLENTSettings(AgentSettings):
    summary = "KLENT: self-play without search, for slow or wide games. Its policy searches at play"
    output, can_start_from = "logits", ("plans",)
    default_for, plays_itself, is_on_policy, searches_at_play = "large", True, True, True
    plans: ClassVar[dict[GameClass, Plan]] = {"vectors": Plan(1000000, 128, 128, {})}

    kind: Literal["klent"] = "klent"
    """The learning method."""
    entropy: Amount = Schedule.constant(0.03)
    """Weight of the pull towards giving each kind of move, and each move of a kind, its share."""
    caution: float = Field(0.1, gt=0)
    """Weight of the pull towards the policy as it was."""
    margin: Share = Schedule.constant(0.5)
    """Among rivals, how much play follows the lead in points and not the win."""
    td_lambda: float = Field(0.88, ge=0, le=1)
    """A move's target is the next position's value at 0, and the game's result at 1."""
    gamma: float = Field(AUTO, ge=0, le=1)
    """The discount for each move."""
    value_weight: Amount = Schedule.constant(2)
    """Weight of the losses of the values and the advantages."""
    rollout_steps: int = Field(32, ge=1, le=4096)
    """Moves of each game that are played before their returns are worked out."""
    replay_size: int = Field(16_384, ge=1)
    """How many of the latest moves it learns from."""
    batch_size: int = Field(128, ge=1, le=2**20)
    """Samples in one update."""
    uses: float = Field(2, gt=0, le=1000)
    """How often each move is learnt from, on average."""
    learning_rate: Amount = Schedule(start=1.5e-3, end=5e-5, shape="cosine")
    """Adam's step size."""
    weight_decay: float = Field(0.02, ge=0)
    """Each step also shrinks the weights by this times the step size."""
    symmetries: bool = True
    """Also learn each position turned and mirrored, in the ways that random games show to leave the rules as they are."""  # noqa: E501
    play_simulations: int = Field(200, ge=0, le=1_000_000)
    """Simulations that its policy plays with, unless it is told otherwise."""
    network: NetworkSettings = NetworkSettings(residual=True, dueling=False, board_blocks=2)

    @property
    def uses_symmetries(self) -> bool:
        return self.symmetries

    def planned(self, plan: Plan, spec: GameSpec, traits: Traits) -> tuple[Self, Plan]:
        network = self.network.with_defaults(hidden=(128,) * 3, convolutions=())
        return self.with_defaults(gamma=1.0).changed(network=network), plan

    def suited_to(self, rewards: Rewards, is_last: Bool[np.ndarray, " samples"]) -> Self:
        return self.with_defaults(reward_scale=scale_of_returns(self, rewards, is_last))
