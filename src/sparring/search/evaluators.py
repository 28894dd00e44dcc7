"""A network as the evaluator of a search: it gives the priors and the values of new positions."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sparring.games.protocol import Masks
from sparring.learning.experience.frames import Stacks
from sparring.learning.exploration import Logits
from sparring.networks.models import (
    Model,
    NetworkModel,
    PolicyValueNetwork,
    sharpening_of,
    values_every_seat,
)
from sparring.networks.padding import call_padded, legal_slots, padded, usual_width, with_slots
from sparring.search.forest import SearchRule
from sparring.search.playouts import Playing

if TYPE_CHECKING:
    from sparring.search.tree_search import Evaluator, Leaves

_USUAL_DISCOUNT = 0.99  # for one player, where the policy's file does not tell its own
_LOGITS_A_Q_VALUE = 15  # so that a Q-network's usual error counts for one, as a policy's does


def network_evaluator(model: Model, arrays: Any, usual_batch: int) -> "Evaluator":
    def evaluator(leaves: "Leaves") -> Any:
        forward = _compiled(model, leaves.simulator.has_rivals)
        return forward(arrays, *padded(usual_batch, (leaves.stacks, leaves.mask)))

    return evaluator


def playing_by(
    model: Model,
    logits_of: Callable[[Stacks, Masks], Logits],
    rule: SearchRule,
    values_of: Callable[[Stacks, Masks], Any] | None = None,
) -> Playing:
    """Return a policy as the player of every seat in a lookahead."""
    sharpness = np.float32(sharpness_of(model))
    is_narrow = isinstance(model, NetworkModel) and model.architecture.settings.suit_units

    def logits(stacks: Stacks, mask: Masks) -> Logits:
        if not is_narrow:
            return sharpness * call_padded(logits_of, 0, stacks, mask)
        columns, whole = legal_slots(mask, usual_width(model.spec)), np.zeros(mask.shape, "f")
        own = with_slots(stacks, columns), np.take_along_axis(mask, columns, axis=1)
        np.put_along_axis(whole, columns, sharpness * call_padded(logits_of, 0, *own), axis=1)
        return whole

    playing = Playing(logits, model.stochastic, rule.discount)
    # Another network's values may be of an objective of its own, and not of what the game pays.
    if not (values_of and isinstance(model, PolicyValueNetwork)):
        return playing
    values = partial(call_padded, values_of, 0)
    return playing._replace(values=values, sharpness=sharpening_of(model))


def sharpness_of(model: Model) -> int:
    """Return the factor that makes its logits about as far apart as a policy's."""
    return _LOGITS_A_Q_VALUE if model.plays_by_value else 1


def rule_for(model: Model, is_noisy: bool, blur: float = 0.0) -> SearchRule:
    usual = 1.0 if model.spec.seats > 1 else _USUAL_DISCOUNT
    own = model.discount if isinstance(model, PolicyValueNetwork) else None
    return SearchRule(
        model.large_return, usual if own is None else own, is_noisy=is_noisy, blur=blur
    )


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
