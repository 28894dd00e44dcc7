"""The settings of A2C and PPO."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from sparring.games.protocol import GameSpec
from sparring.games.traits import Traits
from sparring.learning.schedules import Amount, Schedule
from sparring.methods.settings import AgentSettings, GameClass, Needs, Preset, RunSize
from sparring.runtime.errors import SparringError
from sparring.schema.settings import AUTO


class ActorCriticSettings(AgentSettings):
    output, is_on_policy, can_remember = "logits", True, True
    can_start_from: ClassVar[tuple[str, ...]] = ("actor",)
    usual: ClassVar[Mapping[str, Any]] = {"barrier": Schedule.constant(0)}
    steady = AgentSettings.steady | {"entropy": Schedule.constant(0.01)}

    rollout_steps: int = Field(AUTO, ge=1, le=100_000)
    """Moves in each of the parallel games between two updates."""
    gae_lambda: float = Field(0.95, ge=0, le=1)
    """How far an advantage looks ahead: from one move at 0 to the whole rollout at 1."""
    value_lambda: float = Field(AUTO, ge=0, le=1)
    """The same for the value's target, if it is to differ."""
    entropy: Amount = Schedule(start=0.01, end=0.001)
    """Weight of the bonus for keeping the policy random."""
    barrier: Amount = AUTO
    """Weight of a penalty on any legal move's probability coming near 0, so that it is tried again. Left out with memory, it falls from 0.005 to 0.001."""  # noqa: E501
    value_weight: Amount = Schedule.constant(0.5)
    """Weight of the value loss."""
    normalise_advantages: bool = True
    """Bring each rollout's advantages to a mean of 0 and a spread of 1."""
    learning_rate: Amount = Schedule(start=2e-3, end=2e-5)
    """Adam's step size."""
    optimiser: Literal["adam", "muon"] = "adam"
    """`muon` steps each matrix of weights by its orthogonalised momentum (Jordan et al. 2024), and the rest by Adam. It suits minibatches of thousands, and a larger learning rate."""  # noqa: E501
    weight_decay: float = Field(0.0, ge=0)
    """Each step also shrinks the weights by this times the step size."""
    max_grad_norm: float = Field(1.0, gt=0)
    """Longer gradients are shortened to this length."""
    acts_behind: bool = False
    """Play by weights that are one update old, so that a second core can learn meanwhile."""
    play_simulations: int = Field(0, ge=0, le=1_000_000)
    """Simulations that its policy plays with unless it is told otherwise, has memory, or cannot search the game. MMD chooses 64 for [some games of cards](methods.md#long-games-of-cards)."""  # noqa: E501
    mixes: bool = AUTO
    """Whether the trained policy draws its moves as it did in training, or takes the likeliest. Left open in a game for one player, it does whichever evaluation finds better."""  # noqa: E501

    @property
    def needs(self) -> Needs:
        return Needs(may_mix=self.mixes is AUTO)

    def planned(self, preset: Preset, spec: GameSpec, traits: Traits) -> tuple[Self, Preset]:
        if not self.network.remembers:
            return self, preset
        # A look around pays only once what it shows is remembered, so it must not die out first.
        return self.with_defaults(barrier=Schedule(start=0.005, end=0.001)), preset


class A2CSettings(ActorCriticSettings):
    summary = "Advantage actor-critic: masked, with one gradient step for each rollout"
    presets: ClassVar[dict[GameClass, Preset]] = {
        "vectors": Preset(500_000, 16, 20, {"rollout_steps": 8}),
        "pixels": Preset(500_000, 16, 10, {"rollout_steps": 8}),
        "compiled": Preset(3_000_000, 64, 200, {"rollout_steps": 8}),
        "league": Preset(1_000_000, 128, 400, {"rollout_steps": 4}),
        "many actions": Preset(100_000, 16, 20, {"rollout_steps": 8}),
    }

    kind: Literal["a2c"] = "a2c"
    """The learning method."""


class PPOSettings(ActorCriticSettings):
    summary = "Proximal policy optimisation: masked, with several passes over each rollout"
    presets: ClassVar[dict[GameClass, Preset]] = {
        "vectors": Preset(300_000, 16, 20, {"rollout_steps": 64, "epochs": 8, "minibatches": 4}),
        "boards": Preset(300_000, 16, 20, {"rollout_steps": 32, "epochs": 4, "minibatches": 4}),
        "pixels": Preset(500_000, 16, 10, {"rollout_steps": 32, "epochs": 3, "minibatches": 4}),
        "compiled": Preset(
            2_000_000, 128, 200, {"rollout_steps": 16, "epochs": 2, "minibatches": 8}
        ),
        "league": Preset(1_000_000, 128, 400, {"rollout_steps": 16, "epochs": 3, "minibatches": 8}),
        "many actions": Preset(
            100_000, 16, 20, {"rollout_steps": 16, "epochs": 1, "minibatches": 4}
        ),
        "memory": Preset(1_000_000, 32, 100, {"rollout_steps": 32, "epochs": 4, "minibatches": 4}),
    }

    kind: Literal["ppo"] = "ppo"
    """The learning method."""
    epochs: int = Field(AUTO, ge=1, le=1000)
    """Passes over each rollout."""
    minibatches: int = Field(AUTO, ge=1, le=2**16)
    """Gradient steps in each pass. Moves that do not fill a minibatch sit that pass out."""
    clip: Amount = Schedule.constant(0.2)
    """A move's probability gains nothing by changing more than this share."""

    def sized_for(self, size: RunSize, preset: Preset) -> Self:
        sized = super().sized_for(size, preset)
        games = size.parallel_games // size.processes
        if self.network.remembers:
            if (self.minibatches or 1) > games:
                raise SparringError(
                    f"agent.minibatches = {self.minibatches}: with memory, each needs one or more "
                    f"of the parallel_games, and a process has {games}."
                )
            return sized.changed(minibatches=min(sized.minibatches, games))
        moves = sized.rollout_steps * games
        if (self.minibatches or 1) > moves:
            raise SparringError(
                f"agent.minibatches = {self.minibatches}: a rollout has only {moves} moves, which "
                "is agent.rollout_steps times the parallel_games of one process."
            )
        return sized.changed(minibatches=min(sized.minibatches, moves))
