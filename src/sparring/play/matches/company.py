"""The games of an arena, in shards that any process can play."""

import time
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float32
from loky import cpu_count

from sparring.games.protocol import Seeds
from sparring.games.settings import GameSettings
from sparring.networks.models import has_own_network
from sparring.play.matches.courses import Courses
from sparring.play.matches.evaluation import batch_size, moves_of_episodes
from sparring.play.matches.seating import Lineups, Seating
from sparring.play.players.entrant import Entrant
from sparring.play.policy import Policy
from sparring.play.policy_files import policy_from_state
from sparring.runtime.devices import same_threads
from sparring.runtime.output import notify
from sparring.runtime.seeds import stream
from sparring.runtime.shards import shared_out
from sparring.usercode.code import CALLABLE

_MOST_SHARDS, _SMALLEST_SHARD, _SMALLEST_COMPILED_SHARD = 16, 48, 512
_MOST_PROCESSES, _SECONDS_BETWEEN_NEWS = 8, 15

Results = Float32[np.ndarray, "games seats 2"]  # the share of the win, and the score


class Played(NamedTuple):
    results: Results
    courses: Courses


@dataclass
class Fixtures:
    """Who is to play each game, and its seed. No result depends on the number of helpers."""

    game: GameSettings
    entrants: list[Entrant]
    lineups: Lineups
    seeds: Seeds
    seed: int
    sample: bool
    opening: int

    def play(self) -> Played:
        shards, said_at = ceil(len(self.seeds) / self._shard_size), time.monotonic()

        def tell(parts: list[Played]) -> None:
            nonlocal said_at
            if len(parts) < shards and time.monotonic() - said_at >= _SECONDS_BETWEEN_NEWS:
                said_at, over = time.monotonic(), sum(len(part.results) for part in parts)
                notify(f"{over:,} of {len(self.seeds):,} games are over.")

        helpers = min(cpu_count(), _MOST_PROCESSES) - 1 if self._can_be_shared() else 0
        results, courses = zip(
            *shared_out(self._play_shard, shards, helpers, same_threads(), tell), strict=True
        )
        return Played(np.concatenate(results), Courses.joined(courses))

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
    def _shard_size(self) -> int:
        searches = any(x.may_search or x.is_mcts for x in self.entrants)
        is_quick = self.game.compiled and not searches
        least = _SMALLEST_COMPILED_SHARD if is_quick else _SMALLEST_SHARD
        return max(ceil(len(self.seeds) / _MOST_SHARDS), least)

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

    def _play_shard(self, number: int) -> Played:
        own = slice(number * self._shard_size, (number + 1) * self._shard_size)
        seeds, lineups = self.seeds[own], self.lineups[own]
        rng, seats = stream(self.seed, f"moves of shard {number}"), lineups.shape[1]
        results = np.zeros((len(seeds), seats, 2), np.float32)
        with self.game.open(batch_size(self.game, len(seeds), self.entrants)) as games:
            players = {n: x.player(games, rng, self.sample) for n, x in enumerate(self.entrants)}
            seating = Seating(games, players, lambda episode, _: lineups[episode])
            courses = Courses(len(seeds), games.spec.seats)
            for playing, episodes in moves_of_episodes(seating, seeds, courses, self.opening):
                over = games.turn.over[playing]
                results[episodes[over]] = games.turn.figures[playing[over], :seats, :2]
        return Played(results, courses)
