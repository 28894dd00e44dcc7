"""BDPI's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from sparring.learning.schedules import Amount, Schedule, Share
from sparring.methods.settings import GameClass, Needs, Preset, QLearningSettings, RunSize
from sparring.schema.settings import AUTO

Pursuit = Literal["reward-penalty", "reward-inaction", "generalized", "mimic"]

_ONLY_AN_ACTOR = (
    "They train BDPI's actor, since critics that are pulled to one target no longer explore by "
    "disagreeing. Set agent.acting=actor."
)


class BDPISettings(QLearningSettings):
    summary = "Bootstrapped Dual Policy Iteration: learns from few episodes, for slow games"
    output, can_start_from = "logits", ("actor", "q-network")
    inherited = ("critics", "reward_scale")
    # With one seat, one game, so that each episode has learnt from all before it.
    presets: ClassVar[dict[GameClass, Preset]] = {
        "vectors": Preset(50_000, 1, 10, {"batch_size": 128, "learn_every": 4}),
        "boards": Preset(50_000, 1, 10, {"batch_size": 32, "learn_every": 8}),
        "pixels": Preset(50_000, 1, 5, {"batch_size": 16, "learn_every": 16}),
        "league": Preset(100_000, 32, 400, {"batch_size": 128, "learn_every": 32}),
        "many actions": Preset(20_000, 1, 5, {"batch_size": 16, "learn_every": 256}),
    }
    usual: ClassVar[Mapping[str, Any]] = {"n_steps": 3}

    kind: Literal["bdpi"] = "bdpi"
    """The learning method."""

    critics: int = Field(8, ge=1, le=256)
    """Each is two Q-networks."""
    loops: int = Field(AUTO, ge=1, le=4096)
    """Critics trained in a round: by default all. More than `critics` must be a multiple of it."""
    q_loops: int = Field(2, ge=1, le=1000)
    """Steps of Q-learning on a critic's batch, after each of which its two networks swap."""
    critic_rate: Share = Schedule.constant(0.2)
    """The share of the way that such a step moves a value toward its target."""
    critic_epochs: int = Field(1, ge=1, le=10_000)
    """Gradient steps that fit a network to the moved values."""
    learning_rate: Amount = Schedule(start=3e-3, end=2e-4)
    """Adam's step size for the critics."""
    adam_epsilon: float = Field(1e-8, gt=0)
    """Critics' steps shrink with gradients below this. It steadies weights that few samples reach."""  # noqa: E501
    n_steps: int = Field(AUTO, ge=1, le=10_000)
    """Rewards summed before a state's value takes over. Left out, it is 1 where a penalty dwarfs the other rewards."""  # noqa: E501

    pursuit: Pursuit = "reward-penalty"
    """How the actor follows a critic's opinion."""
    actor_rate: Share = Schedule.constant(0.05)
    """The share of the way that its distribution moves for each critic. `mimic` has no use for it."""  # noqa: E501
    actor_epochs: int = Field(1, ge=1, le=10_000)
    """Gradient steps that fit the actor to the moved distribution."""
    actor_learning_rate: Amount = Schedule.constant(1e-3)
    """Adam's step size for the actor."""

    acting: Literal["actor", "epsilon-greedy", "softmax"] = "actor"
    """Sample from the actor, or have none and follow one critic, drawn for each episode."""
    sharpness: Amount = Schedule.constant(1)
    """Multiplies the actor's logits as it plays in training. Above 1 it explores less."""
    mixes: bool = AUTO
    """Whether the trained policy draws its moves from the actor, or takes the likeliest. Left open in a game for one player, it does whichever evaluation finds better."""  # noqa: E501
    epsilon: float = Field(0.1, ge=0, le=1)
    """With `epsilon-greedy`, the probability of a random legal move in the first episode."""
    temperature: float = Field(0.1, ge=0)
    """Divides scaled values before a softmax, for `mimic` and for `softmax`. 0 is greedy."""
    decay: float = Field(1.0, gt=0, le=1)
    """Without an actor, multiplies `epsilon` or `temperature` after each episode."""

    @model_validator(mode="after")
    def _loops_fill_whole_passes(self) -> Self:
        if self.loops and self.loops > self.critics and self.loops % self.critics:
            raise ValueError(
                f"agent.loops = {self.loops}: it should be at most agent.critics = {self.critics}, "
                "or a multiple of it"
            )
        return self

    @property
    def has_actor(self) -> bool:
        return self.acting == "actor"

    @property
    def needs(self) -> Needs:
        if self.has_actor:
            return super().needs._replace(may_mix=self.mixes is AUTO)
        return super().needs._replace(why_no_loss_terms=_ONLY_AN_ACTOR)

    def sized_for(self, size: RunSize, preset: Preset) -> Self:
        sized = super().sized_for(size, preset).with_defaults(loops=self.critics)
        return sized.changed(warmup=sized.batch_size) if self.warmup is AUTO else sized
