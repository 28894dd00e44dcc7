"""The settings of magnetic mirror descent, and the sizes that suit a game."""

from collections.abc import Mapping
from math import log
from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from sparring.games.plain.wiring import deck_of
from sparring.games.protocol import GameSpec
from sparring.games.traits import Traits
from sparring.learning.schedules import Amount, Schedule, Share
from sparring.methods.actor_critic.settings import PPOSettings
from sparring.methods.settings import AgentSettings, GameClass, Preset
from sparring.networks.costs import forward_microseconds
from sparring.networks.settings import EACH_ACTION, NetworkSettings
from sparring.schema.settings import AUTO

# A run's work, in microseconds of a 2 GHz core. They are estimates: no clock is read.
_WORK, _LOOP_MICROSECONDS, _WEIGHTS_A_MICROSECOND = 360e6, 8, 1500
_WIDTH = 128
_SHORTEST_SIGHT, _LONGEST_SIGHT = 20, 100  # in a seat's own moves, where there is a discount

# Where a seat moves about once, no deep line needs keeping alive, and small steps settle best.
_SHALLOW_MOVES, _SHALLOW_STEPS = 1.5, 1_000_000
_SHALLOW = {
    "learning_rate": Schedule(start=1e-3, end=2e-4),
    "barrier": Schedule.constant(0.004),
    "magnet": Schedule.constant(0.3),
    "averaging": 0.2,
}

# In a long game of cards there is far more to learn than time for it, and little to gain by mixing.
_CARD_MOVES, _CARD_GAMES, _CARD_WORK, _CARD_STEPS_A_SQUARED_NAT = 8, 128, 450, 4000
# Search won its matches in games of a few tricks, and only drew in a far longer game.
_CARD_SIMULATIONS, _MOST_MOVES_TO_SEARCH = 64, 30
_PASSES_AN_UPDATE, _CARD_LOOP_MICROSECONDS = 2.6, 50
_BESIDE_LEARNING = 1.4  # play runs slower while another core learns
_CARDS = {
    "learning_rate": Schedule(start=3e-3, end=1.5e-4),
    "entropy": Schedule(start=0.1, end=0.03),
    "barrier": Schedule(start=0.03, end=0.009),
    "magnet": Schedule.constant(0),
    "averaging": 0.03,
    "gae_lambda": 0.6,
    "value_lambda": 0.88,
    "value_weight": Schedule.constant(4),
    "epochs": 1,
    "minibatches": 8,
    "acts_behind": True,
    "abstains": Schedule(start=0.2, end=0, over=0.8, shape="cosine"),
    "prunes": False,
    "sharpness": 4.0,
}


