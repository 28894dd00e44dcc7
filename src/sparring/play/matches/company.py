"""A game and its players, whose episodes are divided into shards that any process can play."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any, NamedTuple, TypeVar

import numpy as np
from loky import cpu_count

from sparring.games.protocol import Seeds
from sparring.games.settings import GameSettings
from sparring.networks.models import has_own_network
from sparring.play.players.bots import RANDOM
from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy
from sparring.play.policy_files import policy_from_state
from sparring.runtime.devices import same_threads
from sparring.runtime.output import notify
from sparring.runtime.seeds import stream
from sparring.runtime.shards import shared_out
from sparring.usercode.code import CALLABLE

_MOST_SHARDS, _SMALLEST_BOTS_SHARD = 16, 2
_SMALLEST_MCTS_SHARD, _SMALLEST_SHARD, _SMALLEST_COMPILED_SHARD = 8, 48, 512
_MOST_PROCESSES, _SECONDS_BETWEEN_NEWS = 8, 15

Result = TypeVar("Result")


class Shard(NamedTuple):
    first: int  # the number of its first episode
    seeds: Seeds
    rng: np.random.Generator  # for its players


@dataclass
class Company:
    """No result depends on the number of helpers."""

    game: GameSettings
    entrants: list[Entrant]

    @property
    def searches(self) -> bool:
        return any(x.may_search or x.is_mcts for x in self.entrants)

    def play(
        self,
        play_shard: Callable[["Company", Shard], Result],
        seeds: Seeds,
        seed: int,
        tell: Callable[[str], None] | None = None,
    ) -> list[Result]:
        """Return what `play_shard` makes of each shard, in order. `tell` hears how far they are."""
        size, said_at = max(ceil(len(seeds) / _MOST_SHARDS), self._smallest_shard), time.monotonic()

        def follow(parts: list[Result]) -> None:
            nonlocal said_at
            is_due = tell or time.monotonic() - said_at >= _SECONDS_BETWEEN_NEWS
            if is_due and (over := size * len(parts)) < len(seeds):
                said_at = time.monotonic()
                (tell or notify)(f"{over:,} of {len(seeds):,} games are over.")

        follow([])
        work = partial(self._play_shard, play_shard, seeds, size, seed)
        helpers = min(cpu_count(), _MOST_PROCESSES) - 1 if self._can_be_shared() else 0
        return shared_out(work, ceil(len(seeds) / size), helpers, same_threads(), follow)

    def __getstate__(self) -> dict[str, Any]:
        """A helper gets each policy as its file would hold it."""
        states = [x.who.to_state() if isinstance(x.who, Policy) else None for x in self.entrants]
        # With no name, an entrant repeats no notice.
        entrants = [
            replace(x, name="", who=x.who if isinstance(x.who, str) else "") for x in self.entrants
        ]
        return vars(self) | {"entrants": list(zip(entrants, states, strict=True))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.entrants = [
            replace(entrant, who=policy_from_state(policy, None)) if policy else entrant
            for entrant, policy in state["entrants"]
        ]

    @property
    def _smallest_shard(self) -> int:
        """A network or a compiled game gains from a large batch, and a bot or playouts do not."""
        if self.game.compiled and not self.searches:
            return _SMALLEST_COMPILED_SHARD
        has_network = any(isinstance(x.who, Policy) for x in self.entrants)
        if has_network or all(x.who == RANDOM for x in self.entrants):
            return _SMALLEST_SHARD
        return _SMALLEST_MCTS_SHARD if self.searches else _SMALLEST_BOTS_SHARD

    def _can_be_shared(self) -> bool:
        """A program's own callables may keep state, and a search by the clock wants every core."""
        names = [self.game.id, *(x.who for x in self.entrants if isinstance(x.who, str))]
        policies = [x.who for x in self.entrants if isinstance(x.who, Policy)]
        return not (
            any(name.startswith(CALLABLE) for name in names)
            or any(has_own_network(policy.model) for policy in policies)
            or any(x.effort.seconds for x in self.entrants)
            or getattr(self.game, "workers", None)
        )

    def _play_shard(
        self,
        play_shard: Callable[["Company", Shard], Result],
        seeds: Seeds,
        size: int,
        seed: int,
        number: int,
    ) -> Result:
        first, rng = number * size, stream(seed, f"moves of shard {number}")
        return play_shard(self, Shard(first, seeds[first : first + size], rng))
