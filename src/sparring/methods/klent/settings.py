"""KLENT's settings, and the sizes that suit a game."""

from math import log
from typing import ClassVar, Literal, Self

from pydantic import Field

from sparring.games.plain.wiring import board_cells, has_endless_moves
from sparring.games.protocol import GameSpec
from sparring.games.traits import Traits
from sparring.learning.schedules import Amount, Schedule, Share
from sparring.methods.settings import AgentSettings, GameClass, Needs, Preset, RunSize, evened
from sparring.networks.costs import forward_microseconds
from sparring.networks.settings import EACH_ACTION, NetworkSettings
from sparring.runtime.errors import SparringError
from sparring.schema.settings import AUTO

# Estimates for two 2.5 GHz cores: no clock is read.
_WORK, _THOUGHT = 430, 600_000  # seconds of training, and microseconds of search for a move
_LOOP_MICROSECONDS, _AFTERSTATE_MICROSECONDS, _LONE_CALL_MICROSECONDS = 150, 50, 1500
_PASSES_AN_UPDATE = 3.7
_BESIDE_LEARNING = 1.15  # a game runs slower while another core learns

_FEWEST_GAMES, _MOVES_A_ROLLOUT, _SLOW_MOVE = 32, 4096, 600
_AFTERSTATES, _MOST_USES, _STEPS_A_SQUARED_NAT = 8, 4, 300
_HASTE = 0.98  # the discount in a game that can drag on, which makes it win soon
_LOGITS_A_WIN, _LEAST_ENTROPY = 6, 0.005  # trained logits are about advantages over the entropy


