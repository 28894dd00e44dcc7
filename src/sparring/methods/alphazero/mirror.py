"""Showing a learner half of its positions in a mirror."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from sparring.games.adapters.plain.encoding import encoding_from
from sparring.learning.experience.streams import Moves
from sparring.learning.search.replay import Targets
from sparring.models.networks import Architecture
from sparring.models.settings import place_axes


def half_mirrored(
    network: Architecture, moves: Moves, targets: Targets, labels: dict[str, Any]
) -> tuple[Moves, Targets, dict[str, Any]]:
    """Mirror every other row. Rows are drawn at random, so each position is met both ways."""
    spec, settings = network.spec, network.settings
    known = len(encoding_from(spec.encoding).moves.known) if spec.encoding else spec.actions
    opposite = np.r_[np.arange(known)[::-1], known : spec.actions]  # spare actions stay

    def half(plain: Any, mirrored: Any) -> Array:
        is_odd = np.arange(len(plain)) % 2 == 1
        return jnp.where(is_odd.reshape(-1, *[1] * (plain.ndim - 1)), mirrored, plain)

    def by_action(array: Any) -> Any:
        return half(array, array[:, opposite])

    seen: Any = tuple(
        half(x, jnp.flip(x, place_axes(leaf, settings.channels)[1]))
        if settings.is_image(leaf)
        else x
        for leaf, x in zip(spec.leaves, moves.observation, strict=True)
    )
    action: Any = half(moves.action, jnp.asarray(opposite)[moves.action])
    targets = targets._replace(policy=by_action(targets.policy), q=by_action(targets.q))
    return Moves(seen, by_action(moves.mask), action), targets, jax.tree.map(by_action, labels)
