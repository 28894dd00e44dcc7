"""DQN's settings."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from sparring.learning.schedules import Amount, Schedule, Share
from sparring.methods.settings import GameClass, Needs, Preset, QLearningSettings, RunSize
from sparring.networks.settings import MAX_MEMBERS, Combine
from sparring.schema.settings import AUTO


class DQNSettings(QLearningSettings):
    summary = "Deep Q-learning: masked, double, dueling, with n-step returns"
    steady = QLearningSettings.steady | {"epsilon": Schedule(start=1, end=0.1, over=0.05)}
    output, can_start_from = "q-values", ("q-network",)
    presets: ClassVar[dict[GameClass, Preset]] = {
        "vectors": Preset(200_000, 16, 20, {"batch_size": 128, "learn_every": 64, "updates": 8}),
        "boards": Preset(200_000, 16, 20, {"batch_size": 64, "learn_every": 64, "updates": 4}),
        "pixels": Preset(500_000, 16, 10, {"batch_size": 32, "learn_every": 16, "updates": 2}),
        "compiled": Preset(
            1_000_000, 128, 200, {"batch_size": 256, "learn_every": 128, "updates": 1}
        ),
        "league": Preset(600_000, 128, 400, {"batch_size": 256, "learn_every": 128, "updates": 2}),
        "many actions": Preset(
            100_000, 16, 20, {"batch_size": 32, "learn_every": 64, "updates": 1}
        ),
    }
    usual: ClassVar[Mapping[str, Any]] = {"n_steps": 4, "random_hold": 1}

    kind: Literal["dqn"] = "dqn"
    """The learning method."""

    members: int = Field(1, ge=1, le=MAX_MEMBERS)
    """Networks trained side by side. They share the games and the replay, and end as an ensemble."""  # noqa: E501
    combine: Combine = "product"
    """How that ensemble joins its members."""

    n_steps: Annotated[int, Field(ge=1, le=10_000)] | Literal["episode"] = AUTO
    """Rewards summed before a state's value takes over. `episode` gives Monte Carlo returns. Left out, it is 1 where a penalty dwarfs the other rewards."""  # noqa: E501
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

    epsilon: Share = Schedule(start=1, end=0.02, over=0.15)
    """The probability of a random legal move."""
    random_hold: int = Field(AUTO, ge=1, le=10_000)
    """A random move is repeated up to this often, and mostly a few times (Dabney et al. 2021). Left out, it is 100 where random play never changes the reward."""  # noqa: E501
    noise: Amount = Schedule.constant(0)
    """The width of uniform noise added to softmax(Q) before the best move is taken."""
    mixes: bool = AUTO
    """Whether the trained policy goes on playing some random moves, at the last `epsilon`. Left open in a game for one player, it does if evaluation finds that better."""  # noqa: E501
    stuck_epsilon: float = Field(0.2, ge=0, le=1)
    """The least `epsilon` while a game asks for more exploration, as the maze does in a loop."""
    stuck_noise: float = Field(0.1, ge=0)
    """The least `noise` in the same moves."""
    opening_moves: int = Field(0, ge=0, le=10**6)
    """Each training episode opens with up to this many random moves."""

    sampling: Literal["uniform", "td-error", "reward"] = "uniform"
    """What makes a step likely to be replayed."""
    priority: float = Field(0.6, ge=0, le=1)
    """With `td-error`, a step's probability follows its latest error to this power."""
    importance: Share = Schedule(start=0.4, end=1)
    """With `td-error`, how much of that bias the loss undoes."""
    updates: int = Field(AUTO, ge=1, le=2**16)
    """Updates in one round."""
    acts_behind: bool = AUTO
    """Play by weights that are one round old, so that no move waits for an update. Chosen for one network in a game for one player, unless that has pixels or very many actions."""  # noqa: E501
    learning_rate: Amount = Schedule(start=2e-3, end=2e-5, shape="cosine")
    """Adam's step size."""
    max_grad_norm: float = Field(10.0, gt=0)
    """Longer gradients are shortened to this length."""

    @property
    def has_plain_loss(self) -> bool:
        """Whether it only regresses on the n-step target."""
        has_no_more = self.monte_carlo.is_always(0) and self.anchor.is_always(0)
        return has_no_more and self.alpha.is_always(1) and self.td_weight.is_always(1)

    @property
    def needs(self) -> Needs:
        return super().needs._replace(
            networks=self.members,
            holds_random_moves=self.random_hold not in (AUTO, 1),
            may_mix=self.mixes is AUTO,
        )

    def sized_for(self, size: RunSize, preset: Preset) -> Self:
        # A network in JAX would queue behind the update all the same.
        is_small = preset in [self.presets[games] for games in ("vectors", "boards", "compiled")]
        return (
            super()
            .sized_for(size, preset)
            .with_defaults(acts_behind=is_small and self.members == 1)
        )

    def exploring_harder(self) -> Self:
        return self.with_defaults(random_hold=100)
