"""AlphaZero's settings, and the sizes that suit a game."""

from math import ceil, log, log2
from typing import ClassVar, Literal, Self

from pydantic import Field

from sparring.games.protocol import GameSpec
from sparring.games.traits import Traits
from sparring.learning.schedules import Amount, Schedule
from sparring.methods.settings import (
    GameClass,
    Needs,
    Preset,
    ReplaySettings,
    RunSize,
    usual_replay_size,
)
from sparring.networks.settings import EACH_ACTION, NetworkSettings
from sparring.schema.settings import AUTO

# A run's work, in microseconds of a 2 GHz core. They are estimates: no clock is read.
_LEAST_WORK, _MOST_WORK, _WORK_PER_SQUARED_NAT = 15e6, 330e6, 0.2e6
_TREE_MICROSECONDS, _WEIGHTS_A_MICROSECOND = 3, 15_000
_USES = 12  # how often each position is learnt from
_GAMES_AN_EVALUATED_ONE = 100  # evaluations search too, and so cost as much
_KEPT_GAMES_A_LIVE_ONE, _FEWEST_GAMES = 6, 64
_SMALL_GAME_NATS, _SLOW_GAME_MICROSECONDS = 15, 40


class AlphaZeroSettings(ReplaySettings):
    summary = "Gumbel AlphaZero: learns from tree search, for games that hide nothing"
    output, can_start_from = "logits", ("policy-value",)
    default_for, plays_itself, searches, searches_at_play = "open", True, True, True
    presets: ClassVar[dict[GameClass, Preset]] = {
        "vectors": Preset(0, 256, 128, {"batch_size": 256})
    }

    kind: Literal["alphazero"] = "alphazero"
    """The learning method."""
    simulations: int = Field(AUTO, ge=2, le=100_000)
    """Simulations for each move in training."""
    play_simulations: int = Field(200, ge=0, le=1_000_000)
    """Simulations that its policy plays with, unless it is told otherwise."""
    random_opening: int = Field(AUTO, ge=0, le=10**6)
    """Each training game opens with up to this many random moves, so that odd positions are learnt too."""  # noqa: E501
    td_lambda: float = Field(AUTO, ge=0, le=1)
    """A position's target is its search's value at 0, and the game's result at 1. It is 0.8, or more in a long game of luck."""  # noqa: E501
    symmetries: bool = True
    """Also learn each position turned and mirrored, in the ways that random games show to leave the rules as they are."""  # noqa: E501
    gamma: float = Field(AUTO, ge=0, le=1)
    """The discount for each move: 0.99 for one player, and for several none unless the game can drag on."""  # noqa: E501
    value_weight: Amount = Schedule.constant(1)
    """Weight of the loss of the values."""
    updates: int = Field(AUTO, ge=1, le=2**16)
    """Updates in one round."""
    learning_rate: Amount = Schedule(start=2e-3, end=4e-5, shape="cosine")
    """Adam's step size."""
    weight_decay: float = Field(0.02, ge=0)
    """Each step also shrinks the weights by this times the step size."""
    network: NetworkSettings = NetworkSettings(residual=True, dueling=False)

    @staticmethod
    def extra_heads(spec: GameSpec) -> tuple[int, ...]:
        """Each seat's value, and each action's advantage."""
        return spec.seats, EACH_ACTION

    @property
    def needs(self) -> Needs:
        return super().needs._replace(simulations=self.simulations, symmetries=self.symmetries)

    def planned(self, preset: Preset, spec: GameSpec, traits: Traits) -> tuple[Self, Preset]:
        """Spend more on a game with more ways to go, and share that out by the cost of a move."""
        nats = traits.length * log(max(traits.branching, 1.5))
        # Where the game's own moves are slow, a wider network adds little to the time.
        width = 512 if traits.microseconds >= _SLOW_GAME_MICROSECONDS else 256
        width = 128 if nats < _SMALL_GAME_NATS else width
        network = self.network.with_defaults(hidden=(width,) * 3, convolutions=())
        own = self.with_defaults(
            simulations=16 if traits.branching <= 4 else 24 if traits.branching <= 10 else 32,
            random_opening=min(round(traits.length / 2.5), 30),
            # A short search is a poor judge of luck, so a long run of it leans on the result.
            td_lambda=round(1 - 1 / max(traits.length * traits.luck / 4, 5), 2),
            # Where play can go round in circles, only a discount makes it finish a win.
            gamma=0.99 if spec.seats == 1 else 0.98 if traits.wanders and not traits.luck else 1.0,
        ).changed(network=network)
        inputs = sum(leaf.inputs for leaf in spec.leaves)
        weights = (inputs + 2 * width + spec.actions) * width
        move = own.step_microseconds(traits.microseconds * (1 + traits.luck), weights)
        work = min(max(_WORK_PER_SQUARED_NAT * nats**2, _LEAST_WORK), _MOST_WORK)
        steps = int(float(f"{work / move:.2g}"))
        episodes = min(max(int(steps / traits.length / _GAMES_AN_EVALUATED_ONE), 24), 128)
        # The moves of games under way have no result yet, so they must be few among those kept.
        fitting = usual_replay_size(steps) / traits.length / _KEPT_GAMES_A_LIVE_ONE
        games = min(max(2 ** int(log2(max(fitting, 1))), _FEWEST_GAMES), preset.parallel_games)
        return own, preset._replace(steps=steps, parallel_games=games, eval_episodes=episodes)

    def step_microseconds(self, simulated_move: float, weights: int) -> float:
        forward = weights / _WEIGHTS_A_MICROSECOND
        simulation = simulated_move + _TREE_MICROSECONDS + forward
        return (self.simulations + 3) * simulation + 3 * _USES * forward

    def sized_for(self, size: RunSize, preset: Preset) -> Self:
        row_bytes = size.row_bytes + 4 * size.actions + 8 * size.seats
        own = self.with_defaults(learn_every=size.parallel_games)
        sized = ReplaySettings.sized_for(own, size._replace(row_bytes=2 * row_bytes), preset)
        return sized.with_defaults(updates=ceil(_USES * sized.learn_every / sized.batch_size))
