"""What every method's learner shares. A learner turns experience into weights, and never acts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple

import jax
import numpy as np
from jaxtyping import Float32

from sparring.games.settings import GameSettings
from sparring.games.symmetries import Symmetry
from sparring.learning.experience.streams import ExperienceLayout
from sparring.learning.optimiser import Weights
from sparring.learning.schedules import Clock, ScheduleFunction
from sparring.methods.explorer import E, S, TrainingPlayer
from sparring.methods.terms.protocol import Kept, LossTerm
from sparring.methods.updates import RoundStats
from sparring.networks.encoders import LeafScaling, Scaling
from sparring.networks.own_networks import architecture_for
from sparring.play.policy import Policy
from sparring.runtime.memory import require_memory
from sparring.runtime.seeds import stream
from sparring.runtime.team import ALONE, Team
from sparring.schema.settings import RawSettings
from sparring.storage.archive import State


class Setup(NamedTuple):
    """What a learner is given besides its settings and its experience."""

    scaling: Scaling
    seed: int
    number: int = 0  # among the learners that share the experience
    terms: Sequence[LossTerm] = ()
    team: Team = ALONE
    symmetries: Sequence[Symmetry] = ()  # if its settings ask for them
    game: GameSettings | None = None  # for a method that works from the rules


class Learner(ABC, Generic[S, E]):
    trained: Any
    """A named tuple of all the arrays that an update changes."""
    acts_beside_updates = False
    """Whether it can choose moves while an update is in flight, and never waits for that."""

    def __init__(self, settings: S, experience: E, setup: Setup) -> None:
        self.settings, self.experience = settings, experience
        self.number, self.team, self.symmetries = setup.number, setup.team, setup.symmetries
        spec = experience.layout.spec
        heads = settings.extra_heads(spec)
        self.network = architecture_for(spec, settings.network, settings.frames, heads)
        self.scaling = jax.device_put(setup.scaling)
        self.rng = stream(setup.seed, setup.team.own("agent"))
        self.learning_rate: ScheduleFunction = settings.learning_rate.at  # a task may replace it
        # Left out, not weighted by 0, so that it computes exactly what it does without them.
        self._terms = [term for term in setup.terms if not term.weight.is_always(0)]
        self.losses = tuple((term.name, term.loss) for term in self._terms)
        names = (*self.stat_names(), *(f"{term.name}_loss" for term in self._terms))
        self.stats = RoundStats(names, settings.reward_scale)

    @staticmethod
    @abstractmethod
    def new_experience(settings: S, layout: ExperienceLayout, team: Team) -> E:
        """Make the experience that all the learners of a run share."""

    @abstractmethod
    def stat_names(self) -> Sequence[str]:
        """Name what its update reports, before the mean of each loss term. One is `value`."""

    @abstractmethod
    def explorer(self) -> TrainingPlayer:
        """Make the player that acts by its current weights."""

    @abstractmethod
    def learn(self, now: Clock) -> None:
        """Start whatever updates are due. They may finish while the games are stepped."""

    @abstractmethod
    def policy(self, game: RawSettings, step: int) -> Policy:
        """Return a snapshot that later learning leaves unchanged."""

    def mixing(self, policy: Policy) -> Policy:
        """Return one of its policies as one that explores as training does."""
        return policy.with_model(stochastic=True)

    @abstractmethod
    def start_from(self, policy: Policy, earlier: State | None) -> None:
        """Take the policy's weights, or all the networks in an `earlier` learner's state."""

    @abstractmethod
    def plotted(self) -> dict[str, Weights]:
        """Return the vectors to draw histograms of, each by the prefix of its arrays' names."""

    def pace_for(self, move: float, copy: float) -> float:
        """Take note of what the game's move and its copy cost now, and estimate a whole step.

        All are in microseconds.
        """
        return move

    def solution(self) -> State | None:
        """Return how near a solver has come, for the run's verdict."""
        return None

    def finish(self) -> None:
        """Wait for the update in flight."""
        self.stats.finish()

    def rates(self, names: Sequence[str], now: Clock) -> Float32[np.ndarray, " rates"]:
        """Return the learning rate, the named schedules, and the weight of each loss term."""
        schedules = [*(getattr(self.settings, n) for n in names), *(t.weight for t in self._terms)]
        return np.array([self.learning_rate(*now), *(x.at(*now) for x in schedules)], np.float32)

    def kept(self) -> Kept:
        return {term.name: term.kept() for term in self._terms if term.kept}

    def require_room(self, count: int, copies: int, samples: int, states: int, cure: str) -> None:
        """Refuse a job if `copies` of `count` networks and `states` a sample cannot fit."""
        spec, weights = self.network.spec, count * self.network.size
        state = self.settings.frames * sum(leaf.inputs for leaf in spec.leaves) + spec.actions
        what = f"Learning {weights:,} weights from {samples:,} samples at a time"
        require_memory(4 * (copies * weights + states * samples * state), what, f"Lower {cure}.")

    def take_metrics(self, now: Clock) -> dict[str, float]:
        """Return its rates now, and its averages since the last call."""
        self.finish()
        weights = {f"{term.name}_weight": term.weight.at(*now) for term in self._terms}
        return {"learning_rate": self.learning_rate(*now), **weights, **self.stats.take_means()}

    def histograms(self) -> dict[str, np.ndarray]:
        """Return its arrays by name. Where it has several networks, these are the first one's."""
        return {
            prefix + name: array
            for prefix, vector in self.plotted().items()
            for name, array in self.network.split(np.atleast_2d(vector)[0]).items()
        }

    def set_trained(self, trained: Any, scaling: Scaling) -> None:
        self.trained, self.scaling = self.placed((trained, scaling))

    def placed(self, arrays: Any) -> Any:
        """Put arrays where its updates compute."""
        return jax.device_put(arrays)

    def state(self) -> State:
        self.finish()
        trained, scaling = jax.device_get((self.trained, self.scaling))
        own = {"scaling": scaling, "rng": self.rng.bit_generator.state}
        return trained._asdict() | self.stats.state() | own

    def restore(self, state: State) -> None:
        arrays = jax.tree.leaves([state[field] for field in self.trained._fields])
        trained = jax.tree.unflatten(jax.tree.structure(self.trained), arrays)
        self.set_trained(trained, tuple(LeafScaling(*leaf) for leaf in state["scaling"]))
        self.stats.restore(state)
        self.rng.bit_generator.state = state["rng"]
