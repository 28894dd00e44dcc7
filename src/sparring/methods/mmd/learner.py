"""MMD's learner. It plays by its latest weights, and its policy is their average."""

from typing import Any

import jax
import numpy as np

from sparring.games.plain.wiring import deck_of
from sparring.learning.experience.frames import Stacks
from sparring.learning.experience.rollouts import Outputs, Rollout, Rollouts
from sparring.learning.experience.streams import ExperienceLayout, Moves
from sparring.learning.optimiser import Weights
from sparring.learning.schedules import Clock
from sparring.methods.actor_critic.learner import ActorCritic, Sampling
from sparring.methods.actor_critic.update import Objective
from sparring.methods.learner import Setup
from sparring.methods.mmd import loss
from sparring.methods.mmd.average_strategy import AverageStrategy
from sparring.methods.mmd.experience import MarginRollouts
from sparring.methods.mmd.explorer import RULED_OUT, Abstaining
from sparring.methods.mmd.settings import MMDSettings
from sparring.methods.terms.protocol import Kept
from sparring.networks.encoders import Scaling
from sparring.networks.models import NetworkArrays, PolicyValueNetwork
from sparring.networks.padding import legal_slots, usual_width, with_slots
from sparring.play.policy import Policy
from sparring.runtime.team import Team
from sparring.schema.settings import RawSettings
from sparring.storage.archive import State


class MMD(ActorCritic):
    settings: MMDSettings
    _average: Weights
    objective = Objective(loss.mmd_loss, loss.RATES, loss.STATS)

    def __init__(self, settings: MMDSettings, experience: Rollouts, setup: Setup) -> None:
        super().__init__(settings, experience, setup)
        self._strategy = AverageStrategy(self.network)
        self._averaged_at = 0
        spec = experience.layout.spec
        self._width = usual_width(spec) if settings.network.suit_units else 0  # of the slots shown

    @staticmethod
    def new_experience(settings: Any, layout: ExperienceLayout, team: Team) -> Rollouts:
        if settings.margin.is_always(0) or not layout.has_rivals:
            return ActorCritic.new_experience(settings, layout, team)
        return MarginRollouts(layout, settings.rollout_steps, team, settings.margin)

    def explorer(self) -> Sampling:
        has_deck = deck_of(self.network.spec) and self.network.spec.seats > 1
        kind = Abstaining if has_deck else Sampling
        return kind(self.settings, self.experience, self.rng, self.outputs)

    def kept(self) -> Kept:
        return super().kept() | {loss.AVERAGE: self._average}

    def outputs(self, stacks: Stacks) -> Outputs:
        if not self._width:
            return super().outputs(stacks)
        columns = legal_slots(stacks[-1][:, -1, :, 0] > 0, self._width)
        own = super().outputs(with_slots(stacks, columns))
        outputs = np.zeros((len(own), self.network.spec.actions + 1), np.float32)
        np.put_along_axis(outputs, columns, own[:, :-1], axis=1)
        outputs[:, -1] = own[:, -1]
        return outputs

    def start_update(self, now: Clock, rollout: Rollout, last_seen: Stacks) -> None:
        mask = rollout.moves.mask & (rollout.outputs[..., :-1] > RULED_OUT)
        rollout = rollout._replace(moves=rollout.moves._replace(mask=mask))
        if self._width and rollout.reward.shape[1] == 1:
            rollout, last_seen = (
                _narrowed(rollout, self._width),
                (*last_seen[:-1], last_seen[-1][:, :, :1]),
            )
        super().start_update(now, rollout, last_seen)

    def after_update(self, now: Clock, rollout: Rollout) -> None:
        steps, self._averaged_at = now.step - self._averaged_at, now.step
        rate = np.float32(min(steps / (self.settings.averaging * max(now.step, 1)), 1))
        self._average = self._average + rate * (np.asarray(self.trained.weights) - self._average)
        self._strategy.add(rollout, float(rate))

    def pace_for(self, move: float, copy: float) -> float:
        settings = self.settings
        return settings.step_microseconds(self.network.spec, move) if settings.acts_behind else move

    def policy(self, game: RawSettings, step: int) -> Policy:
        weights = self._strategy.fitted(self.network, self._average, self.scaling)
        arrays = NetworkArrays(weights, jax.device_get(self.scaling))
        model = PolicyValueNetwork(
            self.network,
            self.settings.reward_scale,
            stochastic=True,
            play_simulations=self.settings.play_simulations,
            prunes=self.settings.prunes,
            sharpness=self.settings.sharpness,
        )
        return Policy(model, arrays, game, step)

    def begin_with(self, weights: Weights, scaling: Scaling) -> None:
        super().begin_with(weights, scaling)
        self._average = np.asarray(weights)

    def state(self) -> State:
        averages: State = {"average": self._average, "strategy": self._strategy.state()}
        return super().state() | averages | {"averaged_at": self._averaged_at}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._average, self._averaged_at = state["average"], state["averaged_at"]
        self._strategy.restore(state["strategy"])


def _narrowed(rollout: Rollout, width: int) -> Rollout:
    """Keep only the legal slots of a rollout that is one column of moves."""
    moves, outputs, *own, labels = jax.tree.map(lambda array: array[:, 0], rollout)
    columns = legal_slots(moves.mask, width)

    def kept(by_action: np.ndarray) -> np.ndarray:
        return np.take_along_axis(by_action, columns, axis=1)

    action = (columns == moves.action[:, None]).argmax(axis=-1).astype(np.int32)
    moves = Moves(with_slots(moves.observation, columns), kept(moves.mask), action)
    outputs = np.hstack([kept(outputs), outputs[:, -1:]])
    narrowed = Rollout(moves, outputs, own[0], own[1], jax.tree.map(kept, labels))
    return jax.tree.map(lambda array: array[:, None], narrowed)
