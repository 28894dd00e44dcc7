"""A network as the judge of a search, and how long that search is."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from pydantic import Field, model_validator

from sparring.base.errors import SparringError
from sparring.base.settings import AUTO, Settings
from sparring.games.protocol import Masks
from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import Logits
from sparring.learning.search.forest import MAX_SIMULATIONS, Rule
from sparring.learning.search.playouts import Playing
from sparring.models.kinds import Model, PolicyValueNetwork, values_every_seat
from sparring.models.levels import FULL, Thought
from sparring.models.padding import call_padded

if TYPE_CHECKING:
    from sparring.learning.search.search import Judge, Leaves

_USUAL_DISCOUNT = 0.99  # for one player, where the policy's file does not tell its own
_LOGITS_A_Q_VALUE = 15  # so that a Q-network's usual error counts for one, as a policy's does


class Effort(Settings):
    """The search at full strength, by default the policy's own, and the level to play at."""

    sims: int = Field(AUTO, ge=0, le=MAX_SIMULATIONS)
    seconds: float = Field(AUTO, gt=0, le=3600)
    level: int = Field(AUTO, ge=1, le=FULL)
    seed: int = Field(AUTO, ge=0)

    @model_validator(mode="after")
    def _is_one_measure(self) -> Self:
        if self.sims is not None and self.seconds:
            raise ValueError("A search is given sims or seconds, and not both")
        return self

    @property
    def asks_for_search(self) -> bool:
        return bool(self.sims or self.seconds)

    def thought(self, model: Model, can_search: bool = True) -> Thought:
        if model.memory_units and self.asks_for_search:
            raise SparringError(
                "A policy with memory cannot search, since it does not know what the other seats "
                "remember. Leave out sims and seconds."
            )
        simulations = model.simulations if self.sims is None else self.sims
        full = Thought(seconds=self.seconds) if self.seconds else Thought(simulations)
        return (full if can_search else Thought()).at_level(self.level or FULL)


NO_SEARCH = Effort(sims=0)


def judge_by(model: Model, arrays: Any, usual_batch: int) -> "Judge":
    def judge(leaves: "Leaves") -> Any:
        forward = partial(_compiled(model, leaves.simulator.has_rivals), arrays)
        return call_padded(forward, usual_batch, leaves.stacks, leaves.mask)

    return judge


def playing_by(model: Model, logits_of: Callable[[Stacks, Masks], Logits], rule: Rule) -> Playing:
    """Return a policy as the player of every seat in a lookahead."""
    sharpness = np.float32(sharpness_of(model))

    def logits(stacks: Stacks, mask: Masks) -> Logits:
        return sharpness * call_padded(logits_of, 0, stacks, mask)

    return Playing(logits, model.stochastic, rule.discount)


def sharpness_of(model: Model) -> int:
    """Return the factor that makes its logits about as far apart as a policy's."""
    return _LOGITS_A_Q_VALUE if model.plays_by_value else 1


def rule_for(model: Model, is_noisy: bool, blur: float = 0.0) -> Rule:
    usual = 1.0 if model.spec.seats > 1 else _USUAL_DISCOUNT
    own = model.discount if isinstance(model, PolicyValueNetwork) else None
    return Rule(model.large_return, usual if own is None else own, is_noisy=is_noisy, blur=blur)


@cache
def _compiled(model: Model, has_rivals: bool) -> Callable[..., Any]:
    def outputs(arrays: Any, stacks: Stacks, mask: Array) -> Array:
        logits, others = model.logits(arrays, stacks, mask), model.spec.seats - 1
        if values_every_seat(model):
            return jnp.hstack([logits, model.seat_values(arrays, stacks)])
        # It knows only the mover's value. Partners get the same, and rivals share the loss.
        own = model.state_values(arrays, stacks, mask)
        return jnp.column_stack([logits, own, *[-own / others if has_rivals else own] * others])

    return jax.jit(outputs)
