"""Several policies side by side on the same episodes: how well, how large and how fast."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.games.protocol import Games, Seeds
from sparring.learning.experience.frames import empty_stacks
from sparring.play.levels import Effort
from sparring.play.matches.cutoff import Cutoff
from sparring.play.matches.evaluation import summarise, summary_of_episodes
from sparring.play.matches.seating import one_against_the_rest
from sparring.play.players.entrant import Entrant
from sparring.play.players.wrappers import Override
from sparring.play.policy import Policy
from sparring.runtime.seeds import stream

TIMED_BATCH = 64

_TIMED_CALLS, _TIMED_SECONDS = 300, 0.5


def compare(
    policies: dict[str, Policy],
    games: Games,
    seeds: Seeds,
    metric: str,
    opponents: Sequence[Entrant],
    override: Override | None,
    effort: Effort,
    cutoff: Cutoff,
) -> list[dict[str, Any]]:
    rows = []
    for name, policy in policies.items():
        seating = one_against_the_rest(
            [Entrant(name, policy, effort=effort), *opponents],
            games,
            stream(0, "moves"),
            override=override,
        )
        summary = summary_of_episodes(seating, seeds, cutoff)
        # A game may mention `win` only when it is won.
        row = {"name": name, **(summary.stats.get(metric) or summarise(np.zeros(len(seeds))))}
        row |= {"distinct_episodes": summary.distinct, "parameters": policy.parameters}
        alone, batched = (_microseconds_per_move(policy, size) for size in (1, TIMED_BATCH))
        rows.append(row | {"microseconds": alone, "microseconds_batched": batched})
    return rows


def _microseconds_per_move(policy: Policy, batch: int) -> float:
    """Return the median time from observations to logits, with Python's overhead."""
    stacks = empty_stacks(policy.spec, policy.model.frames, policy.model.memory_units, batch)
    masks = np.ones((batch, policy.spec.actions), bool)
    policy.logits_of(stacks, masks)  # compiles
    times = [time.perf_counter()]
    while len(times) <= _TIMED_CALLS and (len(times) < 4 or times[-1] - times[0] < _TIMED_SECONDS):
        policy.logits_of(stacks, masks)
        times.append(time.perf_counter())
    return float(f"{np.median(np.diff(times)) * 1e6 / batch:.3g}")