class KLENTSettings(AgentSettings):
    summary = "KLENT: self-play without search, for slow or wide games. Its policy searches at play"
    output, can_start_from = "logits", ("policy-value",)
    default_for, plays_itself, is_on_policy, searches_at_play = "large", True, True, True
    presets: ClassVar[dict[GameClass, Preset]] = {"vectors": Preset(0, 0, 128, {}, work=_WORK)}

    kind: Literal["klent"] = "klent"
    """The learning method."""
    afterstates: int = Field(AUTO, ge=0, le=1024)
    """This many of the likeliest moves are played in copies, and judged by the positions that follow. It is chosen where there is no end of different moves."""  # noqa: E501
    entropy: Amount = AUTO
    """Weight of the pull towards giving each kind of move, and each move of a kind, its share."""
    caution: float = Field(AUTO, gt=0)
    """Weight of the pull towards the policy as it was."""
    margin: Share = Schedule(start=1, end=0.5)
    """Among rivals, how much play follows the lead in points and not the win."""
    td_lambda: Share = AUTO
    """A move's target is the next position's value at 0, and the game's result at 1. It is higher in a longer game."""  # noqa: E501
    gamma: float = Field(AUTO, ge=0, le=1)
    """The discount for each move: none, unless the game can drag on."""
    value_weight: Amount = Schedule.constant(2)
    """Weight of the losses of the values and the advantages."""
    rollout_steps: int = Field(AUTO, ge=1, le=4096)
    """Moves of each game that are played before their returns are worked out."""
    replay_size: int = Field(AUTO, ge=1)
    """How many of the latest moves it learns from."""
    batch_size: int = Field(128, ge=1, le=2**20)
    """Samples in one update."""
    uses: float = Field(AUTO, gt=0, le=1000)
    """How often each move is learnt from, on average."""
    most_uses: float = Field(AUTO, gt=0, le=1000)
    """`uses` rises up to this if the game gets much slower as play improves, and leaves time for it."""  # noqa: E501
    lone_threads: bool = AUTO
    """The network learns on one thread and acts on another, so that its bits do not depend on `threads`. It is chosen unless learning takes far longer than playing."""  # noqa: E501
    learning_rate: Amount = Schedule(start=1.5e-3, end=5e-5, shape="cosine")
    """Adam's step size."""
    weight_decay: float = Field(0.02, ge=0)
    """Each step also shrinks the weights by this times the step size."""
    symmetries: bool = True
    """Also learn each position turned and mirrored, in the ways that random games show to leave the rules as they are."""  # noqa: E501
    play_simulations: int = Field(AUTO, ge=0, le=1_000_000)
    """Simulations that its policy plays with, unless it is told otherwise. They are chosen to take under a second."""  # noqa: E501
    network: NetworkSettings = NetworkSettings(residual=True, dueling=False, board_blocks=2)

    @staticmethod
    def extra_heads(spec: GameSpec) -> tuple[int, ...]:
        """Each seat's value, each action's advantage, and the values that count the margin too."""
        return spec.seats, EACH_ACTION, spec.seats

    @property
    def sharpness(self) -> float:
        """What its policy multiplies the logits by, so that a search can overrule them."""
        return min(_LOGITS_A_WIN * max(self.entropy.end, _LEAST_ENTROPY), 1)

    @property
    def needs(self) -> Needs:
        return Needs(shared_batch=self.batch_size, symmetries=self.symmetries)

    def planned(self, preset: Preset, spec: GameSpec, traits: Traits) -> tuple[Self, Preset]:
        own = self._with_play_chosen(spec, traits)._with_returns_chosen(traits.length)
        own = own.unless_given(margin=Schedule.constant(0)) if traits.has_stakes else own
        playing, updating = own._microseconds(spec, traits.microseconds, traits.copying)
        simulation = traits.microseconds + traits.copying + updating / _PASSES_AN_UPDATE
        simulations = _rounded(_THOUGHT / (simulation + _LONE_CALL_MICROSECONDS), digits=1)
        games = _FEWEST_GAMES if own.afterstates else 2 * _FEWEST_GAMES
        own = own.with_defaults(
            uses=min(max(_uses_beside(playing, updating), 1), _MOST_USES),
            lone_threads=updating < 1.5 * playing,
            most_uses=own.uses or float(_MOST_USES),
            # Targets grow stale in replay, and a slow game has few moves to renew them with.
            replay_size=(2 if playing > _SLOW_MOVE else 4) * _MOVES_A_ROLLOUT,
            play_simulations=min(max(simulations, 16), 800),
        )
        nats = traits.length * log(max(traits.branching, 1.5))
        steps = _rounded(min(max(_STEPS_A_SQUARED_NAT * nats**2, 50_000), 5e6), digits=2)
        return own, preset._replace(steps=steps, parallel_games=games)

    def _with_play_chosen(self, spec: GameSpec, traits: Traits) -> Self:
        has_board = bool(self.network.board_blocks and board_cells(spec))
        layers = (128,) if has_board else (128, 128, 128)
        network = self.network.with_defaults(hidden=layers, convolutions=())
        # A network cannot learn each of very many moves, and the positions after them tell more.
        looks = self.frames == 1 and not has_board and has_endless_moves(spec)
        is_cheap = _AFTERSTATES * traits.copying < 2 * traits.microseconds
        own = self.changed(network=network.with_board_filters_chosen(spec)).with_defaults(
            afterstates=_AFTERSTATES if looks and is_cheap else 0,
            gamma=_HASTE if traits.wanders else 1.0,
        )
        return own.with_defaults(
            entropy=Schedule.constant(0.005 if own.afterstates else 0.015),
            caution=0.015 if own.afterstates else 0.06,
        )

    def _with_returns_chosen(self, length: float) -> Self:
        """Look a third of a game ahead while the values are rough, and a twelfth at the end."""
        sight = min(max(length, 40), 1 / max(1 - self.gamma, 0.003))
        start, end = (round(max(1 - parts / sight, 0.5), 2) for parts in (3, 12))
        return self.with_defaults(
            td_lambda=Schedule(start=start, end=end), rollout_steps=64 if sight < 90 else 128
        )

    def step_microseconds(self, spec: GameSpec, move: float, copy: float) -> float:
        playing, updating = self._microseconds(spec, move, copy)
        return max(playing, self.uses * updating)

    def uses_at(self, spec: GameSpec, move: float, copy: float) -> float:
        """Return the uses for a game whose moves have come to cost this much."""
        fitting = _uses_beside(*self._microseconds(spec, move, copy))
        return (
            max(min(fitting, self.most_uses), self.uses) if fitting >= 2 * self.uses else self.uses
        )

    def _microseconds(self, spec: GameSpec, move: float, copy: float) -> tuple[float, float]:
        """Estimate the cost of playing a move, and of learning from it once."""
        forward = forward_microseconds(spec, self.network)
        looking = self.afterstates * (copy + _AFTERSTATE_MICROSECONDS)
        playing = _BESIDE_LEARNING * (move + looking) + _LOOP_MICROSECONDS + forward
        return playing, _PASSES_AN_UPDATE * forward

    def sized_for(self, size: RunSize, preset: Preset) -> Self:
        if self.afterstates and self.frames > 1:
            raise SparringError(
                "agent.afterstates looks at one position at a time, so it needs agent.frames=1."
            )
        return self.changed(batch_size=evened(self.batch_size, size.processes))

    def share(self, processes: int) -> Self:
        size = max(self.replay_size // processes, 1)
        return self.changed(batch_size=self.batch_size // processes, replay_size=size)


def _uses_beside(playing: float, updating: float) -> float:
    """Updates run beside play, and may take most of that time."""
    return round(1.4 * playing / updating) / 2


def _rounded(number: float, digits: int) -> int:
    return int(float(f"{number:.{digits}g}"))
