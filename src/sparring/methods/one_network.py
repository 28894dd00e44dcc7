"""What the methods that train one network share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import jax

from sparring.learning.optimiser import Adam, Weights
from sparring.learning.schedules import Clock
from sparring.methods.explorer import E, S
from sparring.methods.learner import Learner, Setup
from sparring.methods.updates import Context, Stats
from sparring.networks.encoders import Scaling
from sparring.networks.models import NetworkArrays, NetworkModel
from sparring.play.policy import Policy
from sparring.runtime.seeds import stream
from sparring.runtime.team import Team
from sparring.schema.settings import RawSettings
from sparring.storage.archive import State

_MAX_GRAD_NORM = 5.0


class Trained(NamedTuple):
    weights: Weights
    adam: Any


class OneNetworkLearner(Learner[S, E]):
    """Its `trained` has the fields `weights` and `adam`."""

    def begin_as(self, model: NetworkModel, setup: Setup) -> None:
        """Take the model that its policies have, and random weights."""
        self.model = model
        self.begin_with(self.network.initial_weights(stream(setup.seed, "weights")), setup.scaling)

    @abstractmethod
    def begin_with(self, weights: Weights, scaling: Scaling) -> None: ...

    def start_from(self, policy: Policy, earlier: State | None) -> None:
        self.begin_with(*(policy.members or [policy])[0].arrays)

    def policy(self, game: RawSettings, step: int) -> Policy:
        self.finish()
        arrays = NetworkArrays(*jax.device_get((self.trained.weights, self.scaling)))
        return Policy(self.model, arrays, game, step)

    def take_metrics(self, now: Clock) -> dict[str, float]:
        return super().take_metrics(now) | {"updates": int(self.trained.adam.count)}

    def plotted(self) -> dict[str, Weights]:
        return {"weights/": self.trained.weights}


def gradient_step(
    loss_of: Callable[..., Any], context: Context, team: Team, trained: Trained, batch: Any
) -> tuple[Trained, Stats]:
    """Take one step of Adam with weight decay, within a compiled update."""
    optimiser = Adam(max_grad_norm=_MAX_GRAD_NORM, weight_decay=context.settings.weight_decay)
    (loss, stats), gradient = jax.value_and_grad(loss_of, has_aux=True)(
        trained.weights, context, batch, trained.adam.count
    )
    rate = context.rates["learning_rate"]
    weights, adam, norm = optimiser.step(*trained, team.mean(gradient), rate)
    stats |= {"loss": loss, "gradient_norm": norm}
    return Trained(context.after_step(weights, rate), adam), stats