class MMDSettings(PPOSettings):
    summary = "Magnetic mirror descent: self-play that mixes its moves, for games that hide things"
    can_start_from = ("policy-value",)
    default_for, plays_itself = "hidden", True
    steady = AgentSettings.steady
    presets: ClassVar[dict[GameClass, Preset]] = {
        "vectors": Preset(0, 256, 400, {"rollout_steps": 16, "epochs": 2, "minibatches": 4})
    }
    usual: ClassVar[Mapping[str, Any]] = {
        "learning_rate": Schedule(start=2e-3, end=1e-3),
        "barrier": Schedule(start=0.025, end=0.01),
        "magnet": Schedule.constant(0.05),
        "averaging": 0.35,
    }

    kind: Literal["mmd"] = "mmd"  # type: ignore[assignment]
    """The learning method."""
    gamma: float = Field(AUTO, ge=0, le=1)
    """The discount: none, unless the game is long or ends by a time limit."""
    gae_lambda: float = Field(0.7, ge=0, le=1)
    """How far an advantage looks ahead: from one move at 0 to the whole rollout at 1."""
    learning_rate: Amount = AUTO
    """Adam's step size. It can stay high, as the average removes the noise."""
    entropy: Amount = Schedule(start=0.03, end=0.01)
    """Weight of the bonus for keeping the policy random."""
    barrier: Amount = AUTO
    """Weight of a penalty on any legal move's probability coming near 0."""
    magnet: Amount = AUTO
    """Weight of the pull towards the average network, which damps play that goes round in circles."""  # noqa: E501
    averaging: float = Field(AUTO, gt=0, le=1)
    """About what share of the steps so far the average network rests on. That network is the policy."""  # noqa: E501
    prunes: bool = True
    """Its policy leaves out moves that are rare and clearly worse, which training makes only to keep exploring."""  # noqa: E501
    sharpness: float = Field(1.0, gt=0, le=100)
    """Multiplies its policy's logits, so that it plays its likeliest moves more often than training did."""  # noqa: E501
    margin: Share = Schedule.constant(0)
    """Among rivals, how much a game pays the lead in points and not the win."""
    abstains: Share = Schedule.constant(0)
    """The probability that, for one game of training, a seat gives up one use of one suit, such as discarding hearts."""  # noqa: E501
    mixes: Literal[True] = True
    """Its policy always draws its moves."""
    network: NetworkSettings = NetworkSettings(dueling=False)

    @staticmethod
    def extra_heads(spec: GameSpec) -> tuple[int, ...]:
        """The mover's value, and each action's advantage."""
        return 1, EACH_ACTION

    def planned(self, preset: Preset, spec: GameSpec, traits: Traits) -> tuple[Self, Preset]:
        own_moves = traits.length / spec.seats
        if deck_of(spec) and own_moves >= _CARD_MOVES:
            return self._planned_for_cards(preset, traits, own_moves)
        network = self.network.with_defaults(hidden=(_WIDTH, _WIDTH), convolutions=())
        sight = min(max(own_moves, _SHORTEST_SIGHT), _LONGEST_SIGHT)
        ends_soon = not traits.is_cut and own_moves <= _LONGEST_SIGHT
        own = self.with_defaults(gamma=1.0 if ends_soon else round(1 - 1 / sight, 3))
        weights = (sum(leaf.inputs for leaf in spec.leaves) + _WIDTH + 2 * spec.actions) * _WIDTH
        move = traits.microseconds + _LOOP_MICROSECONDS + weights / _WEIGHTS_A_MICROSECOND
        steps = _WORK / move
        if own_moves < _SHALLOW_MOVES:
            own, steps = own.with_defaults(**_SHALLOW), min(steps, _SHALLOW_STEPS)
        return own.changed(network=network), preset._replace(steps=int(float(f"{steps:.2g}")))

    def _planned_for_cards(
        self, preset: Preset, traits: Traits, own_moves: float
    ) -> tuple[Self, Preset]:
        network, own = (
            self.network.with_defaults(convolutions=()),
            self.unless_given(**_CARDS, gamma=1.0),
        )
        if network.code or network.remembers or self.frames > 1:
            network = network.with_defaults(hidden=(_WIDTH, _WIDTH))
        else:
            network = network.with_defaults(hidden=(64, 64), suit_units=32)
            if own_moves <= _MOST_MOVES_TO_SEARCH:
                own = own.unless_given(play_simulations=_CARD_SIMULATIONS)
        if not traits.has_stakes:  # the lead guides it at first, but in the end the win counts
            own = own.unless_given(margin=Schedule(start=1, end=0, shape="cosine"))
        nats = traits.length * log(max(traits.branching, 1.5))
        steps = int(float(f"{min(max(_CARD_STEPS_A_SQUARED_NAT * nats**2, 1e6), 1e7):.2g}"))
        preset = preset._replace(steps=steps, parallel_games=_CARD_GAMES, work=_CARD_WORK)
        return own.changed(network=network), preset

    def step_microseconds(self, spec: GameSpec, move: float) -> float:
        """Estimate a step of a run in which one core plays and another learns."""
        forward = forward_microseconds(spec, self.network)
        playing = _BESIDE_LEARNING * (move + forward) + _CARD_LOOP_MICROSECONDS
        updating = self.epochs * _PASSES_AN_UPDATE * forward
        return max(playing, updating)
