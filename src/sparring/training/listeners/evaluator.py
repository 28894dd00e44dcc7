"""Testing a run's policies as it trains, on games of their own so that training stays as it was."""

from collections.abc import Sequence
from contextlib import ExitStack
from math import log10
from statistics import fmean
from typing import Any

import numpy as np

from sparring.base.errors import situated
from sparring.base.seeds import episode_seeds, stream
from sparring.games.settings import GameSettings
from sparring.matches.comparison import compare
from sparring.matches.evaluation import PlayOptions, Results, play_episodes
from sparring.matches.lookup import opponents_for
from sparring.matches.seating import one_against_the_rest
from sparring.matches.stalls import Stalls
from sparring.models.judging import Effort
from sparring.models.policy import Policy
from sparring.players.entrant import Entrant
from sparring.players.wrappers import Override
from sparring.training.listeners.settings import EvalSettings

_OPENING = 2  # random moves, or two policies would play one game over and over


class Evaluator:
    def __init__(
        self,
        settings: EvalSettings,
        games: Sequence[GameSettings],
        batch_size: int,
        seed: int,
        network: str,
        override: Override | None,
        resources: ExitStack,
    ) -> None:
        self.settings, self._seed = settings, seed
        self._override = override if settings.override else None
        self.stalls = ""  # a notice, if the policy that it last played got stuck
        self._effort = Effort(sims=settings.simulations or 0)
        self._batches = [
            resources.enter_context(settings.version_of(game).open(batch_size)) for game in games
        ]
        seats, against = self._batches[0].spec.seats, settings.against or ()
        with situated(lambda: "This is about the setting eval.against."):
            self._opponents = [opponents_for(game, seats, against, network) for game in games]

    def results(self, policy: Policy, episodes: int, purpose: str = "evaluation") -> list[Results]:
        """Play each of the run's games. The same `purpose` always gives the same episodes."""
        seeds, found = episode_seeds(stream(self._seed, purpose), episodes), []
        sample = self.settings.sample
        if policy.model.plays_by_value:  # whose replay has loaded Numba anyway
            from sparring.models.compiled_dense import compiled_twin

            policy = compiled_twin(policy)
        for games, opponents in zip(self._batches, self._opponents, strict=True):
            entrants = [Entrant("", policy, effort=self._effort), *opponents]
            rng = stream(self._seed, f"{purpose} moves")
            seating = one_against_the_rest(entrants, games, rng, sample, self._override)
            found.append(play_episodes(seating, seeds, stalls=(stalls := Stalls(games))))
            self.stalls = "" if sample or policy.mixes else stalls.notice()
        return found

    def means(self, policy: Policy, by_task: bool) -> dict[str, float]:
        """Return each metric's mean over the games, and `by_task` in each as `task-N/NAME`."""
        results = self.results(policy, self.settings.episodes)
        each = [{name: float(x.mean()) for name, x in result.items()} for result in results]
        names = dict.fromkeys(name for means in each for name in means)
        # A game that says `win` only on a win has won nothing where it never said so.
        found = {n: fmean(m.get(n, 0.0) for m in each if n in m or n == "win") for n in names}
        for number, means in enumerate(each if by_task else (), 1):
            found |= {f"task-{number}/{name}": mean for name, mean in means.items()}
        return found

    def lead_over(self, policy: Policy, earlier: Policy) -> tuple[float, float]:
        """Return a policy's lead in Elo points and its wins, with `earlier` in the other seats."""
        games, rng = self._batches[0], stream(self._seed, f"rating at {policy.step}")
        entrants = [Entrant("", each, effort=self._effort) for each in (policy, earlier)]
        # The same opening from each seat.
        deals = episode_seeds(rng, self.settings.episodes)
        seeds = deals.repeat(games.spec.seats)[: len(deals)]
        results = play_episodes(one_against_the_rest(entrants, games, rng), seeds, _OPENING)
        wins, others = float(np.sum(results.get("win", 0))), games.turn.seats.mean() - 1
        odds = (wins + 0.5) / (len(seeds) - wins + 0.5 * others)  # the halves keep it finite
        return 400 * log10(odds * others), wins / len(seeds)

    def compare(self, policies: dict[str, Policy]) -> list[dict[str, Any]]:
        """Play fresh episodes of the first game with each policy."""
        seeds = PlayOptions(episodes=self.settings.episodes, seed=0).seeds()
        games, metric = self._batches[0], self.settings.played_metric
        return compare(
            policies, games, seeds, metric, self._opponents[0], self._override, self._effort
        )
